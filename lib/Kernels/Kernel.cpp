//===- Kernel.cpp - One kernel and its dispatch ---------------------------===//

#include "Kernel.h"
#include "Instructions.h"
#include "Layer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "tflower/Dialect/IREEDialects.h"
#include "tflower/Transforms/DeadOps.h"

using namespace mlir;
using namespace mlir::tflower;

Kernel::Kernel(StringRef name, Value result, const VectorUnit &unit,
               Value hiddenZero)
    : ImplicitLocOpBuilder(result.getLoc(), result.getContext()),
      host(result.getLoc(), result.getDefiningOp()), unit(unit), result(result),
      bindingOffset(hiddenZero ? hiddenZero : Scalar::getIndex(host, 0)) {
  function = func::FuncOp::create(
      getLoc(), name, getFunctionType(getBindingType(getContext()), {}));
  setInsertionPointToStart(function->addEntryBlock());
  prologueEnd = getIndex(0).operator Value().getDefiningOp();
  place(result, getBuffer(function->getArgument(0), result));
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

Scalar Kernel::getHostElementCount(Value tensor, int64_t begin, int64_t end) {
  Scalar count = Scalar::getIndex(host, 1);
  end = std::min(end, cast<ShapedType>(tensor.getType()).getRank());
  for (int64_t axis = begin; axis < end; ++axis)
    count = count * getHostSize(tensor, axis);
  return count;
}

Value Kernel::addArgument(Value operand, Type type) {
  // The bindings of the results stay last.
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
  else if (narrowsIndices && scalar.getType().isIndex())
    inside = atTop([&] {
      Value narrow = Scalar(host, scalar).to(getI32Type());
      return Scalar(*this, addArgument(narrow, getI32Type())).toIndex();
    });
  else
    inside = addArgument(scalar, scalar.getType());
  return {*this, inside};
}

Buffer Kernel::getBuffer(Value binding, Value tensor) {
  return getBuffer(binding, getElementTypeOrSelf(tensor),
                   unit.checksBounds ? getHostElementCount(tensor) : Value());
}

Buffer Kernel::getBuffer(Value binding, Type elementType, Value hostLength) {
  Value length = unit.checksBounds ? pass(hostLength) : Value();
  // IREE may add an offset. CUDA drops one that the type does not declare, and
  // SPIR-V refuses to declare one that it knows to be 0.
  MemRefLayoutAttrInterface layout;
  Value offset = pass(bindingOffset);
  if (unit.isGpu)
    layout = StridedLayoutAttr::get(getContext(), ShapedType::kDynamic, {1});
  return atTop([&]() -> Buffer {
    // IREE does not read a buffer's length.
    int64_t anyLength = unit.isGpu ? INT32_MAX : int64_t{1} << 40;
    Type stored = elementType.isInteger(1) ? getI8Type() : elementType;
    SmallVector<Value> arguments{binding, offset, getIndex(anyLength)};
    return {createOpaque(*this, "stream.binding.subspan", arguments,
                         MemRefType::get(ShapedType::kDynamic, stored, layout))
                ->getResult(0),
            elementType, length};
  });
}

Buffer Kernel::bind(Value tensor) {
  if (!buffers.contains(tensor))
    tensor = skipReshapes(tensor);
  Buffer &buffer = buffers[tensor];
  if (!buffer.memref)
    buffer =
        getBuffer(addArgument(tensor, getBindingType(getContext())), tensor);
  return buffer;
}

Buffer Kernel::allocateShared(Scalar hostCount, Type elementType) {
  sharedTypes.push_back(
      RankedTensorType::get(ShapedType::kDynamic, elementType));
  sharedSizes.push_back(hostCount);
  return getBuffer(
      function->front().addArgument(getBindingType(getContext()), getLoc()),
      elementType, hostCount);
}

Buffer Kernel::allocate(int64_t count, Type elementType) {
  return atTop([&]() -> Buffer {
    return {memref::AllocaOp::create(*this, MemRefType::get(count, elementType),
                                     getI64IntegerAttr(unit.bits / 8)),
            elementType, getIndex(count)};
  });
}

Buffer Kernel::choose(Scalar condition, const Buffer &a, const Buffer &b) {
  auto pick = [&](Value first, Value second) {
    return first ? arith::SelectOp::create(*this, condition, first, second)
                 : Value();
  };
  Value memref = pick(a.memref, b.memref);
  return {memref, a.elementType, pick(a.length, b.length)};
}

static Scalar getWithin(const Buffer &buffer, Scalar offset) {
  return buffer.origin ? offset - Scalar(offset.getBuilder(), buffer.origin)
                       : offset;
}

Value Kernel::locate(const Buffer &buffer, Scalar offset, int64_t width) {
  offset = getWithin(buffer, offset);
  if (unit.checksBounds) {
    Scalar isBefore = offset < 0;
    buildIf(isBefore | (offset + width > Scalar(*this, buffer.length)),
            [&] { createOpaque(*this, "llvm.intr.trap"); });
  }
  return offset;
}

void Kernel::prefetch(const Buffer &buffer, Scalar offset) {
  memref::PrefetchOp::create(*this, buffer.memref,
                             Value(getWithin(buffer, offset)),
                             /*isWrite=*/false, /*localityHint=*/2,
                             /*isDataCache=*/true);
}

Scalar Kernel::getWorkgroup(int64_t dimension) {
  return {*this,
          createOpaque(*this, "stream.dispatch.workgroup.id", {},
                       getIndexType(), {{"dimension", getIndexAttr(dimension)}})
              ->getResult(0)};
}

Scalar Kernel::load(const Buffer &buffer, Scalar offset, int64_t width) {
  Value index = locate(buffer, offset, width);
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
  Value stored = value.to(getElementTypeOrSelf(buffer.memref));
  auto vector = dyn_cast<VectorType>(stored.getType());
  Value index = locate(buffer, offset, vector ? vector.getNumElements() : 1);
  if (vector)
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

Scalars Kernel::buildChoice(Scalar condition, function_ref<Scalars()> then,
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

void Kernel::buildIf(Scalar condition, function_ref<void()> then,
                     function_ref<void()> otherwise) {
  auto yieldingNothing = [](function_ref<void()> branch) {
    return [branch] {
      if (branch)
        branch();
      return Scalars();
    };
  };
  buildChoice(condition, yieldingNothing(then), yieldingNothing(otherwise));
}

Dispatch Kernel::dispatchInBands(Scalar count, Scalar band,
                                 function_ref<void(Scalar)> computeItem) {
  Scalar begin = getWorkgroup(0) * pass(band);
  Scalar end = begin + pass(band);
  buildLoop(begin, min(end, pass(count)), 1, computeItem);
  return dispatch({(count + band - 1) / band});
}

Dispatch Kernel::dispatch(ArrayRef<Scalar> workgroups) {
  func::ReturnOp::create(*this);
  selectInstructions(*function, unit);
  eraseDeadOps(*function);
  std::vector<Dispatch> helpers;
  if (maySpill && countFreeWords(*function, unit) < 0)
    helpers = spillIntegers();

  auto getDynamicSizes = [&](ValueRange tensors) {
    SmallVector<Value> sizes;
    for (Value tensor : tensors)
      if (auto type = dyn_cast<RankedTensorType>(tensor.getType()))
        for (int64_t axis : llvm::seq(type.getRank()))
          if (type.isDynamicDim(axis))
            sizes.push_back(getHostSize(tensor, axis));
    return sizes;
  };
  DispatchOperands all;
  all.workgroups = getValues(workgroups);
  all.workgroups.resize(3, Scalar::getIndex(host, 1));
  all.arguments = operands;
  all.argumentSizes = getDynamicSizes(operands);
  all.resultSizes = getDynamicSizes(result);
  llvm::append_range(all.resultSizes, sharedSizes);
  SmallVector<Type> types{result.getType()};
  llvm::append_range(types, sharedTypes);
  return {all.createOp(host, types), std::move(function), std::move(helpers)};
}
