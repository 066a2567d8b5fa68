//===- FixedPoint.h - The integer arithmetic of quantised ops ---*- C++ -*-===//
//
// LiteRT's reference kernels define each quantised op by how it rounds. These
// builders round in the same way, so that the results have the same bits.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_BUILDERS_FIXEDPOINT_H
#define TFLOWER_BUILDERS_FIXEDPOINT_H

#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

/// The real number `mantissa * 2^(exponent - 31)`.
struct Multiplier {
  explicit Multiplier(double real);
  Multiplier(int64_t mantissa, int64_t exponent)
      : mantissa(mantissa), exponent(exponent) {}

  /// What `rescale` gives, where nothing overflows.
  int64_t apply(int64_t x) const;

  int64_t mantissa = 0;
  int64_t exponent = 0;
};

/// `(x * mantissa + 2^30) >> shift`, of which the product has 64 bits.
Scalar multiplyHigh(const Scalar &x, const Operand &mantissa, int64_t shift);

/// Scales an int32 by a multiplier, and rounds twice: the product to 31 bits
/// fewer with ties up, and that by the exponent with ties away from zero.
Scalar rescale(const Scalar &x, const Operand &mantissa,
               const Operand &exponent);
Scalar rescale(const Scalar &x, const Multiplier &multiplier);

/// `x / 2^shift`, with ties away from zero.
Scalar divideByPowerOfTwo(const Scalar &x, const Operand &shift);

/// Clamps to the range of a signed integer of `width` bits.
Scalar saturate(const Scalar &x, unsigned width);

/// Functions on fractions of `width` bits, held in integers twice as wide. A
/// format is given by its number of integer bits; results have none unless
/// noted.
class FixedPoint {
public:
  explicit FixedPoint(unsigned width) : width(width) {}

  /// The product has the integer bits of both operands.
  Scalar multiply(const Scalar &a, const Operand &b) const;
  Scalar shiftLeft(const Scalar &x, const Operand &shift) const;
  /// For `x <= 0`.
  Scalar exp(const Scalar &x, int integerBits) const;
  Scalar logistic(const Scalar &x, int integerBits) const;
  Scalar tanh(const Scalar &x, int integerBits) const;
  /// For `x >= 1`. The result has `resultBits` integer bits.
  Scalar log(const Scalar &x, int integerBits, int resultBits) const;

  /// A fraction, and the power of two that it is to be multiplied by.
  struct Scaled {
    Scalar fraction, exponent;
  };
  /// For `x > 0`.
  Scaled reciprocal(const Scalar &x, int integerBits) const;
  /// For a whole number.
  Scaled inverseSquareRoot(const Scalar &x) const;

  /// For `0 <= x < 2^32`.
  Scalar countLeadingZeros(const Scalar &x) const;

private:
  int64_t getOne() const { return llvm::maxIntN(width); }
  /// A real number in the format with `integerBits`.
  int64_t get(double real, int integerBits = 0) const;
  /// `2 / (1 + x)`, with two integer bits.
  Scalar divideTwoByOnePlus(const Scalar &x) const;

  unsigned width;
};

} // namespace mlir::tflower

#endif // TFLOWER_BUILDERS_FIXEDPOINT_H
