//===- FixedPoint.cpp - The integer arithmetic of quantised ops -----------===//

#include "tflower/Builders/FixedPoint.h"
#include "tflower/Builders/Requantization.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;

Multiplier::Multiplier(double real) {
  constexpr int maxExponent = 30;
  int power = 0;
  mantissa = std::llround(std::frexp(std::min(real, 0x1p40), &power) * 0x1p31);
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++power;
  }
  if (power < -31)
    mantissa = power = 0;
  exponent = std::min(power, maxExponent);
}

int64_t Multiplier::apply(int64_t x) const {
  x *= int64_t{1} << std::max<int64_t>(exponent, 0);
  int64_t high = (x * mantissa + (int64_t{1} << 30)) >> 31;
  return exponent >= 0 ? high
                       : (((high - (high < 0)) >> (-exponent - 1)) + 1) >> 1;
}

Scalar tflower::divideByPowerOfTwo(const Scalar &x, const Operand &shift) {
  // The remainder decides, since adding a half first could overflow.
  Scalar mask = (x.like(1) << shift) - 1;
  Scalar half =
      (mask >> 1) -
      (x >> (getElementTypeOrSelf(x.getType()).getIntOrFloatBitWidth() -
             int64_t{1}));
  Scalar roundsUp = (x & mask) > half;
  return (x >> shift) + roundsUp.to(getElementTypeOrSelf(x.getType()));
}

Scalar tflower::multiplyHigh(const Scalar &x, const Operand &mantissa,
                             int64_t shift) {
  Type wide = x.getBuilder().getI64Type();
  Scalar factor = x.like(mantissa).to(wide);
  Scalar product = x.to(wide) * factor + (int64_t{1} << 30);
  return (product >> shift).to(getElementTypeOrSelf(x.getType()));
}

Scalar tflower::rescale(const Scalar &x, const Operand &mantissa,
                        const Operand &exponent) {
  Scalar power = x.like(exponent);
  return rescaleAs(layer::Rescaling::Any, x, x.like(mantissa), power);
}

Scalar tflower::rescale(const Scalar &x, const Multiplier &multiplier) {
  return rescale(x, multiplier.mantissa, multiplier.exponent);
}

Scalar tflower::saturate(const Scalar &x, unsigned width) {
  return clamp(x, llvm::minIntN(width), llvm::maxIntN(width));
}

int64_t FixedPoint::get(double real, int integerBits) const {
  // A narrower constant is the 32-bit one, rounded again.
  double bits = std::round(std::ldexp(real, 31 - integerBits));
  return std::llround(std::ldexp(bits, static_cast<int>(width) - 32));
}

Scalar FixedPoint::multiply(const Scalar &a, const Operand &b) const {
  int64_t shift = width - 1;
  return min((a * b + (int64_t{1} << (shift - 1))) >> shift, getOne());
}

Scalar FixedPoint::shiftLeft(const Scalar &x, const Operand &shift) const {
  return saturate(x << shift, width);
}

Scalar FixedPoint::countLeadingZeros(const Scalar &x) const {
  // SPIR-V counts only in 32 bits.
  Scalar low = x.to(x.getBuilder().getI32Type());
  return low.apply<math::CountLeadingZerosOp>().to(x.getType()) +
         (int64_t{width} - 32);
}

Scalar FixedPoint::exp(const Scalar &x, int integerBits) const {
  // A polynomial around -1/8 covers [-1/4, 0), and each further bit of x
  // contributes a constant factor.
  int64_t quarter = get(0.25, integerBits);
  Scalar part = (x & (quarter - 1)) - quarter;
  Scalar t = shiftLeft(part, integerBits) + get(0.125);
  Scalar square = multiply(t, t);
  Scalar higher = divideByPowerOfTwo(multiply(square, square), 2);
  higher = multiply(higher + multiply(square, t), get(1.0 / 3));
  Scalar series = t + divideByPowerOfTwo(higher + square, 1);
  int64_t centre = get(std::exp(-0.125));
  Scalar result = saturate(multiply(series, centre) + centre, width);

  Scalar rest = part - x;
  for (int power = -2; power < std::min(integerBits, 5); ++power) {
    double step = std::ldexp(1, power);
    Scalar isUnset = isEqual(rest & get(step, integerBits), 0);
    result = select(isUnset, result, multiply(result, get(std::exp(-step))));
  }
  if (integerBits > 5)
    result = select(x < get(-32, integerBits), 0, result);
  return select(isEqual(x, 0), getOne(), result);
}

