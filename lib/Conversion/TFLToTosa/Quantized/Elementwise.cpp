//===- Elementwise.cpp - Lowers quantised arithmetic and activations ------===//

#include "Quantization.h"
#include "ScaledBytes.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Tensor scaleBy(const Tensor &x, double factor, Emitter &e) {
  return rescaleSums(x, factor, Rounding::Twice, e);
}

static Tensor getCentred(Operation *op, unsigned operand, Emitter &e) {
  return centre(op->getOperand(operand), e.getI32Type(), e);
}

/// Brings both operands to the scale `common / 2^shift`.
static Tensors align(Operation *op, double common, int shift, Emitter &e) {
  Tensors operands;
  for (unsigned i : {0, 1}) {
    Tensor x = getCentred(op, i, e);
    x = e.mul(x, e.like(x, 1 << shift));
    operands.push_back(
        scaleBy(x, Quantization(op->getOperand(i)).scale / common, e));
  }
  return operands;
}

static double getCommonScale(Operation *op) {
  return 2.0 * std::max(Quantization(op->getOperand(0)).scale,
                        Quantization(op->getOperand(1)).scale);
}

/// The exponent of an int16 tensor's scale, if that is close to a power of two.
static std::optional<int> getScaleExponent(Value tensor) {
  Quantization parameters(tensor);
  float exponent = std::log2(parameters.scale);
  if (parameters.width != 16 ||
      std::abs(exponent - std::round(exponent)) >= 1e-3)
    return std::nullopt;
  return static_cast<int>(std::round(exponent));
}

/// Old LSTM models add int16 tensors by shifting them.
static std::optional<Tensors> alignByShifts(Operation *op, Emitter &e) {
  auto asked = op->getAttrOfType<BoolAttr>("pot_scale_int16");
  std::optional<int> target = getScaleExponent(op->getResult(0));
  auto isFiner = [&](Value operand) {
    return getScaleExponent(operand).value_or(INT_MAX) <= *target;
  };
  if (!asked || !asked.getValue() || !target ||
      !llvm::all_of(op->getOperands(), isFiner))
    return std::nullopt;
  Tensors operands;
  for (unsigned i : {0, 1}) {
    int shift = std::min(*target - *getScaleExponent(op->getOperand(i)), 30);
    operands.push_back(
        e.map(getCentred(op, i, e), e.getI32Type(),
              [&](Scalars v) { return divideByPowerOfTwo(v[0], shift); }));
  }
  return operands;
}

template <typename TosaOp>
static Tensor lowerSum(Operation *op, Emitter &e) {
  Value result = op->getResult(0);
  if (std::optional<Tensors> x = alignByShifts(op, e))
    return storeAs(e.binary<TosaOp>((*x)[0], (*x)[1]), result, e);
  Quantization target(result);
  int shift = target.width == 8 ? 20 : 15;
  double common = getCommonScale(op);
  double factor = std::ldexp(common, -shift) / target.scale;

  int sign = std::is_same_v<TosaOp, tosa::SubOp> ? -1 : 1;
  double lhs = Quantization(op->getOperand(0)).scale;
  double rhs = Quantization(op->getOperand(1)).scale;
  Multiplier first(lhs / common), second(rhs / common), last(factor);
  auto reference = [&](int64_t a, int64_t b) {
    return last.apply(first.apply(a * (1 << shift)) +
                      sign * second.apply(b * (1 << shift)));
  };
  if (std::optional<Tensor> quick = scaleBytes(
          op, {lhs / target.scale, sign * rhs / target.scale}, reference, e))
    return storeAs(*quick, result, e);
  Tensors x = align(op, common, shift, e);
  return storeAs(scaleBy(e.binary<TosaOp>(x[0], x[1]), factor, e), result, e);
}

static Tensor lowerSquaredDifference(SquaredDifferenceOp op, Emitter &e) {
  constexpr int shift = 7;
  double common = getCommonScale(op);
  Tensors x = align(op, common, shift, e);
  Tensor difference = e.sub(x[0], x[1]);
  double factor =
      std::ldexp(common * common, -2 * shift) / Quantization(op).scale;
  return storeAs(scaleBy(e.mul(difference, difference), factor, e), op, e);
}

static double getProductFactor(Operation *op) {
  return Quantization(op->getOperand(0)).exactScale *
         Quantization(op->getOperand(1)).scale /
         Quantization(op->getResult(0)).scale;
}

static Tensor lowerMul(MulOp op, Emitter &e) {
  Tensor lhs = getCentred(op, 0, e);
  return storeAs(
      scaleBy(e.mul(lhs, getCentred(op, 1, e)), getProductFactor(op), e), op,
      e);
}

static Tensor lowerDiv(DivOp op, Emitter &e) {
  Tensors x{getCentred(op, 0, e), getCentred(op, 1, e)};
  e.requireEach(
      x[1], [](Scalar divisor) { return isNot(isEqual(divisor, 0)); },
      "division by zero");
  Multiplier factor(
      Quantization(op.getLhs()).scale /
      (Quantization(op.getRhs()).exactScale * Quantization(op).scale));
  return storeAs(
      e.map(x, e.getI32Type(),
            [&](Scalars v) {
              FixedPoint fixed(32);
              Scalar dividend =
                  select(v[1] < 0, -v[0], v[0]).to(e.getI64Type());
              auto inverse = fixed.reciprocal(
                  max(max(v[1], -v[1]), 1).to(e.getI64Type()), 31);
              Scalar room =
                  fixed.countLeadingZeros(max(dividend, -1 - dividend)) - 1;
              Scalar quotient = fixed.multiply(
                  fixed.multiply(dividend << room, inverse.fraction),
                  factor.mantissa);
              Scalar shift =
                  clamp(room - inverse.exponent - factor.exponent, 0, 62);
              return divideByPowerOfTwo(quotient, shift).to(e.getI32Type());
            }),
      op, e);
}

