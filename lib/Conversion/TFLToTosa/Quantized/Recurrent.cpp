//===- Recurrent.cpp - Lowers the fully quantised LSTM --------------------===//

#include "../Recurrence.h"
#include "Quantization.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// The integer bits of a gate's value before its activation.
constexpr int gateBits = 3;

namespace {
class IntegerLstm : public Recurrence {
public:
  IntegerLstm(Operation *op, const Direction &direction, Emitter &e)
      : Recurrence(op, direction, e), output(direction.hidden),
        hidden(getIntermediate("effective_hidden_scale")),
        cellExponent(static_cast<int>(
            std::round(std::log2(Quantization(direction.cell).scale)))) {
    if (direction.projection)
      prepareProjection();
  }

  Tensor project(const Tensor &input, const Tensor &) override {
    Quantization source(direction.input);
    Tensor weights =
        join(&Gate::weights, e.getShape(direction.gates.front().weights)[1]);
    Tensor sums = multiplyRows({input, source.zeroPoint}, weights,
                               getEarlyBias(e.getI32Type()), e);
    return addSaturating(e.like(sums, 0),
                         toGateScales(sums, &Gate::weights, source.scale));
  }
  Tensors step(const Tensor &projected, const Tensors &state) override;

private:
  Quantization getIntermediate(const Twine &name) {
    return Quantization(
        op->getAttrOfType<TypeAttr>((name + "_intermediate").str()).getValue());
  }
  float getGateScale(size_t index) {
    if (!direction.gates[index].gain)
      return std::ldexp(1.0F, gateBits - 15);
    return getIntermediate("input_to_" +
                           lstmGateNames[index + 4 - direction.gates.size()])
        .scale;
  }
  Tensor addSaturating(const Tensor &a, const Tensor &b) {
    return e.clamp(e.add(a, b), INT16_MIN, INT16_MAX);
  }
  Tensor toGateScales(const Tensor &sums, Value Gate::*matrix,
                      float inputScale);
  void prepareProjection();
  Tensor getPeephole(const Gate &gate, const Extent &batch);
  Tensor getGate(const Tensor &sums, size_t index, const Tensor &cell);
  Tensor normalize(const Tensor &x, const Gate &gate);

  Quantization output, hidden;
  int cellExponent;
  FixedPoint fixed{16};
  Tensor projection, projectionBias;
};
} // namespace

/// The values that are projected have the hidden zero point negated. It goes
/// into the bias, since int8 cannot hold 128.
void IntegerLstm::prepareProjection() {
  Type i32 = e.getI32Type();
  const Extent &outputs = direction.hiddenSize;
  projection =
      e.reshape(e[direction.projection], {outputs, direction.cellSize});
  Tensor sums =
      e.reshape(sumAlong(e.convert(projection, i32), 1, e), {outputs});
  sums = e.mul(sums, e.like(sums, static_cast<double>(hidden.zeroPoint)));
  projectionBias =
      e.add(sums, getBias(direction.projectionBias, outputs, i32, e));
}

/// LiteRT takes the cells in rows that are as long as the output. A narrower
/// projection thus leaves the last cells of those that step together without a
/// peephole.
Tensor IntegerLstm::getPeephole(const Gate &gate, const Extent &batch) {
  Tensor weights = e.convert(getVector(gate.peephole), e.getI32Type());
  Extent length = min(max(direction.hiddenSize, 1), direction.cellSize);
  if (length == direction.cellSize)
    return weights;
  bool stepsTogether = e.getPlan<RecurrentPlan>(op->getResult(0)).isTimeMajor;
  Extent rows = stepsTogether ? batch : 1;
  Scalar cells = e.getIndex(direction.cellSize);
  Scalar period = e.getIndex(length);
  Scalar end = e.getIndex(rows * length);
  return e.generate({rows, direction.cellSize}, e.getI32Type(), [&](Scalars i) {
    Scalar position = i[0] * cells + i[1];
    return select(position < end, e.extract(weights, position % period), 0);
  });
}

Tensor IntegerLstm::toGateScales(const Tensor &sums, Value Gate::*matrix,
                                 float inputScale) {
  SmallVector<double> factors;
  for (auto [index, gate] : llvm::enumerate(direction.gates))
    factors.append(*direction.cellSize.getConstant(),
                   Quantization(gate.*matrix).scale * inputScale /
                       getGateScale(index));
  return rescaleSums(sums, factors, Rounding::Twice, e);
}

