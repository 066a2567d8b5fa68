//===- DynamicRange.cpp - Float layers with integer weights ---------------===//

#include "DynamicRange.h"
#include "Quantization.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// Ties go away from zero. NaN gives `low`.
static Scalar roundWithin(const Scalar &x, const Operand &low,
                          const Operand &high) {
  Scalar nudged = min(high, max(low, x));
  nudged = nudged + select(nudged < 0, nudged.like(-0.5), nudged.like(0.5));
  return nudged.to(x.getBuilder().getI32Type());
}

/// Any number does for a row of zeros.
static Scalar invert(double top, const Scalar &extent) {
  return top / select(extent > 0, extent, 1);
}

namespace {
/// Rounds each row to 255 steps over its range, or to 127 each way from 0.
class RowRounding {
public:
  RowRounding(const Tensor &rows, bool isAsymmetric, Emitter &e);

  /// `rows` as steps, with the zero point in them or not.
  Tensor round(bool isCentred) const;
  /// What the rows' `sums` are in real numbers. `totals` has the sum of each
  /// column's weights, which makes up for the zero point.
  Tensor restore(const Tensor &sums, const Tensor &totals) const;
  /// The size of each row's step.
  Tensor getSteps() const;
  /// Null unless the rounding is asymmetric.
  const Tensor &getZeroPoints() const { return zero; }

private:
  Tensor rows;
  bool isAsymmetric;
  Emitter &e;
  /// The zero point and the step; or null, and the largest magnitude.
  Tensor zero, extent;
};
} // namespace

RowRounding::RowRounding(const Tensor &rows, bool isAsymmetric, Emitter &e)
    : rows(rows), isAsymmetric(isAsymmetric), e(e) {
  if (!isAsymmetric) {
    extent = maxAlong(e.unary<tosa::AbsOp>(rows), 1, e);
    return;
  }
  // As two columns of one tensor, both come from one kernel.
  Tensor columns = e.table<float>({0, 1}, e.getF32Type());
  Tensor both = e.map({minAlong(rows, 1, e), maxAlong(rows, 1, e), columns},
                      e.getF32Type(), [](Scalars v) {
                        Scalar low = min(v[0], 0);
                        Scalar step = (max(v[1], 0) - low) / 255;
                        Scalar point = roundWithin(-128 - low * invert(1, step),
                                                   -128, 127);
                        return select(v[2] > 0, step, point.toFloat());
                      });
  zero = e.slice(both, 1, 0, 1);
  extent = e.slice(both, 1, 1, 1);
}

Tensor RowRounding::round(bool isCentred) const {
  Type type = e.getIntegerType(isCentred ? 16 : 8);
  if (!isAsymmetric)
    return e.map({rows, extent}, type, [&](Scalars v) {
      return roundWithin(v[0] * invert(127, v[1]), -127, 127).to(type);
    });
  return e.map({rows, zero, extent}, type, [&](Scalars v) {
    Scalar steps = roundWithin(v[0] * invert(1, v[2]), -256, 256);
    Scalar point = v[1].to(steps.getType());
    steps = clamp(steps + point, -128, 127);
    return (isCentred ? steps - point : steps).to(type);
  });
}

Tensor RowRounding::getSteps() const {
  return isAsymmetric ? extent : e.mul(extent, e.like(extent, 1.0 / 127));
}

Tensor RowRounding::restore(const Tensor &sums, const Tensor &totals) const {
  Type f32 = e.getF32Type();
  if (!isAsymmetric)
    return e.map({sums, extent}, f32, [](Scalars v) {
      Scalar step = v[1] * (1.0 / 127);
      return v[0].toFloat() * step;
    });
  return e.map({sums, totals, zero, extent}, f32, [](Scalars v) {
    return (v[0] - v[2].to(v[0].getType()) * v[1]).toFloat() * v[3];
  });
}

/// `integers` as floats, times the `scales` if there are any.
static Tensor widenBytes(const Tensor &integers, const Tensor &scales,
                         Emitter &e) {
  Tensors inputs{integers};
  if (scales.value)
    inputs.push_back(scales);
  Tensor floats = e.map(inputs, e.getF32Type(), [](Scalars v) {
    return v.size() == 1 ? v[0].toFloat() : v[0].toFloat() * v[1];
  });
  floats.value.getDefiningOp()->setAttr(widensName, e.getUnitAttr());
  return floats;
}

/// Several matrices as one, whose shape is left to the caller.
static NarrowWeights join(ArrayRef<NarrowWeights> matrices) {
  NarrowWeights joined = matrices.front();
  if (matrices.size() == 1)
    return joined;
  std::vector<int8_t> values;
  joined.scales.clear();
  for (const NarrowWeights &matrix : matrices) {
    llvm::append_range(values, matrix.values.getValues<int8_t>());
    llvm::append_range(joined.scales, matrix.scales);
    joined.bits = std::max(joined.bits, matrix.bits);
  }
  joined.values = DenseElementsAttr::get(
      joined.values.getType().clone({static_cast<int64_t>(values.size())}),
      ArrayRef(values));
  return joined;
}

