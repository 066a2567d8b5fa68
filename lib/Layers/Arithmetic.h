//===- Arithmetic.h - The layer dialect's ops on integers -------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_ARITHMETIC_H
#define TFLOWER_LIB_LAYERS_ARITHMETIC_H

#include "tflower/Builders/Requantization.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tflower {

/// If a map's attributes name what it computes, makes that op its body.
void nameArithmetic(linalg::GenericOp map);

/// Replaces those ops inside `root` by `arith` ops. A zero point that is added
/// only to be taken off again goes away.
void expandArithmetic(Operation *root, HighProduct multiply = multiplyHigh);

/// About how many instructions a scalar op becomes.
int64_t countInstructions(Operation *op);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_ARITHMETIC_H
