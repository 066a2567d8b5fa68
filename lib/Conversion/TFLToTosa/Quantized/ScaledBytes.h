//===- ScaledBytes.h - Scales and sums bytes with one rounding --*- C++ -*-===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_SCALEDBYTES_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_SCALEDBYTES_H

#include "Quantization.h"

namespace mlir::tflower {

/// Takes the centred values of two operands, and gives LiteRT's centred result.
using ByteReference = function_ref<int64_t(int64_t, int64_t)>;

/// The centred result of an op that is about the sum of its one or two operands
/// times their `factors`, by int32 products and one shift. None unless these
/// are bytes, and that is the `reference` for all their values once `storeAs`
/// has clamped it.
std::optional<Tensor> scaleBytes(Operation *op, ArrayRef<double> factors,
                                 ByteReference reference, Emitter &e);

/// The centred values of the op's first operand, in the scale of its result.
Tensor requantize(Operation *op, Emitter &e);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_SCALEDBYTES_H