/// The sum of each block of `length` weights.
static std::vector<int32_t> sumBlocks(DenseElementsAttr values,
                                      int64_t length) {
  std::vector<int32_t> totals(values.size() / length);
  const auto *bytes =
      reinterpret_cast<const int8_t *>(values.getRawData().data());
  int64_t stride = values.isSplat() ? 0 : 1;
  for (int32_t &total : totals)
    for (int64_t i = 0; i < length; ++i, bytes += stride)
      total += *bytes;
  return totals;
}

Tensor tflower::multiplyNarrow(Operation *layer, const Tensor &rows,
                               ArrayRef<NarrowWeights> matrices, Emitter &e) {
  NarrowWeights weights = join(matrices);
  Type f32 = e.getF32Type();
  int64_t blocks = weights.blocks;
  int64_t units = static_cast<int64_t>(weights.scales.size()) / blocks;
  int64_t depth = weights.values.size() / units;
  Tensor x = e.withShape(rows.value, {rows.shape[0], depth});
  Tensor scales = e.table<float>(weights.scales, f32);
  bool roundsRows = !layer->hasAttr(floatActivationsName);
  bool sumsFloats = blocks > 1 || !roundsRows;

  Tensor matrix = getStoredWeights(weights.values, weights.bits, e);
  if (blocks > 1)
    matrix = widenBytes(e.reshape(matrix, {units, blocks, depth / blocks}),
                        e.reshape(scales, {units, blocks, 1}), e);
  else if (sumsFloats)
    matrix = widenBytes(matrix, {}, e);
  matrix = e.reshape(matrix, {units, depth});
  Tensor zero = e.splat(0, sumsFloats ? f32 : e.getI32Type(), 1);
  auto applyScales = [&](const Tensor &sums) {
    return blocks > 1 ? sums : e.mul(sums, scales);
  };
  if (!roundsRows)
    return applyScales(multiplyRows(x, matrix, zero, e));

  auto flag = layer->getAttrOfType<BoolAttr>("asymmetric_quantize_inputs");
  bool isAsymmetric = weights.isBlockwise || (flag && flag.getValue());
  RowRounding rounding(x, isAsymmetric, e);
  Tensor bytes = rounding.round(/*isCentred=*/false);
  Tensor sums = multiplyRows(sumsFloats ? widenBytes(bytes, {}, e) : bytes,
                             matrix, zero, e);
  if (!isAsymmetric)
    return applyScales(rounding.restore(sums, {}));
  std::vector<int32_t> totals = sumBlocks(weights.values, depth / blocks);
  if (!sumsFloats)
    return applyScales(
        rounding.restore(sums, e.table<int32_t>(totals, e.getI32Type())));
  std::vector<float> scaled(units);
  for (auto [block, total] : llvm::enumerate(totals))
    scaled[block / blocks] += static_cast<float>(total) * weights.scales[block];
  return rounding.restore(sums, e.table<float>(scaled, f32));
}

NarrowConvolution::NarrowConvolution(Operation *layer, const Tensor &floats,
                                     const NarrowWeights &weights, Emitter &e)
    : image(floats), filter(getStoredWeights(weights.values, weights.bits, e)),
      weights(weights) {
  if (layer->hasAttr(floatActivationsName)) {
    filter = widenBytes(filter, {}, e);
    return;
  }
  // LiteRT has a symmetric kernel only for the plainest convolution.
  bool isSymmetric = isa<Conv2DOp>(layer) && llvm::all_equal(weights.scales) &&
                     floats.shape.back() == filter.shape.back();
  const Extent &count = floats.shape.front();
  RowRounding rounding(
      e.reshape(floats, {count, product(ArrayRef(floats.shape).drop_front())}),
      !isSymmetric, e);
  image = e.reshape(rounding.round(/*isCentred=*/true), floats.shape);
  steps = e.reshape(rounding.getSteps(), {count, 1, 1, 1});
  if (!isSymmetric)
    zeroPoints = e.convert(
        e.reshape(rounding.getZeroPoints(), {count, 1, 1, 1}), e.getI32Type());
}

Tensor NarrowConvolution::padAsBytes(const PadPlan &border, Emitter &e) {
  // Bytes wrap around, so the zero point can be added after the border of 0.
  Type i8 = e.getI8Type();
  Tensor bytes = e.map(image, i8, [&](Scalars v) { return v[0].to(i8); });
  bytes = e.pad(bytes, border, e.like(bytes, 0));
  if (!zeroPoints.value)
    return bytes;
  int64_t length = weights.values.size() / *filter.shape[0].getConstant();
  totals = e.table<int32_t>(sumBlocks(weights.values, length), e.getI32Type());
  return e.map({bytes, zeroPoints}, i8,
               [&](Scalars v) { return v[0] + v[1].to(i8); });
}

Tensor NarrowConvolution::scale(Tensor sums, Emitter &e) const {
  Shape images{sums.shape[0], 1, 1, 1};
  if (totals.value)
    sums = e.map({sums, e.withShape(zeroPoints.value, images), totals},
                 e.getI32Type(), [](Scalars v) { return v[0] - v[1] * v[2]; });
  Tensor scaled = e.mul(e.convert(sums, e.getF32Type()),
                        e.table<float>(weights.scales, e.getF32Type()));
  return steps.value ? e.mul(scaled, e.withShape(steps.value, images)) : scaled;
}
