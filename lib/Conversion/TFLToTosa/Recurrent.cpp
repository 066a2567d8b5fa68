//===- Recurrent.cpp - Lowers fused recurrent layers ----------------------===//

#include "Lowerings.h"
#include "Quantized/DynamicRange.h"
#include "Quantized/Quantization.h"
#include "Recurrence.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

using Direction = RecurrentPlan::Direction;

namespace {
class FloatRecurrence : public Recurrence {
public:
  using Recurrence::Recurrence;
  Tensor project(const Tensor &input, const Tensor &auxiliaryInput) override;
  Tensors step(const Tensor &projected, const Tensors &state) override;

private:
  /// `x` times one matrix of every gate, plus `bias`.
  Tensor multiplyGates(const Tensor &x, Value Gate::*matrix,
                       const Extent &columns, const Tensor &bias);
  Tensor feedBack(const Tensor &output);
  Tensor getGate(const Tensor &sums, size_t index, const Tensor &cell);
  Tensor clip(const Tensor &x, StringRef option) {
    float bound = getClip(option);
    return bound > 0 ? e.clamp(x, -bound, bound) : x;
  }
  Tensor activate(const Tensor &x) {
    return e.activate(
        x, op->getAttrOfType<StringAttr>("fused_activation_function"));
  }
  Tensor getNoBias() { return e.splat(0, e.getF32Type(), 1); }
};
} // namespace

/// Rows times a matrix of `shape`, which may be a dynamic-range layer's.
static Tensor multiplyMatrix(Operation *op, const Tensor &x, Value matrix,
                             const Shape &shape, const Tensor &bias,
                             Emitter &e) {
  std::optional<NarrowWeights> narrow = NarrowWeights::read(matrix, 0);
  if (!narrow)
    return multiplyRows(x, e.reshape(e[matrix], shape), bias, e);
  narrow->scales.resize(shape[0].getConstant().value_or(1), narrow->scales[0]);
  return e.add(multiplyNarrow(op, x, *narrow, e), bias);
}

Recurrence::Recurrence(Operation *op, const Direction &direction, Emitter &e)
    : op(op), direction(direction), e(e) {
  if (llvm::all_of(direction.gates, [&](const Gate &gate) {
        return e.getShape(gate.recurrentWeights).size() == 2 &&
               isQuantized(gate.recurrentWeights.getType()) ==
                   isQuantized(direction.input.getType());
      }))
    recurrentWeights = join(&Gate::recurrentWeights, direction.hiddenSize);
}

Tensor Recurrence::join(Value Gate::*matrix, const Extent &columns) {
  Tensors parts;
  for (const Gate &gate : direction.gates)
    parts.push_back(e.reshape(e[gate.*matrix], {direction.cellSize, columns}));
  return e.concatenate(parts, 0);
}

Tensor Recurrence::getEarlyBias(Type type) {
  if (direction.gates.front().gain)
    return e.splat(0, type, 1);
  Tensor column = join(&Gate::bias, 1);
  return e.reshape(column, {column.shape[0]});
}

float Recurrence::getClip(StringRef option) {
  auto limit = op->getAttrOfType<FloatAttr>(option);
  return limit ? limit.getValue().convertToFloat() : 0;
}

Tensor FloatRecurrence::multiplyGates(const Tensor &x, Value Gate::*matrix,
                                      const Extent &columns,
                                      const Tensor &bias) {
  Shape shape{direction.cellSize, columns};
  SmallVector<NarrowWeights> narrow;
  for (const Gate &gate : direction.gates)
    if (auto weights = NarrowWeights::read(gate.*matrix, 0);
        weights && e.getShape(gate.*matrix) == shape)
      narrow.push_back(*weights);
  if (narrow.size() == direction.gates.size())
    return e.add(multiplyNarrow(op, x, narrow, e), bias);
  if (llvm::all_of(direction.gates, [&](const Gate &gate) {
        return e[gate.*matrix].isFloat() && e[gate.*matrix].getRank() == 2;
      }))
    return multiplyRows(x, join(matrix, columns), bias, e);

  // A recurrent matrix may be only its diagonal.
  Tensor rows = e.withShape(x.value, {x.shape[0], columns});
  Tensors parts;
  for (const Gate &gate : direction.gates)
    parts.push_back(
        e[gate.*matrix].getRank() == 1 && matrix == &Gate::recurrentWeights
            ? e.mul(rows, getVector(gate.*matrix))
            : multiplyMatrix(op, rows, gate.*matrix, shape, getNoBias(), e));
  return e.add(e.concatenate(parts, 1), bias);
}

