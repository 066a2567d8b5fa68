//===- Condense.h - Writes a kernel with as few ops as it can ---*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_CONDENSE_H
#define TFLOWER_LIB_IREE_CONDENSE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// An offset as a value, which may be null, plus a number.
std::pair<Value, int64_t> splitOffset(Value offset);

/// Merges equal ops, and puts the constants at the top.
void mergeRepeats(func::FuncOp function);

/// Also turns each index into an int64, and each `memref` into a pointer.
/// `pointers` has those of the `memref`s that are not on the stack.
void condense(func::FuncOp kernel, DenseMap<Value, Value> pointers);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_CONDENSE_H
