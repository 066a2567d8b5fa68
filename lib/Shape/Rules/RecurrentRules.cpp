//===- RecurrentRules.cpp - Shapes of fused recurrent layers --------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

using Direction = RecurrentPlan::Direction;
using Gate = RecurrentPlan::Gate;

/// Null if the operand is absent, or past the last one.
static Value getOptional(Operation *op, unsigned index) {
  if (index >= op->getNumOperands() || isAbsent(op->getOperand(index)))
    return {};
  return op->getOperand(index);
}

/// From `first` on come the four gates' weights and recurrent weights, three
/// peepholes, four biases and the projection. `states`, `gains` and `auxiliary`
/// say where those operands start.
static Direction readLstm(Operation *op, unsigned first, unsigned states,
                          unsigned gains, unsigned auxiliary) {
  Direction direction;
  for (unsigned i = getOptional(op, first) ? 0 : 1; i < 4; ++i)
    direction.gates.push_back(
        {getOptional(op, first + i), getOptional(op, auxiliary + i),
         getOptional(op, first + 4 + i),
         i == 2 ? Value() : getOptional(op, first + 8 + std::min(i, 2U)),
         getOptional(op, first + 11 + i), getOptional(op, gains + i)});
  direction.projection = getOptional(op, first + 15);
  direction.projectionBias = getOptional(op, first + 16);
  direction.hidden = getOptional(op, states);
  direction.cell = getOptional(op, states + 1);
  return direction;
}

/// From `first` on come the weights, recurrent weights, bias and state.
static Direction readRnn(Operation *op, unsigned first, unsigned auxiliary) {
  Direction direction;
  direction.gates.push_back({getOptional(op, first),
                             getOptional(op, auxiliary),
                             getOptional(op, first + 1),
                             {},
                             getOptional(op, first + 2),
                             {}});
  direction.hidden = getOptional(op, first + 3);
  return direction;
}

static void requireElements(Value tensor, const Extent &count,
                            const Twine &what, ShapeAnalysis &shapes) {
  if (tensor)
    shapes.requireEqual(product(shapes.getShape(tensor)), count,
                        what + " has {} elements instead of {}");
}

static bool isMatrix(Value tensor, ShapeAnalysis &shapes) {
  return tensor && shapes.getRank(tensor) == 2;
}

static LogicalResult check(Operation *op, Direction &direction,
                           const Extent &batch, ShapeAnalysis &shapes) {
  // LiteRT goes by the rank, and ignores `diagonal_recurrent_tensors`.
  auto isDiagonal = [&](Value weights) {
    return weights && shapes.getRank(weights) == 1 &&
           isa<UnidirectionalSequenceLSTMOp>(op) &&
           !isQuantized(direction.input.getType());
  };
  if (!direction.hidden || (direction.gates.size() > 1 && !direction.cell) ||
      llvm::any_of(direction.gates, [&](const Gate &gate) {
        return !isMatrix(gate.weights, shapes) ||
               !(isMatrix(gate.recurrentWeights, shapes) ||
                 isDiagonal(gate.recurrentWeights)) ||
               !gate.bias ||
               (direction.auxiliaryInput && !gate.auxiliaryWeights) ||
               !gate.gain != !direction.gates.front().gain;
      }))
    return shapes.emitError()
           << "a state, a bias or a matrix of weights is missing";

  Shape recurrent = shapes.getShape(direction.gates.back().recurrentWeights);
  const Extent &cells = direction.cellSize = recurrent[0];
  const Extent &outputs = direction.hiddenSize = recurrent.back();
  if (isQuantized(direction.input.getType()) && !cells.getConstant())
    return shapes.emitError() << "a quantised LSTM needs a static cell size";
  for (const Gate &gate : direction.gates) {
    shapes.requireEqual(shapes.getShape(direction.input).back(),
                        shapes.getShape(gate.weights)[1],
                        "the input has depth {} and the weights {}");
    shapes.requireEqual(shapes.getShape(gate.weights)[0], cells,
                        "a gate has {} cells instead of {}");
    if (isDiagonal(gate.recurrentWeights)) {
      shapes.requireEqual(cells, outputs,
                          "a diagonal cannot join {} cells to {} outputs");
      requireElements(gate.recurrentWeights, cells, "a diagonal", shapes);
    } else {
      requireElements(gate.recurrentWeights, cells * outputs,
                      "a recurrent matrix", shapes);
    }
    if (direction.auxiliaryInput)
      requireElements(gate.auxiliaryWeights,
                      cells * shapes.getShape(direction.auxiliaryInput).back(),
                      "an auxiliary matrix", shapes);
    for (Value vector : {gate.peephole, gate.bias, gate.gain})
      requireElements(vector, cells, "a gate's vector", shapes);
  }
  if (!direction.projection)
    shapes.requireEqual(cells, outputs, "there are {} cells for {} outputs");
  requireElements(direction.projection, outputs * cells, "the projection",
                  shapes);
  requireElements(direction.projectionBias, outputs, "the projection's bias",
                  shapes);
  requireElements(direction.hidden, batch * outputs, "the state", shapes);
  requireElements(direction.cell, batch * cells, "the cell state", shapes);
  return success();
}

