//===- Window.cpp - Lowers convolutions and pools -------------------------===//

#include "tflower/Builders/Window.h"
#include "Lowerings.h"

#include "mlir/Dialect/Math/IR/Math.h"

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

static Tensor lowerConv3D(Conv3DOp op, Emitter &e) {
  Tensor filter = e.transpose(e[op.getFilter()], {4, 0, 1, 2, 3});
  Tensor volume = getImage(op.getInput(), filter.shape.back(), e);
  return e.activate(convolve<tosa::Conv3DOp>(op, volume, filter, e), op.getFusedActivationFunction());
}

template <typename Op>
static Tensor lowerTransposeConv(Op op, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(op);
  Shape shape = e.getShape(op);
  Tensor filter = e[op.getFilter()];
  Tensor image = getImage(op.getInput(), filter.shape.back(), e);
  Type type = image.getElementType();
  Tensor bias = getBias(op.getBias(), shape.back(), type, e);
  if (!image.fitsTosa())
    return e.broadcastTo(bias, shape);

  // TOSA derives the size of the result, so it has to follow from the input.
  SmallVector<int64_t> padding;
  for (auto [axis, before] : llvm::enumerate(plan.padBefore)) {
    Extent full = (image.shape[axis + 1] - 1) * plan.strides[axis] + plan.sizes[axis];
    if (auto amounts = getConstants({-before, shape[axis + 1] + before - full}))
      llvm::append_range(padding, *amounts);
  }
  Tensor result;
  if (image.getRank() == 4 && padding.size() == 4) {
    Value zero = e.splat(0, type, 1).value;
    shape.front() = image.shape.front();
    result = e.tosa<tosa::TransposeConv2DOp>(shape, type, image.value, filter.value, bias.value,
                                             zero, zero, padding, plan.strides, type);
  } else {
    if (image.getRank() == 4)
      filter = e.transpose(filter, {1, 2, 0, 3});
    Value sums = buildTransposeConv(e, image.value, filter.value, getWindow(plan, e), e.getSizes(shape), type);
    result = e.add(e.withShape(sums, shape), bias);
  }
  if constexpr (std::is_same_v<Op, TransposeConvBiasOp>)
    return result;
  else
    return e.activate(result, op.getFusedActivationFunction());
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

static Tensor average(const Tensor &image, Value result, Emitter &e) {
  const WindowPlan &plan = e.getPlan<WindowPlan>(result);
  Type type = image.getElementType();
  if (hasConstantPadding(plan)) {
    TosaImage prepared = prepareImage(image, plan, 0, e);
    Value zero = e.splat(0, type, 1).value;
    return e.tosa<tosa::AvgPool2dOp>(e.getShape(result), type, prepared.value, zero, zero, plan.sizes,
                                     plan.strides, prepared.padding, type);
  }
  // Padding first would count the padding among the cells.
  Value means = buildAveragePool(e, image.value, getWindow(plan, e), type, type,
                                 [](Scalar sum, Scalar cells) { return sum / cells; });
  return e.withShape(means, e.getShape(result));
}

static Tensor lowerAveragePool(AveragePool2DOp op, Emitter &e) {
  return e.activate(average(e[op.getInput()], op, e), op.getFusedActivationFunction());
}

static Tensor lowerL2Pool(L2Pool2DOp op, Emitter &e) {
  Tensor image = e[op.getInput()];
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
