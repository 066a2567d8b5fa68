//===- Window.cpp - Lowers convolutions and pools -------------------------===//

#include "tflower/Builders/Window.h"
#include "Factors.h"
#include "Quantized/DynamicRange.h"
#include "Quantized/Quantization.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "tflower/Shape/Depthwise.h"

#include <cfloat>

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Shape getPadAfter(const WindowPlan &plan) {
  return llvm::map_to_vector<4>(
      plan.padAfter, [](const Extent &amount) { return max(amount, 0); });
}

static Window getWindow(const WindowPlan &plan, Emitter &e) {
  return {plan.sizes, plan.strides, plan.dilations, e.getSizes(plan.padBefore),
          e.getSizes(getPadAfter(plan))};
}

/// The padding of all axes of an image.
static PadPlan getBorder(const WindowPlan &plan) {
  PadPlan amounts{plan.padBefore, getPadAfter(plan)};
  for (Shape *side : {&amounts.before, &amounts.after}) {
    side->insert(side->begin(), 0);
    side->push_back(0);
  }
  return amounts;
}

static bool hasConstantPadding(const WindowPlan &plan) {
  return getConstants(plan.padBefore) && getConstants(getPadAfter(plan));
}

namespace {
/// An image, and the padding that is left for a TOSA op to add.
struct TosaImage {
  Value value;
  SmallVector<int64_t> padding;
};
} // namespace

/// TOSA holds padding as a constant, and wants the last window to end exactly
/// where a static axis does.
static TosaImage prepareImage(Tensor image, const WindowPlan &plan,
                              double padValue, Emitter &e) {
  Shape after = getPadAfter(plan);
  for (auto [axis, excess] : llvm::enumerate(plan.padAfter)) {
    const Extent &size = image.shape[axis + 1];
    if (size.getConstant() && excess.getConstant().value_or(0) < 0)
      image = e.slice(image, static_cast<int64_t>(axis) + 1, 0, size + excess);
  }

  SmallVector<int64_t> padding(2 * after.size(), 0);
  if (hasConstantPadding(plan)) {
    for (auto [axis, before] : llvm::enumerate(plan.padBefore)) {
      padding[2 * axis] = *before.getConstant();
      padding[2 * axis + 1] = *after[axis].getConstant();
    }
    return {image.value, padding};
  }
  return {e.pad(image, getBorder(plan), e.like(image, padValue)).value,
          padding};
}

/// The input of a convolution, whose depth has been checked to be `depth` if it
/// is dynamic.
static Factor getImage(Value input, const Extent &depth, Emitter &e) {
  Factor image(input, e);
  Shape shape = image.shape;
  if (!shape.back().getConstant())
    shape.back() = depth;
  return image.as(e.withShape(image.value, shape));
}

namespace {
/// What a convolution sums, and how its result follows from that.
class Operands {
public:
  /// The filter is operand 1, and the input has `depth` channels.
  template <typename Op>
  Operands(Op op, const Extent &depth, Emitter &e)
      : image(getImage(op.getInput(), depth, e)), filter(e[op.getFilter()]),
        bias(getBias(op.getBias(), e.getShape(op).back(), getLayerSumType(op),
                     e)),
        op(op), input(op.getInput()), e(e) {
    std::optional<NarrowWeights> weights =
        NarrowWeights::read(op->getOpOperand(1));
    if (!weights) {
      filter = Factor(op.getFilter(), e);
      return;
    }
    narrow.emplace(op, image, *weights, e);
    image = narrow->image;
    filter = narrow->filter;
    lateBias = std::exchange(
        bias,
        e.splat(0, image.isFloat() ? e.getF32Type() : Type(e.getI32Type()), 1));
  }

  Tensor finish(const Tensor &sums) const {
    return finishLayer(narrow ? e.add(narrow->scale(sums, e), lateBias) : sums,
                       input, op->getOperand(1), op->getResult(0), e);
  }

  Factor image, filter;
  /// It has the type of the sums.
  Tensor bias;
  /// If it is a dynamic-range layer.
  std::optional<NarrowConvolution> narrow;

private:
  Operation *op;
  Value input;
  Emitter &e;
  Tensor lateBias;
};
} // namespace

