//===- Evaluator.h - Emits a group's inlined ops as vector code -*- C++ -*-===//
//
// An evaluator computes `width` neighbouring elements of a group's result. It
// keeps scalar whatever is the same in every lane, and reads memory with vector
// loads wherever the lanes stay neighbours.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_EMISSION_EVALUATOR_H
#define TFLOWER_LIB_KERNELS_EMISSION_EVALUATOR_H

#include "Kernel.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <map>

namespace mlir::tflower {

/// A value in each lane: one scalar for all, a vector, or a ramp.
struct Lanes {
  Scalar value;
  /// Whether lane `i` holds the scalar `value` plus `i`.
  bool isRamp = false;
  /// If it is not 0, no multiple of it lies within the ramp, after its start.
  int64_t period = 0;
};

/// Some whole rows of a short length, through which vectors run on.
struct RowBlock {
  Scalar first;
  int64_t count, length;
};

/// Where in a tensor the lanes are. Dividing an offset into indices is slow, so
/// the leading axes stay merged until an op needs them apart.
struct Position {
  /// The offset within the leading axes; null if `trailing` covers all.
  Lanes leading;
  SmallVector<Lanes, 4> trailing;
  /// The block that the lanes run through, if any, and where in it they start.
  const RowBlock *block = nullptr;
  int64_t inBlock = 0;

  static Position within(const RowBlock &block, int64_t start) {
    return {{block.first * block.length + start, true}, {}, &block, start};
  }
};

class Evaluator {
public:
  /// `known` has the value of some tensors, at whichever position is asked for.
  /// For a block, those have a lane for each of its rows.
  Evaluator(Kernel &kernel, const Group &group, int64_t width,
            DenseMap<Value, Scalar> known = DenseMap<Value, Scalar>())
      : kernel(kernel), group(&group), width(width), known(std::move(known)) {}
  /// One that has a single lane, and reads every tensor from memory.
  explicit Evaluator(Kernel &kernel) : kernel(kernel) {}

  /// Computes the group's result at `position`, and stores it. `fromLayer` is
  /// what the group's layer or join gives there.
  void store(const Position &position, Scalar fromLayer = {}) {
    write(position, compute(position, fromLayer));
  }
  /// The same for several positions. Their instructions take turns, since a CPU
  /// does not look far enough ahead to overlap long chains of them.
  void storeAll(ArrayRef<Position> positions, ArrayRef<Scalar> fromLayer = {});
  /// A tensor that the group reads or computes. The result is a scalar if it is
  /// the same in every lane.
  Scalar evaluate(Value tensor, const Position &position);
  /// An operand of a map that is the same for each row, from `column` on.
  Scalar evaluateColumns(OpOperand &use, Scalar column);
  /// Returns the operands of the block's terminator.
  SmallVector<Lanes, 4>
  evaluateBlock(Block &block, DenseMap<Value, Lanes> &values,
                function_ref<Lanes(unsigned)> getLoopIndex);
  /// Where `position` is in the memory of `tensor`.
  Lanes getOffset(Value tensor, Position position) {
    merge(tensor, position, 0);
    return position.leading;
  }

private:
  Scalar compute(const Position &position, Scalar fromLayer);
  void write(const Position &position, Scalar value);
  Scalar evaluateOnce(Value tensor, Position position);
  Scalar evaluateMap(linalg::LinalgOp map, Position position);
  Scalar evaluateForBlock(OpOperand &use, const Position &position);
  Lanes evaluateScalarOp(Operation *op, ArrayRef<Lanes> operands);
  Position getSourcePosition(Operation *view, Position position);

  /// Makes `position` hold the last `count` indices of `tensor` apart.
  void separate(Value tensor, Position &position, size_t count);
  /// The reverse: leaves only the last `count` apart.
  void merge(Value tensor, Position &position, size_t count);

  Scalar materialize(const Lanes &lanes);
  Lanes add(const Lanes &a, const Lanes &b);
  Lanes scale(const Lanes &lanes, Scalar factor);

  Kernel &kernel;
  const Group *group = nullptr;
  int64_t width = 1;
  DenseMap<Value, Scalar> known;
  /// The operands with a value for each row or each column of a block.
  DenseMap<OpOperand *, Scalar> forBlock;
  std::map<std::vector<const void *>, Scalar> evaluated;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_EMISSION_EVALUATOR_H
