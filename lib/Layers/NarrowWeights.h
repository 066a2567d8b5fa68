//===- NarrowWeights.h - Finds the integers behind weights ------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H
#define TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H

#include "Layer.h"

namespace mlir::tflower {

/// The maps that `tensor` is a reshape of, if they are marked as widening.
/// Returns their inputs, or else none.
SmallVector<Value> getWidened(Value tensor);

/// Makes a dense layer read constant weights as bytes, where maps unpack or
/// widen them first. It may get scales.
void takeNarrowWeights(Layer &layer, ImplicitLocOpBuilder &b);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H
