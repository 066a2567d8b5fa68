//===- Replacement.h - Puts dispatches in the place of layers ---*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_EMISSION_REPLACEMENT_H
#define TFLOWER_LIB_KERNELS_EMISSION_REPLACEMENT_H

#include "Kernel.h"

#include <deque>

namespace mlir::tflower {

/// Calls `emit` for each contraction, window, map and chain, the last first, so
/// that a kernel can still see how its inputs are computed. It fails if `emit`
/// does, or if it is interrupted.
LogicalResult emitLayers(func::FuncOp function,
                         function_ref<LogicalResult(Operation *)> emit);

/// Makes `dispatch` take the place of the groups, which are in order.
void replaceGroups(ArrayRef<const Group *> groups, DispatchOp dispatch);

/// Moves the ops of a region out before its op, which they replace. `sums`
/// stands for an epilogue's argument.
void dissolve(Operation *op, Value sums = {});

/// Dissolves a chain, and returns its layers in order, which `storage` holds.
SmallVector<const Group *> openChain(layer::ChainOp op,
                                     std::deque<Group> &storage);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_EMISSION_REPLACEMENT_H
