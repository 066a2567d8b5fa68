//===- Quantization.h - Scales, zero points and requantising ----*- C++ -*-===//
//
// A lowered uint8 tensor holds its values less 128, so that every quantised
// tensor is signed. Only the ends of a function see the bytes of the file.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_QUANTIZATION_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_QUANTIZATION_H

#include "../Lowerings.h"
#include "tflower/Builders/Requantization.h"

namespace mlir::tflower {

/// The parameters of a tfl tensor, as they apply to its lowered values.
struct Quantization {
  explicit Quantization(Type type);
  explicit Quantization(Value tensor) : Quantization(tensor.getType()) {}

  int64_t getMin() const { return llvm::minIntN(width); }
  int64_t getMax() const { return llvm::maxIntN(width); }
  /// What is left of the type's range after a fused activation.
  std::pair<int64_t, int64_t> getRange(StringRef activation = "NONE") const;
  /// An int32 that is 0 for the real value 0.
  Scalar centre(const Scalar &stored) const {
    return stored.to(stored.getBuilder().getI32Type()) - zeroPoint;
  }
  /// The reverse, clamped to the range.
  Scalar store(const Scalar &centred, StringRef activation = "NONE") const;

  /// One for each channel, or one for all.
  SmallVector<float, 1> scales;
  /// The first channel's.
  float scale;
  /// The same, for the multipliers that LiteRT derives in double precision.
  double exactScale;
  int64_t zeroPoint;
  unsigned width;
  bool wasUnsigned;
  Type storageType;
};

/// The scale of an op's first operand over that of its result.
double getFactor(Operation *op);

/// The values of a tensor less its zero point.
Tensor centre(Value tensor, Type wideType, Emitter &e);

/// How a product is rounded; the reference kernels differ.
enum class Rounding : uint8_t {
  /// As `rescale` does. A 64-bit sum is rounded once, by a 16-bit multiplier.
  Twice,
  /// To the nearest integer, with ties away from zero.
  Exactly,
};

/// Scales sums by one factor, or one for each index of the last axis. The
/// result is int32, and stays far from 0 where it would overflow.
Tensor rescaleSums(const Tensor &sums, ArrayRef<double> factors,
                   Rounding rounding, Emitter &e);

/// The least and the greatest centred value of an op's `result`, after its
/// fused activation.
std::pair<int64_t, int64_t> getCentredRange(Value result);
/// Makes the op's `result` of centred values, with its fused activation.
Tensor storeAs(const Tensor &centred, Value result, Emitter &e);

/// The element of a quantised tensor at `indices`, as a float32.
Scalar readReal(Value tensor, const Tensor &lowered, ArrayRef<Scalar> indices,
                Emitter &e);
/// The same, where the caller has read the `stored` element from `lowered`.
Scalar getReal(Value tensor, const Tensor &lowered, Scalar stored,
               ArrayRef<Scalar> indices, Emitter &e);

/// A constant vector with two of the signed `values` in each byte.
Tensor packNibbles(DenseElementsAttr values, Emitter &e);
Scalar readNibble(const Tensor &packed, const Scalar &index, Emitter &e);
/// Signed bytes. If they have 4 `bits` or fewer, they are stored as nibbles.
Tensor getStoredWeights(DenseElementsAttr values, unsigned bits, Emitter &e);

/// Maps int8 values through a table of whole numbers, which saturate.
Tensor lookUp(const Tensor &x, function_ref<float(int64_t)> getEntry,
              Emitter &e);

/// Samples a function of int16 values. `Real` is the type that LiteRT computes
/// the table in.
template <typename Real>
SmallVector<int16_t> makeWideTable(Real inputScale, int64_t inputZero,
                                   Real outputScale, int64_t outputZero,
                                   function_ref<Real(Real)> function);
/// Interpolates between the 513 entries of such a table.
Scalar lookUpWide(const Tensor &table, const Scalar &x, Emitter &e);

void addQuantizedConversionLowerings(Lowerings &lowerings);
void addQuantizedElementwiseLowerings(Lowerings &lowerings);
void addQuantizedReductionLowerings(Lowerings &lowerings);
void addQuantizedTableLowerings(Lowerings &lowerings);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_QUANTIZED_QUANTIZATION_H
