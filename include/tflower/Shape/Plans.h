//===- Plans.h - What shape rules hand to lowerings -------------*- C++ -*-===//
//
// A rule works out starts, steps and padding on its way to a shape. It leaves
// them as the result's plan, so that the lowering does not repeat the formulas.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_SHAPE_PLANS_H
#define TFLOWER_SHAPE_PLANS_H

#include "tflower/Shape/Extent.h"

namespace mlir::tflower {

/// The one axis that an op works along, counted from the front.
struct AxisPlan {
  int64_t axis;
};

/// Several axes: those to reduce, in rising order, or a permutation.
struct AxesPlan {
  SmallVector<int64_t> axes;
};

struct PadPlan {
  Shape before, after;
};

/// The part that a slice takes of each input axis. It may then drop or add
/// axes of size 1.
struct SlicePlan {
  Shape starts, lengths, strides;
  /// An axis along which the slice may run past the input, and get zeros.
  std::optional<int64_t> openAxis;
};

/// How a window moves along each spatial axis.
struct WindowPlan {
  SmallVector<int64_t> sizes, strides, dilations;
  Shape padBefore;
  /// Negative where the last window ends before the input does.
  Shape padAfter;
  /// The condition under which a pool looks at the rows at all.
  Extent isWideEnough = 1;
};

struct GatherPlan {
  int64_t batches, axis;
  /// What each index has to stay below.
  Extent limit;
};

/// Values that the op reads from its operands, such as start indices.
struct ValuesPlan {
  Shape values;
};

/// The operands of a recurrent layer by their roles. Absent ones are null.
struct RecurrentPlan {
  struct Gate {
    Value weights, auxiliaryWeights, recurrentWeights, peephole, bias, gain;
  };
  struct Direction {
    Value input, auxiliaryInput;
    /// One for a simple RNN. An LSTM has the input gate, unless that is coupled
    /// to the forget gate, and then the forget, cell and output gates.
    SmallVector<Gate, 4> gates;
    Value projection, projectionBias;
    Value hidden, cell;
    Extent hiddenSize, cellSize;
  };

  /// Forwards, and then perhaps backwards.
  SmallVector<Direction, 2> directions;
  bool isTimeMajor = true;
  bool mergesOutputs = false;
};

} // namespace mlir::tflower

#endif // TFLOWER_SHAPE_PLANS_H
