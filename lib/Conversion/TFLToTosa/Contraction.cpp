//===- Contraction.cpp - Lowers matrix products ---------------------------===//

#include "Lowerings.h"
#include "tflower/Builders/Functions.h"
#include "tflower/Builders/Window.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

Tensor tflower::getBias(Value bias, const Extent &channels, Type elementType,
                        Emitter &e) {
  if (!bias || isAbsent(bias))
    return e.splat(0, elementType, 1);
  return e.reshape(e[bias], {channels});
}

Tensor tflower::multiplyRows(const Tensor &rows, const Tensor &weights,
                             const Tensor &bias, Emitter &e) {
  const Extent &count = rows.shape[0];
  const Extent &units = weights.shape[0];
  const Extent &depth = weights.shape[1];
  Type type = bias.getElementType();
  if (!getConstants(weights.shape) || !weights.fitsTosa() || !rows.fitsTosa()) {
    Value input = e.withShape(rows.value, {count, depth}).value;
    return e.add(e.withShape(buildFullyConnected(e, input, weights.value, type), {count, units}), bias);
  }
  // TOSA's fully connected layer is a convolution of single pixels.
  Value image = e.reshape(rows, {count, 1, 1, depth}).value;
  Value filter = e.reshape(weights, {units, 1, 1, depth}).value;
  Value zero = e.splat(0, type, 1).value;
  SmallVector<int64_t> ones{1, 1};
  Tensor result = e.tosa<tosa::Conv2DOp>({count, 1, 1, units}, type, image, filter, bias.value, zero, zero,
                                         SmallVector<int64_t>(4, 0), ones, ones, type);
  return e.reshape(result, {count, units});
}

/// `x` as rows of `depth` elements, as many as `result` has.
static Tensor getRows(Tensor x, const Extent &depth, Value result, Emitter &e) {
  Extent count = product(ArrayRef<Extent>(e.getShape(result)).drop_back());
  if (auto op = result.getDefiningOp<FullyConnectedOp>();
      op && !op.getKeepNumDims() && product(x.shape) != count * depth)
    x = e.slice(e.reshape(x, {product(x.shape)}), 0, 0, count * depth);
  return e.reshape(x, {count, depth});
}

static Tensor lowerFullyConnected(FullyConnectedOp op, Emitter &e) {
  Tensor weights = e[op.getFilter()];
  Tensor rows = getRows(e[op.getInput()], weights.shape[1], op, e);
  Tensor bias = getBias(op.getBias(), weights.shape[0], e.getF32Type(), e);
  Tensor result = multiplyRows(rows, weights, bias, e);
  return e.reshape(e.activate(result, op.getFusedActivationFunction()), e.getShape(op));
}

static Tensor transposeMatrices(const Tensor &x, Emitter &e) {
  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  std::swap(axes.end()[-1], axes.end()[-2]);
  return e.transpose(x, axes);
}

static Tensor lowerBatchMatMul(BatchMatMulOp op, Emitter &e) {
  Shape shape = e.getShape(op);
  ArrayRef<Extent> batch = ArrayRef(shape).drop_back(2);
  const Extent &rows = shape.end()[-2];
  const Extent &columns = shape.back();
  const Extent &depth = e.getPlan<ValuesPlan>(op).values[0];
  Type type = e.getF32Type();
  if (depth == 0)
    return e.fill(shape, e.getZero(type));

  Tensor x = e[op.getX()];
  Tensor y = e[op.getY()];
  if (op.getAdjX())
    x = transposeMatrices(x, e);
  if (product(ArrayRef(y.shape).drop_back(2)) == 1) {
    y = e.reshape(op.getAdjY() ? y : transposeMatrices(y, e), {columns, depth});
    return e.reshape(multiplyRows(getRows(x, depth, op, e), y, e.splat(0, type, 1), e), shape);
  }
  if (op.getAdjY())
    y = transposeMatrices(y, e);

  auto flatten = [&](const Tensor &operand, const Extent &height, const Extent &width) {
    Shape full(batch);
    llvm::append_range(full, ArrayRef(operand.shape).take_back(2));
    return e.reshape(e.broadcastTo(operand, full), {product(batch), height, width}).value;
  };
  Value left = flatten(x, rows, depth);
  Value right = flatten(y, depth, columns);
  Value zero = e.splat(0, type, 1).value;
  return e.reshape(e.tosa<tosa::MatMulOp>({product(batch), rows, columns}, type, left, right, zero, zero), shape);
}

/// Multiplies the last axis of `x` by the first `count` rows of the Fourier
/// matrix of `length` points. Returns the real and the imaginary parts.
static Tensors transformRows(Tensor x, const Extent &length, const Extent &count, Emitter &e) {
  // Points that would be padding add nothing.
  Extent used = min(x.shape.back(), length);
  Shape shape = x.shape;
  shape.back() = count;
  x = e.reshape(e.slice(x, x.getRank() - 1, 0, used), {product(ArrayRef(shape).drop_back()), used});

  Scalar points = e.getIndex(length);
  Tensors parts;
  for (auto *wave : {buildCosine, buildSine}) {
    Tensor factors = e.generate({count, used}, e.getF32Type(), [&](Scalars i) {
      Scalar phase = i[0] * i[1] % points;
      phase = select(phase * 2 > points, phase - points, phase);
      return wave(phase.toFloat() / points.toFloat() * (-2 * llvm::numbers::pi));
    });
    parts.push_back(e.reshape(multiplyRows(x, factors, e.splat(0, e.getF32Type(), 1), e), shape));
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
    Tensors real = transformRows(transposeMatrices(parts[0], e), lengths[0], lengths[0], e);
    Tensors imaginary = transformRows(transposeMatrices(parts[1], e), lengths[0], lengths[0], e);
    parts = {transposeMatrices(e.sub(real[0], imaginary[1]), e),
             transposeMatrices(e.add(real[1], imaginary[0]), e)};
  }
  return e.map(parts, op.getType().getElementType(), [](Scalars v) { return makeComplex(v[0], v[1]); });
}

void tflower::addContractionLowerings(Lowerings &lowerings) {
  lowerings.add<BatchMatMulOp>(lowerBatchMatMul);
  lowerings.add<RFFT2dOp>(lowerRFFT2d);
  lowerings.add<FullyConnectedOp>(lowerFullyConnected);
}
