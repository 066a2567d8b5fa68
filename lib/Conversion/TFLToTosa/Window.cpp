//===- Window.cpp - Lowers convolutions and pools -------------------------===//

#include "tflower/Builders/Window.h"
#include "Lowerings.h"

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
  PadPlan amounts{plan.padBefore, after};
  for (Shape *side : {&amounts.before, &amounts.after}) {
    side->insert(side->begin(), 0);
    side->push_back(0);
  }
  return {e.pad(image, amounts, e.like(image, padValue)).value, padding};
}

template <typename TosaOp, typename Op>
static Tensor convolve(Op op, const Tensor &image, const Tensor &filter,
                       Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Shape shape = e.getShape(op);
  Type type = image.getElementType();
  TosaImage prepared = prepareImage(image, plan, 0, e);
  Value bias = getBias(op.getBias(), shape.back(), type, e).value;
  Value zero = e.splat(0, type, 1).value;
  return e.tosa<TosaOp>(shape, type, prepared.value, filter.value, bias, zero,
                        zero, prepared.padding, plan.strides, plan.dilations,
                        type);
}

/// The input of a convolution, whose depth has been checked to be `depth` if it
/// is dynamic.
static Tensor getImage(Value input, const Extent &depth, Emitter &e) {
  Shape shape = e.getShape(input);
  if (!shape.back().getConstant())
    shape.back() = depth;
  return e.withShape(e[input].value, shape);
}

static Tensor lowerConv2D(Conv2DOp op, Emitter &e) {
  Tensor filter = e[op.getFilter()];
  Tensor image = getImage(op.getInput(), filter.shape.back(), e);
  Tensor result;
  if (image.shape.back() == filter.shape.back()) {
    result = convolve<tosa::Conv2DOp>(op, image, filter, e);
  } else {
    // TOSA has no groups.
    Type type = image.getElementType();
    Value sums = buildConv2D(e, image.value, filter.value,
                             getWindow(e.getPlan<WindowPlan>(op), e), type);
    result = e.add(e.withShape(sums, e.getShape(op)),
                   getBias(op.getBias(), filter.shape[0], type, e));
  }
  return e.activate(result, op.getFusedActivationFunction());
}

static Tensor lowerDepthwiseConv2D(DepthwiseConv2DOp op, Emitter &e) {
  Shape sizes = e.getShape(op.getFilter());
  Tensor image = getImage(op.getInput(), sizes[3], e);
  const Extent &depth = image.shape.back();
  Tensor filter = e.reshape(e[op.getFilter()], {sizes[1], sizes[2], depth,
                                                floorDiv(sizes[3], depth)});
  return e.activate(convolve<tosa::DepthwiseConv2DOp>(op, image, filter, e),
                    op.getFusedActivationFunction());
}

static Tensor lowerMaxPool(MaxPool2DOp op, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Tensor image = e[op.getInput()];
  TosaImage prepared = prepareImage(image, plan, -FLT_MAX, e);
  Tensor result = e.tosa<tosa::MaxPool2dOp>(
      e.getShape(op), image.getElementType(), prepared.value, plan.sizes,
      plan.strides, prepared.padding);
  return e.activate(result, op.getFusedActivationFunction());
}

static Tensor lowerAveragePool(AveragePool2DOp op, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Tensor image = e[op.getInput()];
  Type type = image.getElementType();
  Tensor result;
  if (hasConstantPadding(plan)) {
    TosaImage prepared = prepareImage(image, plan, 0, e);
    Value zero = e.splat(0, type, 1).value;
    result = e.tosa<tosa::AvgPool2dOp>(e.getShape(op), type, prepared.value,
                                       zero, zero, plan.sizes, plan.strides,
                                       prepared.padding, type);
  } else {
    // Padding first would count the padding among the cells.
    Value means =
        buildAveragePool(e, image.value, getWindow(plan, e), type, type,
                         [](Scalar sum, Scalar cells) { return sum / cells; });
    result = e.withShape(means, e.getShape(op));
  }
  return e.activate(result, op.getFusedActivationFunction());
}

void tflower::addWindowLowerings(Lowerings &lowerings) {
  lowerings.add<Conv2DOp>(lowerConv2D);
  lowerings.add<DepthwiseConv2DOp>(lowerDepthwiseConv2D);
  lowerings.add<MaxPool2DOp>(lowerMaxPool);
  lowerings.add<AveragePool2DOp>(lowerAveragePool);
}
