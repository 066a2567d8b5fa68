//===- NarrowWeights.h - Finds the integers behind weights ------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H
#define TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H

#include "Layer.h"

namespace mlir::tflower {

/// If `tensor` is a map that is marked as widening, or a reshape of one, the
/// map's inputs. Otherwise none.
SmallVector<Value> getWidened(Value tensor);

/// Makes a dense layer read constant weights as bytes, where maps unpack or
/// widen them first. It may get scales.
void takeNarrowWeights(Layer &layer, ImplicitLocOpBuilder &b);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_NARROWWEIGHTS_H