template <typename TosaOp>
static Tensor convolveInTosa(Value result, const Operands &x, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(result);
  TosaImage prepared =
      prepareImage(x.image, plan, static_cast<double>(x.image.zeroPoint), e);
  Type type = x.bias.getElementType();
  Value imageZero = x.image.getZeroPoint(e);
  return e.tosa<TosaOp>(e.getShape(result), type, prepared.value,
                        x.filter.value, x.bias.value, imageZero,
                        x.filter.getZeroPoint(e), prepared.padding,
                        plan.strides, plan.dilations, type);
}

/// `build` is the builder for a convolution that TOSA cannot state.
template <typename TosaOp>
static Tensor convolve(Value result, const Operands &x, bool hasGroups,
                       Value (*build)(ImplicitLocOpBuilder &, Value, Value,
                                      const Window &, Type),
                       Emitter &e) {
  if (x.image.suitsTosa() && x.filter.suitsTosa() && !hasGroups)
    return x.finish(convolveInTosa<TosaOp>(result, x, e));
  Window window = getWindow(e.getPlan<WindowPlan>(result), e);
  Value input = x.image.getCentred(e);
  Value sums =
      build(e, input, x.filter.getCentred(e), window, x.bias.getElementType());
  return x.finish(e.add(e.withShape(sums, e.getShape(result)), x.bias));
}

static Tensor convolveRounded(Value result, Operands &x, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(result);
  Tensor bytes = x.narrow->padAsBytes(getBorder(plan), e);
  Sizes none(2, e.getIndexAttr(0));
  Value sums = buildConv2D(
      e, bytes.value, x.filter.value,
      {plan.sizes, plan.strides, plan.dilations, none, none}, e.getI32Type());
  return x.finish(e.withShape(sums, e.getShape(result)));
}

static Tensor lowerConv2D(Conv2DOp op, Emitter &e) {
  Shape sizes = e.getShape(op.getFilter());
  Operands x(op, sizes.back(), e);
  const Extent &depth = x.image.shape.back();
  bool hasGroups = depth != sizes.back();
  if (!hasGroups || sizes.back() != 1 || depth != sizes[0])
    return x.narrow && !x.image.isFloat()
               ? convolveRounded(op, x, e)
               : convolve<tosa::Conv2DOp>(op, x, hasGroups, buildConv2D, e);
  // Each channel is a group of its own.
  x.filter = e.transpose(x.filter, {1, 2, 0, 3});
  return convolve<tosa::DepthwiseConv2DOp>(op, x, /*hasGroups=*/false,
                                           buildDepthwiseConv2D, e);
}

static Tensor lowerDepthwiseConv2D(DepthwiseConv2DOp op, Emitter &e) {
  Shape sizes = e.getShape(op.getFilter());
  Operands x(op, getExpectedDepth(op, *sizes[3].getConstant()), e);
  const Extent &depth = x.image.shape.back();
  x.filter = x.filter.as(e.reshape(
      x.filter, {sizes[1], sizes[2], depth, floorDiv(sizes[3], depth)}));
  return convolve<tosa::DepthwiseConv2DOp>(op, x, /*hasGroups=*/false,
                                           buildDepthwiseConv2D, e);
}

static Tensor lowerConv3D(Conv3DOp op, Emitter &e) {
  Operands x(op, e.getShape(op.getFilter())[3], e);
  x.filter = e.transpose(x.filter, {4, 0, 1, 2, 3});
  return x.finish(convolveInTosa<tosa::Conv3DOp>(op, x, e));
}

template <typename Op>
static Tensor lowerTransposeConv(Op op, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Shape shape = e.getShape(op);
  Operands x(op, e.getShape(op.getFilter()).back(), e);
  const Factor &image = x.image;
  Factor &filter = x.filter;
  Type type = x.bias.getElementType();

  // TOSA derives the size of the result, so it has to follow from the input.
  SmallVector<int64_t> padding;
  for (auto [axis, before] : llvm::enumerate(plan.padBefore)) {
    Extent full =
        (image.shape[axis + 1] - 1) * plan.strides[axis] + plan.sizes[axis];
    if (auto amounts = getConstants({-before, shape[axis + 1] + before - full}))
      llvm::append_range(padding, *amounts);
  }
  if (image.getRank() == 4 && padding.size() == 4 && image.suitsTosa() &&
      filter.suitsTosa()) {
    Value imageZero = image.getZeroPoint(e);
    shape.front() = image.shape.front();
    return x.finish(e.tosa<tosa::TransposeConv2DOp>(
        shape, type, image.value, filter.value, x.bias.value, imageZero,
        filter.getZeroPoint(e), padding, plan.strides, type));
  }
  if (image.getRank() == 4)
    filter = filter.as(e.transpose(filter, {1, 2, 0, 3}));
  Value input = image.getCentred(e);
  Value weights = filter.getCentred(e);
  Window window = getWindow(plan, e);
  Value sums =
      buildTransposeConv(e, input, weights, window, e.getSizes(shape), type);
  return x.finish(e.add(e.withShape(sums, shape), x.bias));
}

