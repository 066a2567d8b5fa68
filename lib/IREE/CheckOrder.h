//===- CheckOrder.h - Keeps checks from stalling the device -----*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_CHECKORDER_H
#define TFLOWER_LIB_IREE_CHECKORDER_H

#include "mlir/IR/Block.h"

namespace mlir::tflower {

/// Moves checks on data down to where the host next waits for the device, or
/// does something that lasts.
void delayChecks(Block &block);

/// Moves the host's arithmetic and checks above the tensor ops that they do not
/// need, so that those go to the device together.
void advanceChecks(Block &block);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_CHECKORDER_H
