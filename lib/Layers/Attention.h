//===- Attention.h - Finds attention over a cache ---------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_ATTENTION_H
#define TFLOWER_LIB_LAYERS_ATTENTION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Makes a `layer.attention` of two products with a softmax between them, where
/// the sizes are static and there are more keys than queries.
void formAttention(func::FuncOp function);

/// If `tensor` is a map that applies only the op called `name`, the input for
/// each operand of that. The number 1 in the place of one gives null.
SmallVector<OpOperand *> matchMap(Value tensor, StringRef name);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_ATTENTION_H
