//===- Window.cpp - Lowers TOSA's convolutions, pools and resize ----------===//
//
// With dynamic sizes, upstream cannot lower a resize or an average pool, and
// gets the size of an empty convolution wrong.
//
//===----------------------------------------------------------------------===//

#include "tflower/Builders/Window.h"
#include "Patterns.h"
#include "tflower/Builders/Requantization.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// `padding` has a pair of amounts for each axis.
static Window getWindow(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                        ArrayRef<int64_t> dilations, ArrayRef<int64_t> padding,
                        Builder &b) {
  Window window{SmallVector<int64_t>(sizes),
                SmallVector<int64_t>(strides),
                SmallVector<int64_t>(dilations),
                {},
                {}};
  for (auto [i, amount] : llvm::enumerate(padding))
    (i % 2 ? window.padAfter : window.padBefore)
        .push_back(b.getIndexAttr(amount));
  return window;
}

template <typename Op>
static Window getPoolWindow(Op op, Builder &b) {
  return getWindow(op.getKernel(), op.getStride(), {1, 1}, op.getPad(), b);
}

/// `convolve` gets the input, the filter and its shape, and gives the sums.
template <typename Op>
static Value lowerConvolution(
    Op op, ImplicitLocOpBuilder &b,
    function_ref<Value(Value, Value, ArrayRef<int64_t>)> convolve) {
  ShapedType filterType = op.getWeight().getType();
  FailureOr<int64_t> inputZero = op.getInputZeroPoint();
  FailureOr<int64_t> filterZero = op.getWeightZeroPoint();
  if (!filterType.hasStaticShape() || failed(inputZero) || failed(filterZero))
    return {};
  Value input = buildCentred(b, op.getInput(), *inputZero);
  Value sums = convolve(input, buildCentred(b, op.getWeight(), *filterZero),
                        filterType.getShape());

  Type type = getElementTypeOrSelf(op.getType());
  if (type == op.getAccType() &&
      (matchPattern(op.getBias(), m_AnyZeroFloat()) ||
       matchPattern(op.getBias(), m_Zero())))
    return sums;
  return buildMap(
      b, getSizes(b, sums), type, {sums, op.getBias()},
      [&](Scalars x) { return (x[0] + x[1].to(op.getAccType())).to(type); });
}

template <typename Op>
static Window getConvolutionWindow(Op op, ArrayRef<int64_t> sizes, Builder &b) {
  return getWindow(sizes, op.getStride(), op.getDilation(), op.getPad(), b);
}

static Value lowerConv2D(tosa::Conv2DOp op, ImplicitLocOpBuilder &b) {
  return lowerConvolution(
      op, b, [&](Value image, Value filter, ArrayRef<int64_t> shape) {
        return buildConv2D(b, image, filter,
                           getConvolutionWindow(op, shape.slice(1, 2), b),
                           op.getAccType());
      });
}

static Value lowerDepthwise(tosa::DepthwiseConv2DOp op,
                            ImplicitLocOpBuilder &b) {
  return lowerConvolution(
      op, b, [&](Value image, Value filter, ArrayRef<int64_t> shape) {
        return buildDepthwiseConv2D(
            b, image, filter, getConvolutionWindow(op, shape.slice(0, 2), b),
            op.getAccType());
      });
}

static Value lowerConv3D(tosa::Conv3DOp op, ImplicitLocOpBuilder &b) {
  return lowerConvolution(
      op, b, [&](Value volume, Value filter, ArrayRef<int64_t> shape) {
        return buildConv3D(b, volume, filter,
                           getConvolutionWindow(op, shape.slice(1, 3), b),
                           op.getAccType());
      });
}

static Value lowerTransposeConv(tosa::TransposeConv2DOp op,
                                ImplicitLocOpBuilder &b) {
  return lowerConvolution(
      op, b, [&](Value image, Value filter, ArrayRef<int64_t> shape) {
        // TOSA pads the result, where the forward convolution would crop it.
        auto padding = llvm::map_to_vector(op.getOutPad(), std::negate<>());
        Window window =
            getWindow(shape.slice(1, 2), op.getStride(), {1, 1}, padding, b);
        Sizes sizes = getSizes(b, image);
        for (int64_t axis : {0, 1}) {
          Scalar span =
              (getSize(b, image, axis + 1) - 1) * window.strides[axis];
          sizes[axis + 1] = getAsOpFoldResult(
              Value(span + (window.sizes[axis] - padding[2 * axis] -
                            padding[2 * axis + 1])));
        }
        sizes.back() = b.getIndexAttr(shape.front());
        return buildTransposeConv(b, image,
                                  buildTranspose(b, filter, {1, 2, 0, 3}),
                                  window, sizes, op.getAccType());
      });
}

static Value lowerMatMul(tosa::MatMulOp op, ImplicitLocOpBuilder &b) {
  FailureOr<int64_t> leftZero = op.getAZeroPoint();
  FailureOr<int64_t> rightZero = op.getBZeroPoint();
  if (failed(leftZero) || failed(rightZero))
    return {};
  Value left = buildCentred(b, op.getA(), *leftZero);
  return buildBatchMatMul(b, left, buildCentred(b, op.getB(), *rightZero),
                          getElementTypeOrSelf(op.getType()));
}

static Value lowerMaxPool(tosa::MaxPool2dOp op, ImplicitLocOpBuilder &b) {
  if (op.getNanMode() != tosa::NanPropagationMode::PROPAGATE)
    return {};
  return buildMaxPool(b, op.getInput(), getPoolWindow(op, b));
}

static Value lowerAveragePool(tosa::AvgPool2dOp op, ImplicitLocOpBuilder &b) {
  if (!isa<FloatType>(op.getAccType()))
    return {};
  Type type = getElementTypeOrSelf(op.getType());
  return buildAveragePool(
      b, op.getInput(), getPoolWindow(op, b), op.getAccType(), type,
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
  addTosaPattern<tosa::Conv2DOp>(patterns, lowerConv2D);
  addTosaPattern<tosa::DepthwiseConv2DOp>(patterns, lowerDepthwise);
  addTosaPattern<tosa::Conv3DOp>(patterns, lowerConv3D);
  addTosaPattern<tosa::TransposeConv2DOp>(patterns, lowerTransposeConv);
  addTosaPattern<tosa::MatMulOp>(patterns, lowerMatMul);
  addTosaPattern<tosa::MaxPool2dOp>(patterns, lowerMaxPool);
  addTosaPattern<tosa::AvgPool2dOp>(patterns, lowerAveragePool);
  addTosaPattern<tosa::ResizeOp>(patterns, lowerResize);
}
