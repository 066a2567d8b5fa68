//===- Contraction.cpp - Lowers matrix products ---------------------------===//

#include "Factors.h"
#include "Lowerings.h"
#include "tflower/Builders/Functions.h"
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
  Factor weights(op.getFilter(), e);
  Tensor bias = getBias(op.getBias(), weights.shape[0],
                        getSumType(op.getInput(), op.getBias()), e);
  Tensor sums = multiplyRows(input.as(getRows(input, weights.shape[1], op, e)),
                             weights, bias, e);
  return e.reshape(finishLayer(sums, op.getInput(), op.getFilter(), op, e),
                   e.getShape(op));
}

static Tensor transposeMatrices(const Tensor &x, Emitter &e) {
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
  Factor y(op.getY(), e);
  if (op.getAdjX())
    x = x.as(transposeMatrices(x, e));
  if (product(ArrayRef(y.shape).drop_back(2)) == 1) {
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

/// Multiplies the last axis of `x` by the first `count` rows of the Fourier
/// matrix of `length` points. Returns the real and the imaginary parts.
static Tensors transformRows(Tensor x, const Extent &length,
                             const Extent &count, Emitter &e) {
  // Points that would be padding add nothing.
  Extent used = min(x.shape.back(), length);
  Shape shape = x.shape;
  shape.back() = count;
  x = e.reshape(e.slice(x, x.getRank() - 1, 0, used),
                {product(ArrayRef(shape).drop_back()), used});

  Scalar points = e.getIndex(length);
  Tensors parts;
  for (auto *wave : {buildCosine, buildSine}) {
    Tensor factors = e.generate({count, used}, e.getF32Type(), [&](Scalars i) {
      Scalar phase = i[0] * i[1] % points;
      phase = select(phase * 2 > points, phase - points, phase);
      return wave(phase.toFloat() / points.toFloat() *
                  (-2 * llvm::numbers::pi));
    });
    parts.push_back(e.reshape(
        multiplyRows(x, factors, e.splat(0, e.getF32Type(), 1), e), shape));
  }
  return parts;
}

// Matrix products are quick at the lengths that audio models use, and work for
// a length that only the run knows.
static Tensor lowerRFFT2d(RFFT2dOp op, Emitter &e) {
  const Shape &lengths = e.getPlan<ValuesPlan>(op).values;
  Tensor x = e[op.getInput()];
  if (lengths[0] == 1 && isProven(isLess(0, x.shape.end()[-2])))
    x = e.slice(x, x.getRank() - 2, 0, 1);
  Tensors parts = transformRows(x, lengths[1], e.getShape(op).back(), e);
  if (lengths[0] != 1 || x.shape.end()[-2] != 1) {
    Tensors real = transformRows(transposeMatrices(parts[0], e), lengths[0],
                                 lengths[0], e);
    Tensors imaginary = transformRows(transposeMatrices(parts[1], e),
                                      lengths[0], lengths[0], e);
    parts = {transposeMatrices(e.sub(real[0], imaginary[1]), e),
             transposeMatrices(e.add(real[1], imaginary[0]), e)};
  }
  return e.map(parts, op.getType().getElementType(),
               [](Scalars v) { return makeComplex(v[0], v[1]); });
}

void tflower::addContractionLowerings(Lowerings &lowerings) {
  lowerings.add<BatchMatMulOp>(lowerBatchMatMul);
  lowerings.add<RFFT2dOp>(lowerRFFT2d);
  lowerings.add<FullyConnectedOp>(lowerFullyConnected);
}