static auto comparison(Scalar (*compare)(const Operand &, const Operand &)) {
  return [compare](Operation *op, Emitter &e) {
    auto body = [&](Scalars v) { return compare(v[0], v[1]); };
    // LiteRT orders int16 tensors by their stored values.
    if (Quantization(op->getOperand(0)).width == 16 &&
        !isa<EqualOp, NotEqualOp>(op))
      return e.map({e[op->getOperand(0)], e[op->getOperand(1)]}, e.getI1Type(),
                   body);
    // It compares the others in units of 1/256, where int32 can hold them.
    double unit = std::max(getCommonScale(op) / 128, 1.0);
    return e.map(align(op, unit, 8, e), e.getI1Type(), body);
  };
}

static auto clamping(StringRef activation) {
  return [activation](Operation *op, Emitter &e) {
    Quantization target(op->getResult(0));
    return e.map(requantize(op, e), target.storageType,
                 [&](Scalars v) { return target.store(v[0], activation); });
  };
}

static Tensor lowerAbs(AbsOp op, Emitter &e) {
  return storeAs(
      scaleBy(e.unary<tosa::AbsOp>(getCentred(op, 0, e)), getFactor(op), e), op,
      e);
}

static Tensor lowerLeakyRelu(LeakyReluOp op, Emitter &e) {
  Multiplier positive(getFactor(op));
  Multiplier negative(Quantization(op.getInput()).exactScale *
                      op.getAlpha().convertToFloat() / Quantization(op).scale);
  Tensor x = getCentred(op, 0, e);
  auto choose = [&](int64_t Multiplier::*part) {
    auto bySign = [&](Scalars v) {
      return select(v[0] < 0, v[0].like(negative.*part), positive.*part);
    };
    return e.map(x, e.getI32Type(), bySign).value;
  };
  Value mantissas = choose(&Multiplier::mantissa);
  Value scaled = buildRescale(e, layer::Rescaling::Any, x.value, mantissas,
                              choose(&Multiplier::exponent));
  return storeAs(e.withShape(scaled, x.shape), op, e);
}

static Tensor lowerPRelu(PReluOp op, Emitter &e) {
  Tensor x = getCentred(op, 0, e);
  Tensor negative =
      scaleBy(e.mul(x, getCentred(op, 1, e)), getProductFactor(op), e);
  Tensor positive = scaleBy(x, getFactor(op), e);
  return storeAs(e.where(e.binary<tosa::GreaterEqualOp>(x, e.like(x, 0)),
                         positive, negative),
                 op, e);
}

static Tensor lowerHardSwish(HardSwishOp op, Emitter &e) {
  Quantization source(op.getInput());
  Quantization target(op);
  float fineScale = source.scale / 128;
  Multiplier toOutput(fineScale / target.scale);
  Multiplier toGate(fineScale / (3.0F / 32768));
  return e.map(e[op.getInput()], target.storageType, [&](Scalars v) {
    // It computes in 16 bits, which int32 has room for.
    FixedPoint fixed(16);
    auto scale = [&](Scalar x, const Multiplier &by) {
      return fixed.multiply(
          x, std::min<int64_t>((by.mantissa + (1 << 15)) >> 16, INT16_MAX));
    };
    Scalar x = source.centre(v[0]) * 128;
    Scalar gate = scale(
        fixed.shiftLeft(x, std::clamp<int64_t>(toGate.exponent - 1, 0, 15)),
        toGate);
    gate = toGate.exponent > 0 ? fixed.shiftLeft(gate, 1)
                               : divideByPowerOfTwo(gate, -toGate.exponent);
    Scalar product = ((gate + (1 << 15)) >> 1) * scale(x, toOutput) / (1 << 15);
    return target.store(toOutput.exponent > 0
                            ? product << toOutput.exponent
                            : divideByPowerOfTwo(product, -toOutput.exponent));
  });
}

void tflower::addQuantizedElementwiseLowerings(Lowerings &lowerings) {
  lowerings.addQuantized<AddOp>(lowerSum<tosa::AddOp>);
  lowerings.addQuantized<SubOp>(lowerSum<tosa::SubOp>);
  lowerings.addQuantized<SquaredDifferenceOp>(lowerSquaredDifference);
  lowerings.addQuantized<MulOp>(lowerMul);
  lowerings.addQuantized<DivOp>(lowerDiv);

  lowerings.addQuantized<EqualOp>(comparison(isEqual));
  lowerings.addQuantized<NotEqualOp>(comparison(
      [](const Operand &a, const Operand &b) { return isNot(isEqual(a, b)); }));
  lowerings.addQuantized<GreaterOp>(comparison(operator>));
  lowerings.addQuantized<GreaterEqualOp>(comparison(operator>=));
  lowerings.addQuantized<LessOp>(comparison(operator<));
  lowerings.addQuantized<LessEqualOp>(comparison(operator<=));

  lowerings.addQuantized<ReluOp>(clamping("RELU"));
  lowerings.addQuantized<Relu6Op>(clamping("RELU6"));
  lowerings.addQuantized<Relu1Op>(clamping("RELU_N1_TO_1"));
  lowerings.addQuantized<Relu0To1Op>(clamping("RELU_0_TO_1"));
  lowerings.addQuantized<AbsOp>(lowerAbs);
  lowerings.addQuantized<LeakyReluOp>(lowerLeakyRelu);
  lowerings.addQuantized<PReluOp>(lowerPRelu);
  lowerings.addQuantized<HardSwishOp>(lowerHardSwish);
}
