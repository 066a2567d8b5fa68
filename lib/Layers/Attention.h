//===- Attention.h - Finds attention over a cache ---------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_ATTENTION_H
#define TFLOWER_LIB_LAYERS_ATTENTION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Makes a `layer.attention` of two products with a softmax between them, where
/// the sizes are static and there are more keys than queries.
void formAttention(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_ATTENTION_H
