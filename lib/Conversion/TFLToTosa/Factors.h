//===- Factors.h - The operands of a layer that sums products ---*- C++ -*-===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_FACTORS_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_FACTORS_H

#include "Emitter.h"

namespace mlir::tflower {

/// An input or the weights of a convolution or a matrix product, float or not.
struct Factor : Tensor {
  Factor(Tensor values, int64_t zeroPoint = 0)
      : Tensor(std::move(values)), zeroPoint(zeroPoint) {}
  Factor(Value operand, Emitter &e);

  /// The same factor, rearranged into `values`.
  Factor as(Tensor values) const { return {std::move(values), zeroPoint}; }
  /// For a TOSA op, which subtracts the zero point itself.
  Value getZeroPoint(Emitter &e) const {
    return e.splat(static_cast<double>(zeroPoint), getElementType(), 1).value;
  }
  /// For a Linalg builder, which does not.
  Value getCentred(Emitter &e) const;
  /// TOSA would sum the products of int16 in 48 bits, which Linalg does not
  /// have.
  bool suitsTosa() const {
    return fitsTosa() && !getElementType().isInteger(16);
  }

  int64_t zeroPoint = 0;
};

/// The type in which products with this input are summed.
Type getSumType(Value input);

/// Whether an int16 layer asks for 32-bit sums, which also round differently.
bool hasNarrowSums(Operation *layer, Value filter, Value bias);

/// The type in which an op with an input, a filter and a bias sums.
template <typename Op>
Type getLayerSumType(Op layer) {
  return hasNarrowSums(layer, layer.getFilter(), layer.getBias())
             ? IntegerType::get(layer.getContext(), 32)
             : getSumType(layer.getInput());
}

/// An optional bias as a vector, or else a zero.
Tensor getBias(Value bias, const Extent &channels, Type sumType, Emitter &e);

/// [rows, depth] times [units, depth], plus a bias in whose type it sums.
Tensor multiplyRows(const Factor &rows, const Factor &weights,
                    const Tensor &bias, Emitter &e);

/// Makes the layer's result of its sums: requantises them if they are integers,
/// and applies the fused activation.
Tensor finishLayer(const Tensor &sums, Value input, Value weights, Value result,
                   Emitter &e);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_FACTORS_H
