//===- Window.cpp - Lowers TOSA's convolutions, pools and resize ----------===//
//
// With dynamic sizes, upstream cannot lower a resize or an average pool, and
// gets the size of an empty convolution wrong.
//
//===----------------------------------------------------------------------===//

#include "tflower/Builders/Window.h"
#include "Patterns.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

template <typename Op>
static Window getWindow(Op op, ArrayRef<int64_t> sizes,
                        ArrayRef<int64_t> dilations, Builder &b) {
  Window window{SmallVector<int64_t>(sizes),
                SmallVector<int64_t>(op.getStride()),
                SmallVector<int64_t>(dilations),
                {},
                {}};
  for (auto [i, amount] : llvm::enumerate(op.getPad()))
    (i % 2 ? window.padAfter : window.padBefore)
        .push_back(b.getIndexAttr(amount));
  return window;
}

template <typename Op>
static Value lowerConvolution(Op op, ImplicitLocOpBuilder &b) {
  constexpr bool isDepthwise = std::is_same_v<Op, tosa::DepthwiseConv2DOp>;
  ShapedType filterType = op.getWeight().getType();
  if (!filterType.hasStaticShape() || !isa<FloatType>(op.getAccType()))
    return {};
  Window window =
      getWindow(op, filterType.getShape().slice(isDepthwise ? 0 : 1, 2),
                op.getDilation(), b);
  Value sums = (isDepthwise ? buildDepthwiseConv2D : buildConv2D)(
      b, op.getInput(), op.getWeight(), window, op.getAccType());

  Type type = getElementTypeOrSelf(op.getType());
  if (type == op.getAccType() && matchPattern(op.getBias(), m_AnyZeroFloat()))
    return sums;
  return buildMap(
      b, getSizes(b, sums), type, {sums, op.getBias()},
      [&](Scalars x) { return (x[0] + x[1].to(op.getAccType())).to(type); });
}

static Value lowerMaxPool(tosa::MaxPool2dOp op, ImplicitLocOpBuilder &b) {
  if (op.getNanMode() != tosa::NanPropagationMode::PROPAGATE)
    return {};
  return buildMaxPool(b, op.getInput(),
                      getWindow(op, op.getKernel(), {1, 1}, b));
}

static Value lowerAveragePool(tosa::AvgPool2dOp op, ImplicitLocOpBuilder &b) {
  if (!isa<FloatType>(op.getAccType()))
    return {};
  Type type = getElementTypeOrSelf(op.getType());
  return buildAveragePool(
      b, op.getInput(), getWindow(op, op.getKernel(), {1, 1}, b),
      op.getAccType(), type,
      [&](Scalar sum, Scalar cells) { return (sum / cells).to(type); });
}

static Value lowerResize(tosa::ResizeOp op, ImplicitLocOpBuilder &b) {
  Value image = op.getInput();
  Type type = getElementTypeOrSelf(image);
  bool isNearest = op.getMode() == tosa::ResizeMode::NEAREST_NEIGHBOR;
  SmallVector<int64_t> scale, offset, border;
  if ((!isNearest && !isa<FloatType>(type)) ||
      !tosa::getConstShapeValues(op.getScale().getDefiningOp(), scale) ||
      !tosa::getConstShapeValues(op.getOffset().getDefiningOp(), offset) ||
      !tosa::getConstShapeValues(op.getBorder().getDefiningOp(), border))
    return {};

  // An input pixel is `units` long, and an output pixel `step`.
  auto getUnits = [&](int64_t axis) { return scale[2 * axis - 2]; };
  auto getStep = [&](int64_t axis) { return scale[2 * axis - 1]; };
  Sizes sizes = getSizes(b, image);
  Scalars lasts(3);
  for (int64_t axis : {1, 2}) {
    lasts[axis] = getSize(b, image, axis) - 1;
    Scalar span = lasts[axis] * getUnits(axis) +
                  (border[axis - 1] - offset[axis - 1] + getStep(axis));
    sizes[axis] = getAsOpFoldResult(Value(span / getStep(axis)));
  }
  auto getPosition = [&](int64_t axis, Scalar index) {
    return max(index * getStep(axis) + offset[axis - 1], 0);
  };

  if (isNearest)
    return buildResizeNearest(b, image, sizes, [&](int64_t axis, Scalar index) {
      Scalar position = getPosition(axis, index) + getUnits(axis) / 2;
      return min(position / getUnits(axis), lasts[axis]);
    });
  auto sample = [&](int64_t axis, Scalar index) {
    Scalar position = getPosition(axis, index);
    Scalar low = position / getUnits(axis);
    Scalar rest = position - low * getUnits(axis);
    return Sample{min(low, lasts[axis]),
                  min(select(rest > 0, low + 1, low), lasts[axis]),
                  rest.to(type) / getUnits(axis)};
  };
  auto keep = [](Scalar pixel) { return pixel; };
  return buildResizeBilinear(b, image, sizes, sample, 1, keep, keep);
}

void tflower::addWindowPatterns(RewritePatternSet &patterns) {
  addTosaPattern<tosa::Conv2DOp>(patterns, lowerConvolution<tosa::Conv2DOp>);
  addTosaPattern<tosa::DepthwiseConv2DOp>(
      patterns, lowerConvolution<tosa::DepthwiseConv2DOp>);
  addTosaPattern<tosa::MaxPool2dOp>(patterns, lowerMaxPool);
  addTosaPattern<tosa::AvgPool2dOp>(patterns, lowerAveragePool);
  addTosaPattern<tosa::ResizeOp>(patterns, lowerResize);
}
