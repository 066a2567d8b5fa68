//===- Normalization.h - Clears the way for layers --------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_NORMALIZATION_H
#define TFLOWER_LIB_LAYERS_NORMALIZATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// A map that takes the zero point off an int8 tensor.
struct Centring {
  Value bytes;
  int64_t zeroPoint;
};
std::optional<Centring> getCentring(Value result);

/// Names the arithmetic of maps, and rewrites what would stand in the way of a
/// layer.
void normalizeMaps(func::FuncOp function);

/// Takes away a barrier that was put before a reduction for IREE's sake.
void removeBarrier(Operation *reduction);

/// Replaces small maps, slices and reductions of constants by their values.
void foldMaps(func::FuncOp function);

/// Turns the pads and fills that no layer has taken in into concatenations and
/// maps, which get kernels.
void spellOutFills(func::FuncOp function);

/// Makes a batch of one of each product whose weights have a dynamic size,
/// since only the kernels for batches take those.
void batchDynamicProducts(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_NORMALIZATION_H
