//===- ElementwiseTables.cpp - Lowers functions that LiteRT looks up ------===//

#include "Quantization.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

template <typename Real>
SmallVector<int16_t>
tflower::makeWideTable(Real inputScale, int64_t inputZero, Real outputScale,
                       int64_t outputZero, function_ref<Real(Real)> function) {
  constexpr int steps = 512;
  Real first = inputScale * static_cast<Real>(INT16_MIN - inputZero);
  Real last = inputScale * static_cast<Real>(INT16_MAX - inputZero);
  Real step = (last - first) / steps;
  Real gain = 65536 / (outputScale * static_cast<Real>(INT16_MAX - outputZero) -
                       outputScale * static_cast<Real>(INT16_MIN - outputZero));
  auto narrow = [](Real value) {
    return static_cast<int16_t>(
        std::min<Real>(INT16_MAX, std::max<Real>(INT16_MIN, value)));
  };
  SmallVector<int16_t> table;
  for (int i = 0; i < steps; ++i) {
    // Each sample gives way by half the error that interpolating would have.
    Real start = first + static_cast<Real>(i) * step;
    Real sample = std::round(function(start) * gain);
    Real interpolated = std::round(
        (function(first + static_cast<Real>(i + 1) * step) * gain + sample) /
        2);
    Real error = interpolated - std::round(function(start + step / 2) * gain);
    table.push_back(narrow(sample - std::round(error / 2)));
  }
  table.push_back(narrow(std::round(function(last) * gain)));
  return table;
}

template SmallVector<int16_t>
tflower::makeWideTable(double, int64_t, double, int64_t,
                       function_ref<double(double)>);

Scalar tflower::lookUpWide(const Tensor &table, const Scalar &x, Emitter &e) {
  Scalar index = ((x >> 7) + 256).toIndex();
  Scalar base = e.extract(table, index).to(x.getType());
  Scalar slope =
      (e.extract(table, index + 1).to(x.getType()) - base).to(e.getI16Type());
  return base + ((slope.to(x.getType()) * (x & 127) + 64) >> 7);
}

Tensor tflower::lookUp(const Tensor &x, function_ref<float(int64_t)> getEntry,
                       Emitter &e) {
  if (!x.fitsTosa())
    return x;
  SmallVector<int8_t> table;
  for (int64_t stored = INT8_MIN; stored <= INT8_MAX; ++stored)
    table.push_back(static_cast<int8_t>(
        std::min(127.0F, std::max(-128.0F, getEntry(stored)))));
  return e.tosa<tosa::TableOp>(x.shape, e.getI8Type(), x.value,
                               e.table<int8_t>(table, e.getI8Type()).value);
}

static Tensor tabulate(Operation *op, function_ref<float(float)> function,
                       Emitter &e) {
  Quantization source(op->getOperand(0));
  Quantization target(op->getResult(0));
  Tensor x = e[op->getOperand(0)];
  if (source.width == 16) {
    Tensor table = e.table<int16_t>(
        makeWideTable(source.scale, source.zeroPoint, target.scale,
                      target.zeroPoint, function),
        e.getI16Type());
    return e.map(x, e.getI16Type(), [&](Scalars v) {
      return lookUpWide(table, v[0].to(e.getI32Type()), e).to(e.getI16Type());
    });
  }
  return lookUp(
      x,
      [&](int64_t stored) {
        float real = function(source.scale *
                              static_cast<float>(stored - source.zeroPoint));
        return std::round(real * (1 / target.scale)) +
               static_cast<float>(target.zeroPoint);
      },
      e);
}

static auto tabulated(float (*function)(float)) {
  return [function](Operation *op, Emitter &e) {
    return tabulate(op, function, e);
  };
}