/// The results are the outputs, and then none or all of the new states.
static LogicalResult setResults(Operation *op, SmallVector<Shape> results,
                                ArrayRef<Value> states, ShapeAnalysis &shapes) {
  if (op->getNumResults() != results.size())
    for (Value state : states)
      results.push_back(shapes.getShape(state));
  if (op->getNumResults() != results.size())
    return shapes.emitError()
           << "cannot have " << op->getNumResults() << " results";
  for (auto [result, shape] : llvm::zip_equal(op->getResults(), results))
    shapes.setShape(result, shape);
  return success();
}

static LogicalResult inferRecurrent(Operation *op,
                                    SmallVector<Direction, 2> directions,
                                    Value auxiliaryInput,
                                    ShapeAnalysis &shapes) {
  auto isSet = [&](StringRef name) {
    auto flag = op->getAttrOfType<BoolAttr>(name);
    return flag && flag.getValue();
  };
  Shape input = shapes.getShape(op->getOperand(0));
  RecurrentPlan plan{std::move(directions),
                     input.size() == 2 || isSet("time_major"),
                     isSet("merge_outputs")};
  if (auxiliaryInput) {
    Shape other = shapes.getShape(auxiliaryInput);
    if (other.size() != 3)
      return shapes.emitError() << "the auxiliary input needs rank 3";
    for (int axis : {0, 1})
      shapes.requireEqual(input[axis], other[axis],
                          "the input has size {} and the auxiliary input {}");
  }

  SmallVector<Shape> results;
  SmallVector<Value> states;
  for (Direction &direction : plan.directions) {
    // Without weights of its own, the auxiliary input is what runs backwards,
    // except in LiteRT's batch-major RNN.
    bool isAdded = static_cast<bool>(direction.gates.back().auxiliaryWeights);
    bool isRnn = isa<BidirectionalSequenceRNNOp>(op);
    bool takesOver = auxiliaryInput && !isAdded && !states.empty() &&
                     (plan.isTimeMajor || !isRnn);
    direction.input = takesOver ? auxiliaryInput : op->getOperand(0);
    direction.auxiliaryInput = isAdded ? auxiliaryInput : Value();
    // Its time-major RNN steps through both inputs by the depth of the first.
    if (direction.auxiliaryInput && isRnn && plan.isTimeMajor) {
      Extent depth = shapes.getShape(auxiliaryInput).back();
      shapes.require(either(isLess(input[0], 2), isEqual(input[2], depth)),
                     "the input has depth {} and the auxiliary input {}",
                     {input[2], depth});
    }
    if (failed(check(op, direction,
                     plan.isTimeMajor ? input.end()[-2] : input[0], shapes)))
      return failure();
    if (results.empty() || !plan.mergesOutputs) {
      results.push_back(input);
      results.back().back() = 0;
    }
    results.back().back() = results.back().back() + direction.hiddenSize;
    for (Value state : {direction.hidden, direction.cell})
      if (state)
        states.push_back(state);
  }
  if (failed(setResults(op, results, states, shapes)))
    return failure();
  shapes.setPlan(op->getResult(0), plan);
  return success();
}

static LogicalResult inferSVDF(SVDFOp op, ShapeAnalysis &shapes) {
  Value features = getOptional(op, 1);
  Value time = getOptional(op, 2);
  Value state = getOptional(op, 4);
  if (!isMatrix(features, shapes) || !isMatrix(time, shapes) || !state)
    return shapes.emitError() << "the state or a matrix of weights is missing";
  Shape input = shapes.getShape(op.getInput());
  Shape memory = shapes.getShape(time);
  Extent units = floorDiv(memory[0], op.getRank());
  shapes.require(
      both(isEqual(units * op.getRank(), memory[0]), isLess(0, memory[1])),
      "cannot group {} filters of {} steps by {}",
      {memory[0], memory[1], op.getRank()});
  requireElements(features, memory[0] * input[1], "the feature matrix", shapes);
  requireElements(getOptional(op, 3), units, "the bias", shapes);
  requireElements(state, input[0] * product(memory), "the state", shapes);
  return setResults(op, {{input[0], units}}, state, shapes);
}

void tflower::addRecurrentRules(ShapeRules &rules) {
  constexpr unsigned none = 1 << 16;
  auto inferLstm = [](Operation *op, ShapeAnalysis &shapes) {
    return inferRecurrent(op, {readLstm(op, 1, 18, 20, none)}, {}, shapes);
  };
  rules.add<LSTMOp>(inferLstm, {2});
  rules.add<UnidirectionalSequenceLSTMOp>(inferLstm, {3});
  rules.add<BidirectionalSequenceLSTMOp>(
      [](Operation *op, ShapeAnalysis &shapes) {
        return inferRecurrent(
            op, {readLstm(op, 1, 35, none, 40), readLstm(op, 18, 37, none, 44)},
            getOptional(op, 39), shapes);
      },
      {3});

  auto inferRnn = [](Operation *op, ShapeAnalysis &shapes) {
    return inferRecurrent(op, {readRnn(op, 1, none)}, {}, shapes);
  };
  rules.add<RNNOp>(inferRnn, {2});
  rules.add<UnidirectionalSequenceRNNOp>(inferRnn, {3});
  rules.add<BidirectionalSequenceRNNOp>(
      [](Operation *op, ShapeAnalysis &shapes) {
        return inferRecurrent(op, {readRnn(op, 1, 10), readRnn(op, 5, 11)},
                              getOptional(op, 9), shapes);
      },
      {3});
  rules.add<SVDFOp>(inferSVDF, {2});
}
