//===- Recurrence.h - One direction of a recurrent layer --------*- C++ -*-===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_RECURRENCE_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_RECURRENCE_H

#include "Factors.h"

namespace mlir::tflower {

/// The state is the output, and then an LSTM's cell.
class Recurrence {
public:
  using Direction = RecurrentPlan::Direction;
  using Gate = RecurrentPlan::Gate;

  Recurrence(Operation *op, const Direction &direction, Emitter &e);
  virtual ~Recurrence() = default;

  /// What the inputs add to the gates. It is computed for all steps at once.
  virtual Tensor project(const Tensor &input, const Tensor &auxiliaryInput) = 0;
  virtual Tensors step(const Tensor &projected, const Tensors &state) = 0;
  Tensors getInitialState(const Extent &batch);

protected:
  /// The matrices of all gates, one above the other.
  Tensor join(Value Gate::*matrix, const Extent &columns);
  /// The biases of all gates, or zero if they come after a layer normalisation.
  Tensor getEarlyBias(Type type);
  Tensor getVector(Value vector) {
    return e.reshape(e[vector], {direction.cellSize});
  }
  /// The columns of one gate.
  Tensor getColumns(const Tensor &sums, size_t gate) {
    return e.slice(sums, 1, direction.cellSize * static_cast<int64_t>(gate),
                   direction.cellSize);
  }
  /// 0 if there is none.
  float getClip(StringRef option);

  Operation *op;
  const Direction &direction;
  Emitter &e;
  /// Joined, or null if some gate has only a diagonal.
  Tensor recurrentWeights;
};

/// The LSTM with int8 inputs and weights, and an int16 cell.
std::unique_ptr<Recurrence>
createIntegerLstm(Operation *op, const Recurrence::Direction &direction,
                  Emitter &e);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_RECURRENCE_H
