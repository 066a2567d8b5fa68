//===- Contraction.cpp - Lowers matrix products ---------------------------===//

#include "Factors.h"
#include "Lowerings.h"
#include "Quantized/DynamicRange.h"
#include "tflower/Builders/Window.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// `x` as rows of `depth` elements, as many as `result` has.
static Tensor getRows(Tensor x, const Extent &depth, Value result, Emitter &e) {
  Extent count = product(ArrayRef<Extent>(e.getShape(result)).drop_back());
  if (auto op = result.getDefiningOp<FullyConnectedOp>();
      op && !op.getKeepNumDims() && product(x.shape) != count * depth)
    x = e.slice(e.reshape(x, {product(x.shape)}), 0, 0, count * depth);
  return e.reshape(x, {count, depth});
}

static Tensor lowerFullyConnected(FullyConnectedOp op, Emitter &e) {
  Factor input(op.getInput(), e);
  Shape shape = e.getShape(op.getFilter());
  Tensor bias = getBias(op.getBias(), shape[0], getLayerSumType(op), e);
  Tensor rows = getRows(input, shape[1], op, e);
  std::optional<NarrowWeights> narrow =
      NarrowWeights::read(op.getFilterMutable());
  Tensor sums =
      narrow ? e.add(multiplyNarrow(op, rows, *narrow, e), bias)
             : multiplyRows(input.as(rows), Factor(op.getFilter(), e), bias, e);
  return e.reshape(finishLayer(sums, op.getInput(), op.getFilter(), op, e),
                   e.getShape(op));
}

Tensor tflower::transposeMatrices(const Tensor &x, Emitter &e) {
  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  std::swap(axes.end()[-1], axes.end()[-2]);
  return e.transpose(x, axes);
}

static Tensor multiplyBatches(BatchMatMulOp op, Emitter &e) {
  Shape shape = e.getShape(op);
  ArrayRef<Extent> batch = ArrayRef(shape).drop_back(2);
  const Extent &rows = shape.end()[-2];
  const Extent &columns = shape.back();
  const Extent &depth = e.getPlan<ValuesPlan>(op).values[0];
  Type type = getSumType(op.getX());
  if (depth == 0)
    return e.fill(shape, e.getZero(type));

  Factor x(op.getX(), e);
  if (op.getAdjX())
    x = x.as(transposeMatrices(x, e));
  if (auto narrow = NarrowWeights::read(op.getYMutable())) {
    if (!op.getAdjY())
      narrow->values =
          transposeMatrices(e.constant(narrow->values), e).getConstant();
    return multiplyNarrow(op, getRows(x, depth, op, e), *narrow, e);
  }
  Factor y(op.getY(), e);
  // A matrix of dynamic size gets the kernel for batches either way.
  bool isOneDynamic = product(batch) == 1 && !getConstants(y.shape);
  if (product(ArrayRef(y.shape).drop_back(2)) == 1 && !isOneDynamic) {
    y = y.as(e.reshape(op.getAdjY() ? y : transposeMatrices(y, e),
                       {columns, depth}));
    x = x.as(getRows(x, depth, op, e));
    return multiplyRows(x, y, e.splat(0, type, 1), e);
  }
  if (op.getAdjY())
    y = y.as(transposeMatrices(y, e));

  auto flatten = [&](const Factor &operand, const Extent &height,
                     const Extent &width) {
    Shape full(batch);
    llvm::append_range(full, ArrayRef(operand.shape).take_back(2));
    return operand.as(e.reshape(e.broadcastTo(operand, full),
                                {product(batch), height, width}));
  };
  x = flatten(x, rows, depth);
  y = flatten(y, depth, columns);
  Shape flat{product(batch), rows, columns};
  if (!x.suitsTosa() || !y.suitsTosa()) {
    Value left = x.getCentred(e);
    return e.withShape(buildBatchMatMul(e, left, y.getCentred(e), type), flat);
  }
  Value leftZero = x.getZeroPoint(e);
  return e.tosa<tosa::MatMulOp>(flat, type, x.value, y.value, leftZero,
                                y.getZeroPoint(e));
}

static Tensor lowerBatchMatMul(BatchMatMulOp op, Emitter &e) {
  return e.reshape(
      finishLayer(multiplyBatches(op, e), op.getX(), op.getY(), op, e),
      e.getShape(op));
}

void tflower::addContractionLowerings(Lowerings &lowerings) {
  lowerings.add<BatchMatMulOp>(lowerBatchMatMul);
  lowerings.add<FullyConnectedOp>(lowerFullyConnected);
}
