//===- DynamicRange.h - Float layers with integer weights -------*- C++ -*-===//
//
// Such a layer rounds its activations to 8 bits on each call, by their own
// range, multiplies integers, and scales the sums back.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_DYNAMICRANGE_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_DYNAMICRANGE_H

#include "../Factors.h"
#include "tflower/Dialect/TFL/NarrowWeights.h"

namespace mlir::tflower {

/// The float products of [rows, depth] and weights of [units, depth], or of
/// several such matrices, one above the other. Each row is rounded on its own,
/// as the options of `layer` say.
Tensor multiplyNarrow(Operation *layer, const Tensor &rows,
                      ArrayRef<TFL::NarrowWeights> matrices, Emitter &e);

/// The operands of a dynamic-range convolution. Each image is rounded whole.
class NarrowConvolution {
public:
  NarrowConvolution(Operation *layer, const Tensor &floats,
                    const TFL::NarrowWeights &weights, Emitter &e);

  /// `image` with a border, as bytes that include its zero point. CPUs multiply
  /// those twice as fast. The filter has to have its channels first.
  Tensor padAsBytes(const PadPlan &border, Emitter &e);
  /// Makes floats of the sums of `image` and `filter`.
  Tensor scale(Tensor sums, Emitter &e) const;

  /// Either int16 and int8, or both float.
  Tensor image, filter;

private:
  TFL::NarrowWeights weights;
  /// One for each image, or null if they stay floats.
  Tensor steps;
  /// Likewise, or null if they are all 0.
  Tensor zeroPoints;
  /// The sum of each channel's weights, if the sums include the zero points.
  Tensor totals;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_DYNAMICRANGE_H
