//===- Functions.cpp - Functions that are right on all floats -------------===//

#include "tflower/Builders/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;

using llvm::numbers::pi;

static Scalar getBits(const Scalar &x) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  return {b, b.createOrFold<arith::BitcastOp>(b.getI32Type(), x.toFloat())};
}

/// The same angle within [-pi, pi]. With x = m * 2^e, the turns past a whole
/// number are m times the 64 bits of 1 / (2 pi) from bit e on, modulo 2^64.
static Scalar reduceAngle(const Scalar &angle) {
  constexpr std::array<int64_t, 4> digits{
      0, 0x28BE60DB9391054A, 0x7F09D5F47D4D3770, 0x36D8A5664F10E410};
  ImplicitLocOpBuilder &b = angle.getBuilder();
  Scalar x = angle.toFloat();
  Scalar bits = getBits(x).to(b.getI64Type());
  Scalar mantissa = (bits & 0x7FFFFF) | 0x800000;
  Scalar position = max(((bits >> 23) & 0xFF) - (150 - 64), 0);

  auto getDigit = [&](int64_t ahead) {
    Scalar later = select(position < 128, bits.like(digits[ahead + 1]),
                          digits[std::min<int64_t>(ahead + 2, 3)]);
    return select(position < 64, digits[ahead], later);
  };
  Scalar shift = position & 63;
  Scalar window = getDigit(0) << shift;
  window = window | getDigit(1).apply<arith::ShRUIOp>(1).apply<arith::ShRUIOp>(
                        63 - shift);
  Scalar turns = ((mantissa * window) >> 32).to(b.getI32Type()).toFloat();
  Scalar reduced = turns * (2 * pi / 0x1p32);
  // `x - x` passes infinity on as NaN.
  reduced = select(x < 0, -reduced, reduced) + (x - x);
  return select(x.apply<math::AbsFOp>() < pi, x, reduced).to(angle.getType());
}

Scalar tflower::buildSine(const Scalar &x) {
  return reduceAngle(x).apply<math::SinOp>();
}

Scalar tflower::buildCosine(const Scalar &x) {
  return reduceAngle(x).apply<math::CosOp>();
}

Scalar tflower::buildPower(const Scalar &base, const Scalar &exponent) {
  auto isWhole = [](const Scalar &x) {
    return isEqual(x, x.apply<math::FloorOp>());
  };
  Scalar magnitude = base.apply<math::AbsFOp>();
  Scalar power = magnitude.apply<math::PowFOp>(exponent);
  power = select(isEqual(magnitude, 1) | isEqual(exponent, 0), 1, power);
  Scalar signedPower = select(isWhole(exponent * 0.5), power, -power);
  return select(base < 0, select(isWhole(exponent), signedPower, NAN), power);
}

Scalar tflower::buildAngle(const Scalar &y, const Scalar &x) {
  // On the x axis, the signs of the zeros decide.
  Scalar onAxis =
      select(getBits(x) < 0, y.like(pi), 0).apply<math::CopySignOp>(y);
  // Two infinities make a diagonal.
  Scalar isCorner = isEqual(y.apply<math::AbsFOp>(), HUGE_VAL);
  isCorner = isCorner & isEqual(x.apply<math::AbsFOp>(), HUGE_VAL);
  Scalar height = select(isCorner, clamp(y, -1, 1), y);
  Scalar angle =
      height.apply<math::Atan2Op>(select(isCorner, clamp(x, -1, 1), x));
  return select(isEqual(y, 0) & isEqual(x, x), onAxis, angle);
}
