//===- Window.h - Builds convolutions, pools and resizes --------*- C++ -*-===//
//
// Images are NHWC. The route through TOSA and the direct one share these.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_BUILDERS_WINDOW_H
#define TFLOWER_BUILDERS_WINDOW_H

#include "tflower/Builders/Generic.h"

namespace mlir::tflower {

/// One entry per spatial axis. Windows that do not fit are left out.
struct Window {
  SmallVector<int64_t> sizes, strides, dilations;
  Sizes padBefore, padAfter;
};

/// The filter is OHWI. If I is less than the image's depth, it is grouped.
Value buildConv2D(ImplicitLocOpBuilder &b, Value image, Value filter,
                  const Window &window, Type accumulatorType);

/// The filter is [height, width, channels, multiplier].
Value buildDepthwiseConv2D(ImplicitLocOpBuilder &b, Value image, Value filter,
                           const Window &window, Type accumulatorType);

/// The filter is ODHWI.
Value buildConv3D(ImplicitLocOpBuilder &b, Value volume, Value filter,
                  const Window &window, Type accumulatorType);

/// The filter is [window..., outputs, inputs], for any number of spatial axes.
/// `window` describes the convolution from the result, of `sizes`, to `image`.
Value buildTransposeConv(ImplicitLocOpBuilder &b, Value image, Value filter,
                         const Window &window, ArrayRef<OpFoldResult> sizes,
                         Type accumulatorType);

Value buildMaxPool(ImplicitLocOpBuilder &b, Value image, const Window &window);

/// `divide` gets a window's sum, and how many of its cells are in the image.
Value buildAveragePool(ImplicitLocOpBuilder &b, Value image,
                       const Window &window, Type accumulatorType,
                       Type resultType,
                       function_ref<Scalar(Scalar, Scalar)> divide);

/// [rows, depth] times [units, depth].
Value buildFullyConnected(ImplicitLocOpBuilder &b, Value rows, Value weights,
                          Type accumulatorType);

/// [batch, rows, depth] times [batch, depth, columns].
Value buildBatchMatMul(ImplicitLocOpBuilder &b, Value left, Value right,
                       Type accumulatorType);

/// Where an output pixel lies between two input pixels, along one axis.
struct Sample {
  Scalar low, high;
  /// The share of `high`, out of `one`.
  Scalar weight;
};
/// Gets the axis, 1 or 2, and the output's index on it.
template <typename Result>
using Sampler = function_ref<Result(int64_t, Scalar)>;

Value buildResizeNearest(ImplicitLocOpBuilder &b, Value image,
                         ArrayRef<OpFoldResult> sizes, Sampler<Scalar> sample);

/// `load` converts a pixel to the type of the weights, and `store` converts the
/// weighted sum, which is scaled by `one` squared, to a pixel.
Value buildResizeBilinear(ImplicitLocOpBuilder &b, Value image,
                          ArrayRef<OpFoldResult> sizes, Sampler<Sample> sample,
                          int64_t one, function_ref<Scalar(Scalar)> load,
                          function_ref<Scalar(Scalar)> store);

} // namespace mlir::tflower

#endif // TFLOWER_BUILDERS_WINDOW_H