/// `(a + b) / 2`, with ties away from zero.
static Scalar average(const Scalar &a, int64_t b) {
  return divideByPowerOfTwo(a + b, 1);
}

Scalar FixedPoint::divideTwoByOnePlus(const Scalar &x) const {
  // Three steps of Newton's method.
  Scalar half = average(x, getOne());
  Scalar guess = multiply(half, get(-32.0 / 17, 2)) + get(48.0 / 17, 2);
  for (int step = 0; step < 3; ++step)
    guess = guess +
            shiftLeft(multiply(guess, get(1, 2) - multiply(half, guess)), 2);
  return guess;
}

Scalar FixedPoint::logistic(const Scalar &x, int integerBits) const {
  Scalar above = shiftLeft(divideTwoByOnePlus(exp(min(x, -x), integerBits)), 1);
  return select(isEqual(x, 0), get(0.5),
                select(x > 0, above, getOne() - above));
}

Scalar FixedPoint::tanh(const Scalar &x, int integerBits) const {
  Scalar magnitude = shiftLeft(
      divideTwoByOnePlus(exp(min(x, -x), integerBits + 1)) - get(1, 2), 2);
  return select(isEqual(x, 0), 0, select(x < 0, -magnitude, magnitude));
}

FixedPoint::Scaled FixedPoint::reciprocal(const Scalar &x,
                                          int integerBits) const {
  Scalar zeros = countLeadingZeros(x);
  Scalar excess = (x << zeros) - (getOne() + 1);
  return {shiftLeft(divideTwoByOnePlus(excess), 1), zeros - integerBits};
}

Scalar FixedPoint::log(const Scalar &x, int integerBits, int resultBits) const {
  // x is a power of the square root of 2, times a ratio near 2^(-1/4), whose
  // logarithm a rational function gives.
  int bits = resultBits + 1;
  int64_t root = get(llvm::numbers::inv_sqrt2);
  Scalar zeros = countLeadingZeros(x);
  Scalar room = countLeadingZeros(multiply(x, root)) - 1;
  Scalar ratio = shiftLeft(multiply(shiftLeft(x, zeros - 1), root), 1);
  ratio = min(ratio, shiftLeft(x, room));
  Scalar power = shiftLeft(integerBits - zeros, 31 - bits) + get(0.25, bits);
  power =
      max(power, shiftLeft(integerBits - room, 31 - bits) - get(0.25, bits));

  double fourthRoot = std::pow(2, 0.25);
  int64_t centre = get(1 / fourthRoot);
  Scalar mean = average(ratio, centre);
  Scalar offset = (ratio - centre) * 2;
  Scalar square = multiply(offset, offset);
  Scalar numerator = multiply(offset, ratio);
  numerator = numerator +
              multiply(multiply(offset, square), get(11.0 / 240 * fourthRoot));
  Scalar excess = multiply(mean, multiply(square, get(fourthRoot / 20)) +
                                     offset + get(2 / fourthRoot - fourthRoot));
  excess = excess + multiply(offset, get(fourthRoot / 4));
  Scalar quotient = multiply(divideByPowerOfTwo(numerator, bits),
                             shiftLeft(divideTwoByOnePlus(excess), 1));
  return shiftLeft(multiply(power, get(llvm::numbers::ln2)) + quotient, 1);
}

FixedPoint::Scaled FixedPoint::inverseSquareRoot(const Scalar &x) const {
  // Shifting by pairs of bits brings x into [2^27, 2^29).
  Scalar pairs = ((countLeadingZeros(max(x, 1)) - 1) >> 1) - 1;
  Scalar normal = select(pairs < 0, x >> 2, x << max(pairs, 0) * 2);
  Scalar half = divideByPowerOfTwo(normal >> 1, 1);
  Scalar guess = x.like(get(1, 3));
  for (int step = 0; step < 5; ++step) {
    Scalar cube = shiftLeft(multiply(multiply(guess, guess), guess), 6);
    Scalar next = multiply(guess, get(1.5, 3));
    guess = shiftLeft(next - multiply(half, cube), 3);
  }
  Scalar fraction = multiply(guess, get(llvm::numbers::inv_sqrt2))
                    << max(pairs - 11, 0);
  return {select(x <= 1, getOne(), fraction),
          select(x <= 1, 0, min(pairs - 11, 0))};
}
