//===- NarrowWeights.h - Integer weights of a float layer -------*- C++ -*-===//

#ifndef TFLOWER_DIALECT_TFL_NARROWWEIGHTS_H
#define TFLOWER_DIALECT_TFL_NARROWWEIGHTS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace mlir::TFL {

/// On a dynamic-range layer that is not to round its activations.
constexpr StringLiteral floatActivationsName = "float_activations";

/// Constant, signed weights without a zero point, which a dynamic-range layer
/// can multiply as they are.
struct NarrowWeights {
  /// None unless the operand is such weights of a layer with a float result,
  /// and its scales vary only by output channel, or in a matrix by block.
  static std::optional<NarrowWeights> read(OpOperand &operand);
  /// The same for any tensor whose channels run along `axis`.
  static std::optional<NarrowWeights> read(Value weights, int64_t axis);

  /// A byte for each, whatever `bits` is.
  DenseElementsAttr values;
  unsigned bits;
  /// For each channel, one for each block of its weights.
  std::vector<float> scales;
  int64_t blocks = 1;
  /// Whether the file gives its scales by block, even if there is only one.
  bool isBlockwise = false;
};

} // namespace mlir::TFL

#endif // TFLOWER_DIALECT_TFL_NARROWWEIGHTS_H
