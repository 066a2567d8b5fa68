//===- Interruption.h - Lets a long pass be stopped -------------*- C++ -*-===//

#ifndef TFLOWER_TRANSFORMS_INTERRUPTION_H
#define TFLOWER_TRANSFORMS_INTERRUPTION_H

#include "mlir/IR/Action.h"
#include "mlir/IR/MLIRContext.h"

namespace mlir::tflower {

struct CheckpointAction : tracing::ActionImpl<CheckpointAction> {
  using ActionImpl::ActionImpl;
  static constexpr StringLiteral tag = "tflower-checkpoint";
};

/// Whether the context's action handler skips what comes, as Python's does
/// after Ctrl-C. A pass that runs no patterns asks this now and then, and fails
/// if so.
inline bool isInterrupted(MLIRContext *context) {
  bool hasRun = false;
  context->executeAction<CheckpointAction>([&] { hasRun = true; }, {});
  return !hasRun;
}

} // namespace mlir::tflower

#endif // TFLOWER_TRANSFORMS_INTERRUPTION_H
