//===- Kernel.cpp - One kernel and its dispatch ---------------------------===//

#include "Kernel.h"
#include "IREE/Limits.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::tflower;

static Type getMemoryType(Type elementType) {
  if (elementType.isInteger(1))
    elementType = IntegerType::get(elementType.getContext(), 8);
  return MemRefType::get(ShapedType::kDynamic, elementType);
}

Kernel::Kernel(StringRef name, Value result, const Device &device)
    : ImplicitLocOpBuilder(result.getLoc(), result.getContext()),
      host(result.getLoc(), result.getDefiningOp()), device(device),
      result(result) {
  Type memory = getMemoryType(getElementTypeOrSelf(result));
  function = func::FuncOp::create(getLoc(), name, getFunctionType(memory, {}));
  setInsertionPointToStart(function->addEntryBlock());
  prologueEnd = getIndex(0).operator Value().getDefiningOp();
  place(result, getBuffer(function->getArgument(0), result));
}

/// If `tensor` is the sums of a layer, their dynamic sizes.
static std::optional<OperandRange> getSizesOfSums(Value tensor) {
  Operation *parent = tensor.getParentBlock()->getParentOp();
  if (isa<BlockArgument>(tensor)) {
    if (auto contraction = dyn_cast<layer::ContractionOp>(parent))
      return contraction.getSizes();
    if (auto window = dyn_cast<layer::WindowOp>(parent))
      return window.getSizes();
  }
  return std::nullopt;
}

Value Kernel::computeHostSize(Value tensor, int64_t axis) {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(axis);
  auto fold = [&](OpFoldResult value) { return Scalar::getIndex(host, value); };
  if (ShapedType::isStatic(size))
    return Scalar::getIndex(host, size);

  if (std::optional<OperandRange> sizes = getSizesOfSums(tensor))
    return (
        *sizes)[cast<ShapedType>(tensor.getType()).getDynamicDimIndex(axis)];
  Operation *op = tensor.getDefiningOp();
  if (layer::isLayer(op))
    return getHostSize(layer::getYielded(op), axis);
  if (auto reduce = dyn_cast_if_present<layer::ReduceOp>(op))
    return getHostSize(reduce.getInput(), axis + (axis >= reduce.getAxis()));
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
  // The memory of the results stays last.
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
  else if (device.narrowsIndices && scalar.getType().isIndex())
    inside = atTop([&] {
      Value narrow = Scalar(host, scalar).to(getI32Type());
      return Scalar(*this, addArgument(narrow, getI32Type())).toIndex();
    });
  else
    inside = addArgument(scalar, scalar.getType());
  return {*this, inside};
}

Buffer Kernel::getBuffer(Value memref, Value tensor) {
  return getBuffer(memref, getElementTypeOrSelf(tensor),
                   device.checksBounds ? getHostElementCount(tensor) : Value());
}

Buffer Kernel::getBuffer(Value memref, Type elementType, Value hostLength) {
  return {memref, elementType,
          device.checksBounds ? pass(hostLength) : Value()};
}

Buffer Kernel::bind(Value tensor) {
  if (!buffers.contains(tensor))
    tensor = layer::skipReshapes(tensor);
  Buffer &buffer = buffers[tensor];
  if (!buffer.memref)
    buffer = getBuffer(
        addArgument(tensor, getMemoryType(getElementTypeOrSelf(tensor))),
        tensor);
  return buffer;
}

Buffer Kernel::allocateShared(Scalar hostCount, Type elementType) {
  sharedTypes.push_back(
      RankedTensorType::get(ShapedType::kDynamic, elementType));
  sharedSizes.push_back(hostCount);
  return getBuffer(
      function->front().addArgument(getMemoryType(elementType), getLoc()),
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
  if (device.checksBounds) {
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
  return {*this, layer::WorkgroupOp::create(*this, getIndexType(), dimension)};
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

DispatchOp Kernel::dispatchInBands(Scalar count, Scalar band,
                                   function_ref<void(Scalar)> computeItem) {
  Scalar begin = getWorkgroup(0) * pass(band);
  Scalar end = begin + pass(band);
  buildLoop(begin, min(end, pass(count)), 1, computeItem);
  return dispatch({(count + band - 1) / band});
}

DispatchOp Kernel::dispatch(ArrayRef<Scalar> workgroups) {
  layer::YieldOp::create(*this, Value());
  if (maySpill &&
      countWords(function->front().getArgumentTypes()) > device.argumentWords)
    spillIntegers();

  auto getDynamicSizes = [&](ValueRange tensors) {
    SmallVector<Value> sizes;
    for (Value tensor : tensors)
      if (auto type = dyn_cast<RankedTensorType>(tensor.getType()))
        for (int64_t axis : llvm::seq(type.getRank()))
          if (type.isDynamicDim(axis))
            sizes.push_back(getHostSize(tensor, axis));
    return sizes;
  };
  SmallVector<Value> counts = getValues(workgroups);
  counts.resize(3, Scalar::getIndex(host, 1));
  SmallVector<Value> argumentSizes = getDynamicSizes(operands);
  SmallVector<Value> resultSizes = getDynamicSizes(result);
  llvm::append_range(resultSizes, sharedSizes);
  SmallVector<Type> types{result.getType()};
  llvm::append_range(types, sharedTypes);
  auto op =
      DispatchOp::create(host, types, function->getName(), counts, operands,
                         argumentSizes, resultSizes, /*in_place=*/false,
                         /*threads=*/IntegerAttr(), /*layers=*/ArrayAttr());
  op.getBody().takeBody(function->getBody());
  return op;
}
