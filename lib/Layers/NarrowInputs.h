//===- NarrowInputs.h - Integers as instructions take them ------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_NARROWINPUTS_H
#define TFLOWER_LIB_LAYERS_NARROWINPUTS_H

#include "Layer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Gives the layers of a function their inputs in the form that the unit's
/// product instructions read. Converting in each tile would take about as long
/// as the products, and mostly costs nothing in the kernel before.
class NarrowInputs {
public:
  explicit NarrowInputs(const VectorUnit &unit) : unit(unit) {}

  /// Changes the layer's input, and perhaps its window. `sizes` are those of
  /// its sums.
  void adapt(Layer &layer, const Sizes &sizes, ImplicitLocOpBuilder &b);
  /// Lets maps read the unsigned form of a tensor too, so that only one is
  /// stored. The ops that layers have replaced have to be gone.
  static void dropSignedForms(func::FuncOp function);

private:
  bool canTakeBytes(const Layer &layer) const;
  void takeBytes(Layer &layer, ImplicitLocOpBuilder &b);
  void widenBytes(Layer &layer, ImplicitLocOpBuilder &b);

  VectorUnit unit;
  /// What has been made of each tensor of bytes.
  DenseMap<Value, Value> flipped, widened;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_NARROWINPUTS_H
