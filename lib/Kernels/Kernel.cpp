//===- Kernel.cpp - One kernel and its dispatch ---------------------------===//

#include "Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "tflower/Transforms/DeadOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// Creates an op of one of IREE's dialects.
static Operation *createOpaque(ImplicitLocOpBuilder &b, StringRef name,
                               ValueRange operands = {}, TypeRange results = {},
                               ArrayRef<NamedAttribute> attributes = {},
                               unsigned regions = 0) {
  OperationState state(b.getLoc(), name, operands, results, attributes);
  for (unsigned i = 0; i < regions; ++i)
    state.addRegion()->emplaceBlock();
  return b.OpBuilder::create(state);
}

static Type getBindingType(MLIRContext *context) {
  return OpaqueType::get(StringAttr::get(context, "stream"), "binding");
}

SymbolRefAttr KernelLibrary::add(OwningOpRef<func::FuncOp> function) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  function->print(stream, OpPrintingFlags().printGenericOpForm());
  SymbolRefAttr &entryPoint = entryPoints[text];
  if (entryPoint)
    return entryPoint;

  ImplicitLocOpBuilder b(function->getLoc(), module.getContext());
  StringAttr name;
  for (size_t n = entryPoints.size() - 1; !name || symbols.lookup(name); ++n)
    name = b.getStringAttr(function->getName() + "_" + Twine(n));
  function->setName(name);
  entryPoint = SymbolRefAttr::get(name, {FlatSymbolRefAttr::get(name)});

  Operation *executable = createOpaque(
      b, "stream.executable", {}, {},
      {{"sym_name", name}, {"sym_visibility", b.getStringAttr("private")}}, 1);
  symbols.insert(executable);
  b.setInsertionPointToStart(&executable->getRegion(0).front());
  Operation *exported = createOpaque(
      b, "stream.executable.export", {}, {},
      {{"sym_name", name}, {"function_ref", FlatSymbolRefAttr::get(name)}}, 1);
  ModuleOp::create(b).push_back(function.release());
  createOpaque(b, "stream.executable.end");

  // The host has already counted the workgroups.
  Block &counter = exported->getRegion(0).front();
  for (int dimension = 0; dimension < 3; ++dimension)
    counter.addArgument(b.getIndexType(), b.getLoc());
  b.setInsertionPointToStart(&counter);
  createOpaque(b, "stream.return", counter.getArguments());
  return entryPoint;
}

Kernel::Kernel(StringRef name, Value result, const VectorUnit &unit)
    : ImplicitLocOpBuilder(result.getLoc(), result.getContext()),
      host(result.getLoc(), result.getDefiningOp()), unit(unit),
      result(result) {
  function = func::FuncOp::create(
      getLoc(), name, getFunctionType(getBindingType(getContext()), {}));
  setInsertionPointToStart(function->addEntryBlock());
  prologueEnd = getIndex(0).operator Value().getDefiningOp();
  output = getBuffer(function->getArgument(0), getElementTypeOrSelf(result));
}