Tensor IntegerLstm::normalize(const Tensor &x, const Gate &gate) {
  // The mean has ten more bits than the values.
  constexpr int64_t unit = 1 << 10;
  int64_t count = *direction.cellSize.getConstant();
  Type i32 = e.getI32Type();
  Tensor wide = e.convert(x, e.getI64Type());
  Tensor sums = sumAlong(wide, 1, e);
  Tensor squares = sumAlong(e.mul(wide, wide), 1, e);
  float gain = Quantization(gate.gain).scale;
  Multiplier factor(gain);
  return e.map(
      {x, sums, squares, getVector(gate.gain), getVector(gate.bias)}, i32,
      [&](Scalars v) {
        Scalar mean = v[1] * unit / count;
        Scalar variance =
            (v[2] * (unit * unit / count) - mean * mean) / (unit * unit);
        variance = select(
            variance < 1,
            std::max<int64_t>(1, static_cast<int64_t>(10000 * gain)), variance);
        auto root = FixedPoint(32).inverseSquareRoot(variance);
        Scalar normal = rescale(v[0] * unit - mean.to(i32),
                                root.fraction.to(i32), root.exponent.to(i32));
        Scalar scaled = normal.to(mean.getType()) * v[3].to(mean.getType()) +
                        v[4].to(mean.getType());
        return saturate(rescale(divideByPowerOfTwo(scaled, 10).to(i32),
                                factor.mantissa,
                                factor.exponent + 15 - gateBits),
                        16);
      });
}

Tensor IntegerLstm::getGate(const Tensor &sums, size_t index,
                            const Tensor &cell) {
  const Gate &gate = direction.gates[index];
  Tensor x = getColumns(sums, index);
  if (gate.peephole) {
    float factor = std::ldexp(Quantization(gate.peephole).scale, cellExponent) /
                   getGateScale(index);
    Tensor weights = getPeephole(gate, cell.shape[0]);
    x = addSaturating(
        x, rescaleSums(e.mul(e.convert(cell, e.getI32Type()), weights), factor,
                       Rounding::Twice, e));
  }
  return gate.gain ? normalize(x, gate) : x;
}

Tensors IntegerLstm::step(const Tensor &projected, const Tensors &state) {
  Type i32 = e.getI32Type();
  Tensor sums = multiplyRows({state[0], output.zeroPoint}, recurrentWeights,
                             e.splat(0, i32, 1), e);
  sums = addSaturating(
      projected, toGateScales(sums, &Gate::recurrentWeights, output.scale));

  size_t count = direction.gates.size();
  Tensors inputs{state[1], getGate(sums, count - 3, state[1]),
                 getGate(sums, count - 2, state[1])};
  if (count == 4)
    inputs.push_back(getGate(sums, 0, state[1]));
  auto cellLimit = static_cast<int64_t>(std::min(
      getClip("cell_clip") / Quantization(direction.cell).scale, 32767.0F));
  Tensor cell = e.map(inputs, e.getI16Type(), [&](Scalars v) {
    Scalar kept = fixed.logistic(v[1], gateBits);
    Scalar admitted =
        count == 4 ? fixed.logistic(v[3], gateBits) : INT16_MAX - kept;
    Scalar fresh =
        saturate(divideByPowerOfTwo(admitted * fixed.tanh(v[2], gateBits),
                                    30 + cellExponent),
                 16);
    Scalar next =
        saturate(divideByPowerOfTwo(kept * v[0].to(i32), 15) + fresh, 16);
    return (cellLimit > 0 ? clamp(next, -cellLimit, cellLimit) : next)
        .to(e.getI16Type());
  });

  Multiplier toHidden(static_cast<float>(0x1p-30 / hidden.scale));
  int64_t offset = direction.projection ? -hidden.zeroPoint : hidden.zeroPoint;
  Tensor shown = e.map(
      {cell, getGate(sums, count - 1, cell)}, e.getI8Type(), [&](Scalars v) {
        Scalar share = fixed.logistic(v[1], gateBits);
        Scalar centred = rescale(
            share * fixed.tanh(v[0].to(i32), 15 + cellExponent), toHidden);
        return saturate(centred + offset, 8).to(e.getI8Type());
      });
  if (!direction.projection)
    return {shown, cell};

  sums = multiplyRows(shown, projection, projectionBias, e);
  Multiplier toOutput(Quantization(direction.projection).scale * hidden.scale /
                      output.scale);
  auto limit = static_cast<int64_t>(std::min(
      getClip("proj_clip") / Quantization(op->getResult(0)).scale, 127.0F));
  return {e.map(sums, e.getI8Type(),
                [&](Scalars v) {
                  Scalar stored = output.store(rescale(v[0], toOutput));
                  return limit > 0 ? clamp(stored, -limit, limit) : stored;
                }),
          cell};
}

std::unique_ptr<Recurrence>
tflower::createIntegerLstm(Operation *op,
                           const Recurrence::Direction &direction, Emitter &e) {
  return std::make_unique<IntegerLstm>(op, direction, e);
}