/// A pool leaves the scale as it is, whatever its result's type says.
template <typename Op>
static Tensor activatePooled(Op op, const Tensor &x, Emitter &e) {
  if (x.isFloat())
    return e.activate(x, op.getFusedActivationFunction());
  auto [low, high] =
      Quantization(op.getType()).getRange(op.getFusedActivationFunction());
  return e.clamp(x, static_cast<double>(low), static_cast<double>(high));
}

/// A pool's input, without its rows if too short a width empties both axes.
template <typename Op>
static Tensor getPooledImage(Op op, Emitter &e) {
  Tensor image = e[op.getInput()];
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  const Extent &fits = plan.isWideEnough;
  if (fits.getConstant())
    return image;
  return e.slice(image, 1, 0, select(fits, image.shape[1], 0));
}

static Tensor lowerMaxPool(MaxPool2DOp op, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Tensor image = getPooledImage(op, e);
  TosaImage prepared = prepareImage(image, plan, -FLT_MAX, e);
  Tensor result = e.tosa<tosa::MaxPool2dOp>(
      e.getShape(op), image.getElementType(), prepared.value, plan.sizes,
      plan.strides, prepared.padding);
  return activatePooled(op, result, e);
}

static Tensor average(const Tensor &image, Value result, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(result);
  Type type = image.getElementType();
  if (!image.isFloat()) {
    // Ties go away from zero, which for uint8 is up. TOSA only approximates
    // that.
    int64_t shift = isUnsigned(result.getType()) ? 128 : 0;
    auto divide = [&](Scalar sum, Scalar cells) {
      sum = sum + cells * shift;
      return (select(sum > 0, sum + (cells >> 1), sum - (cells >> 1)) / cells -
              shift)
          .to(type);
    };
    return e.withShape(buildAveragePool(e, image.value, getWindow(plan, e),
                                        e.getI32Type(), type, divide),
                       e.getShape(result));
  }
  if (hasConstantPadding(plan)) {
    TosaImage prepared = prepareImage(image, plan, 0, e);
    Value zero = e.splat(0, type, 1).value;
    return e.tosa<tosa::AvgPool2dOp>(e.getShape(result), type, prepared.value,
                                     zero, zero, plan.sizes, plan.strides,
                                     prepared.padding, type);
  }
  // Padding first would count the padding among the cells.
  Value means =
      buildAveragePool(e, image.value, getWindow(plan, e), type, type,
                       [](Scalar sum, Scalar cells) { return sum / cells; });
  return e.withShape(means, e.getShape(result));
}

static Tensor lowerAveragePool(AveragePool2DOp op, Emitter &e) {
  return activatePooled(op, average(getPooledImage(op, e), op, e), e);
}

static Tensor lowerL2Pool(L2Pool2DOp op, Emitter &e) {
  Tensor image = getPooledImage(op, e);
  Tensor roots = e.map(average(e.mul(image, image), op, e), e.getF32Type(),
                       [](Scalars v) { return v[0].apply<math::SqrtOp>(); });
  return e.activate(roots, op.getFusedActivationFunction());
}

void tflower::addWindowLowerings(Lowerings &lowerings) {
  lowerings.add<Conv3DOp>(lowerConv3D);
  lowerings.add<TransposeConvOp, TransposeConvBiasOp, Conv3DTransposeOp>(
      [](auto op, Emitter &e) { return lowerTransposeConv(op, e); });
  lowerings.add<L2Pool2DOp>(lowerL2Pool);
  lowerings.add<Conv2DOp>(lowerConv2D);
  lowerings.add<DepthwiseConv2DOp>(lowerDepthwiseConv2D);
  lowerings.add<MaxPool2DOp>(lowerMaxPool);
  lowerings.add<AveragePool2DOp>(lowerAveragePool);
}