Value Kernel::computeHostSize(Value tensor, int64_t axis) {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(axis);
  auto fold = [&](OpFoldResult value) { return Scalar::getIndex(host, value); };
  if (ShapedType::isStatic(size))
    return Scalar::getIndex(host, size);

  Operation *op = tensor.getDefiningOp();
  if (auto styled = dyn_cast_if_present<DestinationStyleOpInterface>(op))
    return getHostSize(styled.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                       axis);
  if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op))
    return empty.getDynamicSize(axis);
  if (auto castOp = dyn_cast_if_present<tensor::CastOp>(op))
    return getHostSize(castOp.getSource(), axis);
  if (auto expand = dyn_cast_if_present<tensor::ExpandShapeOp>(op))
    return fold(expand.getMixedOutputShape()[axis]);
  if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op))
    return slice.getSizes()[slice.getType().getDynamicDimIndex(axis)];
  if (auto concat = dyn_cast_if_present<tensor::ConcatOp>(op)) {
    Scalar total = getHostSize(concat.getInputs().front(), axis);
    if (axis == static_cast<int64_t>(concat.getDim()))
      for (Value part : concat.getInputs().drop_front())
        total = total + getHostSize(part, axis);
    return total;
  }
  if (auto pad = dyn_cast_if_present<tensor::PadOp>(op)) {
    Scalar front = getHostSize(pad.getSource(), axis);
    front = front + fold(pad.getMixedLowPad()[axis]);
    return front + fold(pad.getMixedHighPad()[axis]);
  }
  if (auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op)) {
    Scalar product = Scalar::getIndex(host, 1);
    ReassociationIndices parts = collapse.getReassociationIndices()[axis];
    for (int64_t part : parts)
      product = product * getHostSize(collapse.getSrc(), part);
    return product;
  }
  return tensor::DimOp::create(host, tensor, axis);
}

Scalar Kernel::getHostSize(Value tensor, int64_t axis) {
  Value size = hostSizes.lookup({tensor, axis});
  if (!size) {
    size = computeHostSize(tensor, axis);
    hostSizes[{tensor, axis}] = size;
  }
  return {host, size};
}

Scalar Kernel::getHostElementCount(Value tensor) {
  Scalar count = Scalar::getIndex(host, 1);
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    count = count * getHostSize(tensor, axis);
  return count;
}

Value Kernel::addArgument(Value operand, Type type) {
  // The binding of the output stays last.
  operands.push_back(operand);
  return function->front().insertArgument(operands.size() - 1, type, getLoc());
}

Scalar Kernel::pass(Value scalar) {
  Value &inside = scalars[scalar];
  if (inside)
    return {*this, inside};
  if (matchPattern(scalar, m_Constant()))
    inside =
        atTop([&] { return clone(*scalar.getDefiningOp())->getResult(0); });
  else
    inside = addArgument(scalar, scalar.getType());
  return {*this, inside};
}

Buffer Kernel::getBuffer(Value binding, Type elementType) {
  return atTop([&]() -> Buffer {
    // Nothing reads a buffer's length, so none is passed.
    constexpr int64_t anyLength = int64_t{1} << 40;
    Type stored = elementType.isInteger(1) ? getI8Type() : elementType;
    SmallVector<Value> arguments{binding, getIndex(0), getIndex(anyLength)};
    return {createOpaque(*this, "stream.binding.subspan", arguments,
                         MemRefType::get(ShapedType::kDynamic, stored))
                ->getResult(0),
            elementType};
  });
}