Tensor FloatRecurrence::project(const Tensor &input,
                                const Tensor &auxiliaryInput) {
  Tensor bias = getEarlyBias(e.getF32Type());
  Extent depth = e.getShape(direction.gates.front().weights)[1];
  Tensor sums = multiplyGates(input, &Gate::weights, depth, bias);
  if (!auxiliaryInput.value)
    return sums;
  Tensor more = multiplyGates(auxiliaryInput, &Gate::auxiliaryWeights,
                              auxiliaryInput.shape[1], getNoBias());
  return e.add(sums, e.withShape(more.value, sums.shape));
}

Tensors Recurrence::getInitialState(const Extent &batch) {
  Tensors state{e.reshape(e[direction.hidden], {batch, direction.hiddenSize})};
  if (direction.cell)
    state.push_back(e.reshape(e[direction.cell], {batch, direction.cellSize}));
  return state;
}

/// What the last output adds to the gates.
Tensor FloatRecurrence::feedBack(const Tensor &output) {
  if (recurrentWeights.value)
    return multiplyRows(output, recurrentWeights, getNoBias(), e);
  return multiplyGates(output, &Gate::recurrentWeights, direction.hiddenSize,
                       getNoBias());
}

/// A gate's value before its activation.
Tensor FloatRecurrence::getGate(const Tensor &sums, size_t index,
                                const Tensor &cell) {
  const Gate &gate = direction.gates[index];
  const Extent &cells = direction.cellSize;
  Tensor x = getColumns(sums, index);
  if (gate.peephole)
    x = e.add(x, e.mul(cell, getVector(gate.peephole)));
  if (!gate.gain)
    return x;

  auto getMean = [&](const Tensor &y) {
    Scalar count = e.getIndex(cells).toFloat();
    return e.map(sumAlong(y, 1, e), e.getF32Type(),
                 [&](Scalars sum) { return sum[0] / count; });
  };
  x = e.sub(x, getMean(x));
  x = e.mul(
      x, e.unary<tosa::RsqrtOp>(e.add(getMean(e.mul(x, x)), e.like(x, 1e-8))));
  return e.add(e.mul(x, getVector(gate.gain)), getVector(gate.bias));
}

Tensors FloatRecurrence::step(const Tensor &projected, const Tensors &state) {
  Tensor sums = e.add(projected, feedBack(state[0]));
  size_t count = direction.gates.size();
  if (count == 1)
    return {activate(sums)};

  auto getShare = [&](size_t index, const Tensor &cell) {
    return e.unary<tosa::SigmoidOp>(getGate(sums, index, cell));
  };
  Tensor kept = getShare(count - 3, state[1]);
  Tensor admitted =
      count == 4 ? getShare(0, state[1]) : e.sub(e.like(kept, 1), kept);
  Tensor fresh = e.mul(admitted, activate(getGate(sums, count - 2, state[1])));
  Tensor cell = clip(e.add(e.mul(kept, state[1]), fresh), "cell_clip");
  Tensor shown = getShare(count - 1, cell);
  Tensor output = e.mul(shown, activate(cell));
  if (direction.projection) {
    Tensor bias = getBias(direction.projectionBias, direction.hiddenSize,
                          e.getF32Type(), e);
    output = clip(multiplyMatrix(op, output, direction.projection,
                                 {direction.hiddenSize, direction.cellSize},
                                 bias, e),
                  "proj_clip");
  }
  return {output, cell};
}

/// Runs over `projected`, which is [time, batch, gates]. Returns the outputs of
/// all steps, and then the last state.
static Tensors unfold(Recurrence &recurrence, const Tensor &projected,
                      bool backwards, Emitter &e) {
  Tensors state = recurrence.getInitialState(projected.shape[1]);
  const Extent &steps = projected.shape[0];
  Shape stepShape(ArrayRef(projected.shape).drop_front());
  Shape rowShape{1, state[0].shape[0], state[0].shape[1]};
  Shape shape = rowShape;
  shape[0] = steps;

  Value outputs =
      tensor::EmptyOp::create(e, e.getSizes(shape), state[0].getElementType());
  Scalars carried{{e, outputs}};
  for (const Tensor &part : state)
    carried.emplace_back(e, part.value);
  carried = buildLoop(
      0, e.getIndex(steps), 1, carried, [&](Scalar time, Scalars current) {
        if (backwards)
          time = e.getIndex(steps - 1) - time;
        Sizes starts{getAsOpFoldResult(Value(time)), e.getIndexAttr(0),
                     e.getIndexAttr(0)};
        Shape sizes{1, stepShape[0], stepShape[1]};
        Tensor slice =
            e.withShape(tensor::ExtractSliceOp::create(
                            e, projected.value, starts, e.getSizes(sizes),
                            Sizes(3, e.getIndexAttr(1))),
                        sizes);
        Tensors before = state;
        for (auto [part, value] :
             llvm::zip_equal(before, llvm::drop_begin(current)))
          part.value = value;
        Tensors after = recurrence.step(e.reshape(slice, stepShape), before);

        Scalars next{{e, e.update({current[0], shape},
                                  e.reshape(after[0], rowShape), starts)
                             .value}};
        for (auto [part, old] : llvm::zip_equal(after, before))
          next.emplace_back(e, e.withShape(part.value, old.shape).value);
        return next;
      });

  Tensors results{{carried[0], shape}};
  for (auto [part, value] : llvm::zip_equal(state, llvm::drop_begin(carried)))
    results.push_back({value, part.shape});
  return results;
}