static float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// int16 logistic and tanh interpolate in one table of the sigmoid.
static Tensor lowerSigmoidCurve(Operation *op, Emitter &e) {
  bool isTanh = isa<TanhOp>(op);
  Quantization source(op->getOperand(0));
  if (source.width == 8)
    return tabulate(
        op, [&](float x) { return isTanh ? std::tanh(x) : sigmoid(x); }, e);

  // The table has 24 entries to each unit, and the input 512 steps between two.
  double factor = source.scale * 4096.0 * 3;
  float exponent = std::log2(source.scale) + 12;
  if (float whole = std::round(exponent);
      std::abs(exponent - whole) < 1e-3 &&
      (whole == 0 || (isTanh && whole == 1)))
    factor = std::ldexp(3, static_cast<int>(whole));
  int shift = 0;
  for (; factor <= 32767.0 / 2 && shift <= 30; ++shift)
    factor *= 2;
  SmallVector<int32_t> samples;
  auto sample = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
  for (int i = 0; i < 255; ++i) {
    double error = (sample(i) + sample(i + 1)) / 2 - sample(i + 0.5);
    samples.push_back(static_cast<int32_t>(std::lround(sample(i) - error / 2)));
  }
  samples.push_back(UINT16_MAX);
  Tensor table = e.table<int32_t>(samples, e.getI32Type());

  return e.map(e[op->getOperand(0)], e.getI16Type(), [&](Scalars v) {
    Scalar x = v[0].to(e.getI32Type()) *
               static_cast<int64_t>(std::min(factor, 65535.0));
    x = (x + (1 << shift >> 1)) >> shift;
    int bits = isTanh ? 8 : 9;
    Scalar magnitude = max(x, -x);
    Scalar index = min(magnitude >> bits, 254).toIndex();
    Scalar low = e.extract(table, index);
    Scalar y = (low << bits) + (magnitude & ((1 << bits) - 1)) *
                                   (e.extract(table, index + 1) - low);
    y = select((magnitude >> bits) >= 255, isTanh ? 0xFFFF << 8 : 0x7FFF << 10,
               y);
    if (isTanh)
      y = (select(x < 0, (1 << 23) - 1 - y, y - (1 << 23)) + (1 << 7)) >> 8;
    else
      y = (select(x < 0, (1 << 25) - 1 - y, y) + (1 << 9)) >> 10;
    return y.to(e.getI16Type());
  });
}

static Tensor lowerLog(LogOp op, Emitter &e) {
  Quantization target(op);
  float lowest =
      static_cast<float>(target.getMin() - target.zeroPoint) * target.scale;
  return tabulate(op, [&](float x) { return x > 0 ? std::log(x) : lowest; }, e);
}

static Tensor lowerGelu(GeluOp op, Emitter &e) {
  return tabulate(
      op,
      [&](float x) {
        if (!op.getApproximate())
          return 0.5F * x * std::erfc(x * -llvm::numbers::inv_sqrt2f);
        auto gain = static_cast<float>(std::sqrt(2 * llvm::numbers::inv_pi));
        return 0.5F * x * (1 + std::tanh(gain * (x + 0.044715F * x * x * x)));
      },
      e);
}

static void requireNoNegatives(Value input, Emitter &e) {
  Quantization source(input);
  if (source.zeroPoint > source.getMin())
    e.requireEach(
        e[input], [&](Scalar x) { return x >= source.zeroPoint; },
        "a negative value has no quantised root");
}

static Tensor lowerSqrt(SqrtOp op, Emitter &e) {
  requireNoNegatives(op.getInput(), e);
  Quantization source(op.getInput());
  Quantization target(op);
  return e.map(e[op.getInput()], target.storageType, [&](Scalars v) {
    Scalar root = (max(source.centre(v[0]), 0).toFloat() * source.scale)
                      .apply<math::SqrtOp>();
    return target.store(min(root / target.scale, 0x1p20).to(e.getI32Type()));
  });
}

static Tensor lowerRsqrt(RsqrtOp op, Emitter &e) {
  requireNoNegatives(op.getInput(), e);
  Quantization source(op.getInput());
  Quantization target(op);
  if (source.width == 16)
    return tabulate(
        op,
        [&](float x) {
          return x > 0 ? 1 / std::sqrt(x) : INT16_MAX * target.scale;
        },
        e);

  constexpr int extraBits = 20;
  Multiplier factor(1.0 / (std::sqrt(source.scale) * target.scale));
  Tensor table = e.generate({256}, e.getI8Type(), [&](Scalars i) {
    Scalar x = i[0].to(e.getI64Type()) + (INT8_MIN - source.zeroPoint);
    auto root = FixedPoint(32).inverseSquareRoot(x);
    Scalar y = rescale(x.like(1), root.fraction, root.exponent + extraBits);
    y = rescale(y, factor.mantissa, factor.exponent - extraBits);
    return select(x <= 0, INT8_MAX, target.store(y));
  });
  Tensor x = e[op.getInput()];
  return e.tosa<tosa::TableOp>(x.shape, e.getI8Type(), x.value, table.value);
}

void tflower::addQuantizedTableLowerings(Lowerings &lowerings) {
  lowerings.addQuantized<LogisticOp, TanhOp>(lowerSigmoidCurve);
  lowerings.addQuantized<ExpOp>(tabulated([](float x) { return std::exp(x); }));
  lowerings.addQuantized<EluOp>(
      tabulated([](float x) { return x < 0 ? std::expm1(x) : x; }));
  lowerings.addQuantized<LogOp>(lowerLog);
  lowerings.addQuantized<GeluOp>(lowerGelu);
  lowerings.addQuantized<SqrtOp>(lowerSqrt);
  lowerings.addQuantized<RsqrtOp>(lowerRsqrt);
}
