//===- DeadOps.h - Removes unused ops ---------------------------*- C++ -*-===//

#ifndef TFLOWER_TRANSFORMS_DEADOPS_H
#define TFLOWER_TRANSFORMS_DEADOPS_H

#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::tflower {

/// Erases the unused ops without effects inside `root`, in one sweep. Unlike
/// the canonicalizer, it leaves the others exactly as they are.
inline void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace mlir::tflower

#endif // TFLOWER_TRANSFORMS_DEADOPS_H
