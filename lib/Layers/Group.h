//===- Group.h - The ops of one kernel --------------------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_GROUP_H
#define TFLOWER_LIB_LAYERS_GROUP_H

#include "Layer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tflower {

/// A `layer.contraction`, a `layer.window` or a `layer.map`.
struct Group {
  explicit Group(Operation *op);

  /// The maps and views, which are evaluated element by element.
  auto getInlined() const {
    return llvm::make_pointer_range(
        op->getRegion(0).front().without_terminator());
  }
  bool holds(Operation *inner) const {
    return inner && inner->getParentOp() == op;
  }
  /// Whether the elements take their own ways, one at a time.
  bool hasControlFlow() const;
  /// About how many instructions the inlined maps take.
  int64_t countInstructions() const;
  /// Whether vectors can run on through several rows of this length, without a
  /// gather.
  bool suitsBlocks(int64_t length) const;
  /// If the maps start by adding an int32 to each channel's sums, this gives
  /// that operand, and leaves it to the caller. It can start its sums from
  /// there.
  OpOperand *takeAddend();

  Operation *op;
  Value result;
  /// The same tensor inside the region.
  Value yielded;
  /// The heavy op that the kernel is built around, if any.
  std::optional<Layer> layer;
  /// A concatenation may take its place.
  tensor::ConcatOp join;
  /// Or the result is a reduction, whose input the inlined ops compute.
  layer::ReduceOp reduction;
  /// Or there are reductions of each row, as in a softmax.
  SmallVector<layer::ReduceOp> rowReductions;
  /// The addition that `takeAddend` has made needless.
  Operation *skipped = nullptr;
};

/// Whether an inlined op does not care which indices an offset stands for.
bool ignoresIndices(Operation *op);
bool ignoresIndicesBut(Operation *op,
                       function_ref<bool(OpOperand &)> isExcepted);

bool keepsLastAxis(Operation *reshape);
/// If a reshape only adds or drops axes of size 1: where each other axis is in
/// its operand, and where in its result.
std::optional<SmallVector<std::pair<int64_t, int64_t>>>
matchAxes(Operation *reshape);
/// Whether a map reads each element of an operand for the same of its result.
bool isAligned(OpOperand &use);
/// Whether a map repeats each element of an operand along one row.
bool spreadsOverRows(OpOperand &use);
/// Whether a map has rows of this length, and an operand has only an element
/// for each row or for each column.
bool repeatsInBlocks(OpOperand &use, int64_t length);

/// The last axis whose size may be more than 1, or else the first. Vectors run
/// along it.
int64_t getInnerAxis(Value tensor);

/// On a transpose that another undoes, as far as the last axis goes. Together
/// they read whole vectors, like any map.
constexpr StringLiteral undoneName = "tflower.undone";

/// If `op` is a transpose that is best done in square blocks, their side, or
/// else 0. Such an op is the last of its group.
int64_t getBlockSide(Operation *op, const VectorUnit &unit);

/// The ops that follow from constants alone. IREE runs them once, at load.
DenseSet<Operation *> findConstantOps(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_GROUP_H