static Tensors lowerRecurrent(Operation *op, Emitter &e) {
  const RecurrentPlan &plan = e.getPlan<RecurrentPlan>(op->getResult(0));
  Shape leading = e.getShape(op->getOperand(0));
  leading.pop_back();
  bool isSequence = leading.size() == 2;
  if (!isSequence)
    leading.insert(leading.begin(), 1);
  if (!plan.isTimeMajor)
    std::swap(leading[0], leading[1]);
  auto swapTime = [&](const Tensor &x) {
    return plan.isTimeMajor ? x : e.transpose(x, {1, 0, 2});
  };
  auto getRows = [&](Value input) {
    return input ? e.reshape(swapTime(e[input]),
                             {product(leading), e.getShape(input).back()})
                 : Tensor();
  };

  Tensors outputs, states;
  for (const Direction &direction : plan.directions) {
    std::unique_ptr<Recurrence> recurrence =
        isQuantized(direction.input.getType())
            ? createIntegerLstm(op, direction, e)
            : std::make_unique<FloatRecurrence>(op, direction, e);
    Tensor projected = recurrence->project(getRows(direction.input),
                                           getRows(direction.auxiliaryInput));
    projected =
        e.reshape(projected, {leading[0], leading[1], projected.shape[1]});
    Tensors results =
        unfold(*recurrence, projected, /*backwards=*/!outputs.empty(), e);
    outputs.push_back(isSequence ? swapTime(results[0]) : results[1]);
    states.push_back(e.reshape(results[1], e.getShape(direction.hidden)));
    if (direction.cell)
      states.push_back(e.reshape(results[2], e.getShape(direction.cell)));
  }
  if (plan.mergesOutputs)
    outputs = {e.concatenate(outputs, 2)};
  llvm::append_range(outputs, states);
  return outputs;
}

static Tensors lowerSVDF(SVDFOp op, Emitter &e) {
  Tensor input = e[op.getInput()];
  Tensor time = e[op.getOperand(2)];
  Shape shape = e.getShape(op.getResult(0));
  const Extent &batch = input.shape[0];
  const Extent &filters = time.shape[0];
  const Extent &steps = time.shape[1];
  Type type = getSumType(op.getInput());
  Value features = op.getOperand(1);
  Value state = op.getOperand(4);
  auto requantize = [&](const Tensor &sums, Value a, Value b, Value target) {
    return rescaleSums(sums,
                       Quantization(a).exactScale * Quantization(b).scale /
                           Quantization(target).scale,
                       Rounding::Twice, e);
  };

  // Each filter remembers its last few responses.
  Tensor zero = e.splat(0, type, 1);
  Tensor latest =
      input.isFloat()
          ? multiplyMatrix(op, input, features, e.getShape(features), zero, e)
          : multiplyRows(Factor(op.getInput(), e), e[features], zero, e);
  Tensor memory = e.reshape(e[state], {batch, filters, steps});
  if (!input.isFloat())
    latest = e.map(
        requantize(latest, op.getInput(), features, state), e.getI16Type(),
        [&](Scalars v) { return saturate(v[0], 16).to(e.getI16Type()); });
  memory = e.concatenate({e.slice(memory, 2, 1, steps - 1),
                          e.reshape(latest, {batch, filters, 1})},
                         2);
  Tensor wide = e.convert(memory, type);
  Tensor sums = sumAlong(e.reshape(e.mul(wide, e.convert(time, type)),
                                   {batch, shape[1], op.getRank() * steps}),
                         2, e);
  sums = e.reshape(sums, shape);
  sums = e.add(sums, getBias(op.getOperand(3), shape[1], type, e));
  memory = e.reshape(memory, e.getShape(state));
  if (input.isFloat())
    return {e.activate(sums, op.getFusedActivationFunction()), memory};

  // LiteRT's integer kernel applies no activation.
  Quantization target(op.getResult(0));
  return {e.map(requantize(sums, state, op.getOperand(2), op.getResult(0)),
                target.storageType,
                [&](Scalars v) { return target.store(v[0]); }),
          memory};
}

void tflower::addRecurrentLowerings(Lowerings &lowerings) {
  lowerings
      .add<LSTMOp, UnidirectionalSequenceLSTMOp, BidirectionalSequenceLSTMOp,
           RNNOp, UnidirectionalSequenceRNNOp, BidirectionalSequenceRNNOp>(
          lowerRecurrent);
  lowerings.add<SVDFOp>(lowerSVDF);
}
