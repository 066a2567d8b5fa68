//===- FloatRescales.h - Requantises exactly in floats ----------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_FLOATRESCALES_H
#define TFLOWER_LIB_LAYERS_FLOATRESCALES_H

#include "Layer.h"

namespace mlir::tflower {

/// For each channel, a magnitude that its integer sums cannot pass. Empty
/// unless the layer has narrow inputs, as Linalg gave them, and constant
/// weights.
SmallVector<int64_t> boundSums(const Layer &layer);

/// Replaces the bias, the rescale and the clamp after the layer's `sums` by one
/// map on floats, if that gives the same. With `roundsDown`, it may use
/// `layer.floor_fma`.
void rescaleInFloats(Value sums, const Layer &layer, bool roundsDown);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_FLOATRESCALES_H