Buffer Kernel::bind(Value tensor) {
  while (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  Buffer &buffer = buffers[tensor];
  if (!buffer.memref)
    buffer = getBuffer(addArgument(tensor, getBindingType(getContext())),
                       getElementTypeOrSelf(tensor));
  return buffer;
}

Buffer Kernel::allocate(int64_t count, Type elementType) {
  return atTop([&]() -> Buffer {
    return {memref::AllocaOp::create(*this, MemRefType::get(count, elementType),
                                     getI64IntegerAttr(unit.bits / 8)),
            elementType};
  });
}

Scalar Kernel::getWorkgroup(int64_t dimension) {
  return {*this,
          createOpaque(*this, "stream.dispatch.workgroup.id", {},
                       getIndexType(), {{"dimension", getIndexAttr(dimension)}})
              ->getResult(0)};
}

Scalar Kernel::load(const Buffer &buffer, Scalar offset, int64_t width) {
  Value index = offset;
  Value loaded;
  if (width == 1)
    loaded = memref::LoadOp::create(*this, buffer.memref, index);
  else
    loaded = vector::LoadOp::create(
        *this, VectorType::get(width, getElementTypeOrSelf(buffer.memref)),
        buffer.memref, index);
  return Scalar(*this, loaded).to(buffer.elementType);
}

Scalar Kernel::gather(const Buffer &buffer, Scalar offsets) {
  SmallVector<Value> elements;
  auto type = cast<VectorType>(offsets.getType());
  for (int64_t lane : llvm::seq(type.getNumElements()))
    elements.push_back(
        load(buffer, {*this, vector::ExtractOp::create(*this, offsets, lane)}));
  return {*this, vector::FromElementsOp::create(
                     *this, type.clone(buffer.elementType), elements)};
}

void Kernel::store(const Buffer &buffer, Scalar offset, Scalar value) {
  Value index = offset;
  Value stored = value.to(getElementTypeOrSelf(buffer.memref));
  if (isa<VectorType>(stored.getType()))
    vector::StoreOp::create(*this, stored, buffer.memref, index);
  else
    memref::StoreOp::create(*this, stored, buffer.memref, index);
}

Scalar Kernel::spread(Scalar value, int64_t width) {
  if (width == 1 || isa<VectorType>(value.getType()))
    return value;
  return {*this, createOrFold<vector::BroadcastOp>(
                     VectorType::get(width, value.getType()), value)};
}

Scalar Kernel::multiplyAdd(Scalar a, Scalar b, Scalar c) {
  if (unit.hasFma && a.isFloat() && isa<VectorType>(a.getType()))
    return a.apply<vector::FMAOp>(b, c);
  return a * b + c;
}

// LLVM does not find this instruction in the plain vector ops.
Scalar Kernel::multiplyPairs(Scalar a, Scalar b) {
  StringRef name = unit.bits == 512   ? "llvm.x86.avx512.pmaddw.d.512"
                   : unit.bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                      : "llvm.x86.sse2.pmadd.wd";
  return {*this,
          createOpaque(*this, "llvm.call_intrinsic", getValues({a, b}),
                       VectorType::get(unit.getLanes(), getI32Type()),
                       {{"intrin", getStringAttr(name)},
                        {"op_bundle_sizes", getDenseI32ArrayAttr({})},
                        {"operandSegmentSizes", getDenseI32ArrayAttr({2, 0})}})
              ->getResult(0)};
}

Scalars Kernel::buildIf(Scalar condition, function_ref<Scalars()> then,
                        function_ref<Scalars()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(Value(condition)))
    return *known ? then() : otherwise();
  auto yielding = [&](function_ref<Scalars()> branch) {
    return [this, branch](OpBuilder &, Location) {
      scf::YieldOp::create(*this, getValues(branch()));
    };
  };
  return getScalars(*this, scf::IfOp::create(*this, condition, yielding(then),
                                             yielding(otherwise))
                               .getResults());
}

Value Kernel::dispatch(ArrayRef<Scalar> workgroups, KernelLibrary &library) {
  func::ReturnOp::create(*this);
  function->setType(getFunctionType(function->front().getArgumentTypes(), {}));
  eraseDeadOps(*function);

  SmallVector<Value> values = getValues(workgroups);
  values.resize(3, Scalar::getIndex(host, 1));
  llvm::append_range(values, operands);
  auto appendDynamicSizes = [&](ValueRange tensors) {
    size_t before = values.size();
    for (Value tensor : tensors)
      if (auto type = dyn_cast<RankedTensorType>(tensor.getType()))
        for (int64_t axis : llvm::seq(type.getRank()))
          if (type.isDynamicDim(axis))
            values.push_back(getHostSize(tensor, axis));
    return static_cast<int32_t>(values.size() - before);
  };
  SmallVector<int32_t> segments{3, static_cast<int32_t>(operands.size()),
                                appendDynamicSizes(operands),
                                appendDynamicSizes(result)};
  Attribute entryPoint = library.add(std::move(function));
  return createOpaque(host, "flow.dispatch", values, result.getType(),
                      {{"entry_points", getArrayAttr(entryPoint)},
                       {"operandSegmentSizes", getDenseI32ArrayAttr(segments)}})
      ->getResult(0);
}
