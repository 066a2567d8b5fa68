//===- Fusion.h - Decides which ops share a kernel --------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_FUSION_H
#define TFLOWER_LIB_KERNELS_FUSION_H

#include "Layer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tflower {

/// The ops of one kernel. Only `result` is stored.
struct Group {
  Value result;
  /// Maps and views, which are evaluated element by element.
  SetVector<Operation *> inlined;
  /// The heavy op that the kernel is built around, if any. The inlined ops read
  /// its result only at the position of the element that they compute.
  std::optional<Layer> layer;
  /// A concatenation may take the layer's place. The ops that compute its parts
  /// are inlined too.
  tensor::ConcatOp join;
  /// If `result` is a reduction instead, the inlined ops compute its input.
  linalg::ReduceOp reduction;
  /// Or else inlined reductions of the last axis, last first, as in a softmax.
  /// Each row of the result reads only its own element of them.
  SmallVector<linalg::ReduceOp> rowReductions;
};

/// How many scalar ops the inlined maps have.
size_t countOps(const Group &group);

/// Whether `op` is a map whose elements take their own ways, one at a time.
/// Only the last op of a group without a layer can be.
bool hasControlFlow(Operation *op);

/// Whether an inlined op does not care which indices an offset stands for.
bool ignoresIndices(Operation *op);

/// Whether `op` folds one axis in a way that may be split among lanes.
bool isReduction(Operation *op);

/// If `op` is a transpose that is best done in square blocks, their side, or
/// else 0. Such an op is the last of its group.
int64_t getBlockSide(Operation *op, const VectorUnit &unit);

/// Rewrites what would stand in the way of a group.
void normalizeForFusion(func::FuncOp function);

/// The groups of a function, last first.
SmallVector<Group, 0> findGroups(func::FuncOp function, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_FUSION_H
