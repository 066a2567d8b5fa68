//===- Normalization.h - Clears the way for layers --------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_NORMALIZATION_H
#define TFLOWER_LIB_LAYERS_NORMALIZATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tflower {

inline bool holdsBytes(Value tensor) {
  return getElementTypeOrSelf(tensor).isSignlessInteger(8);
}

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

/// What a map's body yields for these `arguments`, at `indices`. Null if
/// something in it does not fold to a number.
Attribute foldBody(linalg::GenericOp map, ArrayRef<Attribute> arguments,
                   ArrayRef<int64_t> indices = {});

/// Replaces maps that depend only on one byte, such as those of a quantised
/// swish, by one lookup where that is quicker.
void tabulateByteFunctions(func::FuncOp function);

/// Turns the pads and fills that no layer has taken in into concatenations and
/// maps, which get kernels.
void spellOutFills(func::FuncOp function);

/// Makes a batch of one of each product whose weights have a dynamic size,
/// since only the kernels for batches take those.
void batchDynamicProducts(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_NORMALIZATION_H
