//===- AttentionKernel.cpp - Attention that stores no scores --------------===//
//
// A workgroup takes a tile of queries through the keys, a tile at a time. It
// keeps the largest logit of each query so far, and scales down what it has
// summed whenever that grows.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "Layers/Attention.h"
#include "TileProduct.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <limits>

using namespace mlir;
using namespace mlir::tflower;

/// A thread has a quad of keys for each of a quad of queries.
constexpr TileShape scoreTile{8, 16, quad, 1, 4};
constexpr int64_t maxValueDepth = 128;

/// The tensors that `tensor` applies `Op` to, with null for the number 1.
template <typename Op>
static SmallVector<Value> getOperandsOf(Value tensor) {
  return llvm::map_to_vector(tensor ? matchMap(tensor, Op::getOperationName())
                                    : SmallVector<OpOperand *>(),
                             [](OpOperand *use) {
                               return use ? layer::skipReshapes(use->get())
                                          : Value();
                             });
}

/// Whether the group is the softmax of what its first reduction folds.
static bool isSoftmax(const Group &group) {
  if (group.rowReductions.size() != 2)
    return false;
  layer::ReduceOp peak = group.rowReductions[0], total = group.rowReductions[1];
  Value powers = layer::skipReshapes(total.getInput());
  SmallVector<Value> shares = getOperandsOf<arith::MulFOp>(group.yielded);
  SmallVector<Value> exponent = getOperandsOf<math::ExpOp>(powers);
  return peak.getFold() == layer::Fold::Max &&
         total.getFold() == layer::Fold::Sum && !shares.empty() &&
         !exponent.empty() && shares[0] == powers &&
         ArrayRef(getOperandsOf<arith::DivFOp>(shares[1])) ==
             ArrayRef<Value>{Value(), total} &&
         ArrayRef(getOperandsOf<arith::SubFOp>(exponent[0])) ==
             ArrayRef<Value>{layer::skipReshapes(peak.getInput()), peak};
}

bool tflower::suitsAttention(ArrayRef<const Group *> groups) {
  if (groups.size() != 3 || !groups[0]->layer || !isSoftmax(*groups[1]) ||
      !groups[0]->layer->getSumType().isF32())
    return false;
  auto getSizes = [](const Group *group) {
    return getMixedValues(getShape(group->layer->sums),
                          cast<layer::ContractionOp>(group->op).getSizes(),
                          group->op->getContext());
  };
  SmallVector<OpFoldResult> scores = getSizes(groups[0]);
  SmallVector<OpFoldResult> mixed = getSizes(groups[2]);
  // A few queries, as in a step of decoding, would leave most of a GPU idle.
  return (scores[0] == mixed[0] || scores[1] == mixed[1]) &&
         getConstantIntValue(scores[1]).value_or(INT64_MAX) >=
             scoreTile.getHeight() / 2 &&
         getConstantIntValue(mixed[2]).value_or(INT64_MAX) <= maxValueDepth;
}

namespace {
class AttentionKernel {
public:
  AttentionKernel(GPUKernel &kernel, ArrayRef<const Group *> groups);
  DispatchOp generate();

private:
  /// What the softmax takes for a quad of sums. Past the last key it is -inf.
  Scalar computeLogits(Scalar row, Scalar key, Scalar sums);
  /// Folds a quad, which has a lane for each of a thread's queries, with those
  /// of the threads that have the same queries.
  Scalar foldAcross(const TileProduct &tile, Scalar own,
                    function_ref<Scalar(Scalar, Scalar)> fold);
  Scalar locateShares(Scalar keyQuad, Scalar row) {
    return (keyQuad * (scoreTile.getHeight() + 1) + row) * quad;
  }
  /// The state is the peaks, the thread's part of the totals, and its sums.
  Scalars addKeys(TileProduct &mixing, Scalar firstKey, Scalars state);
  void computeQueries(Scalar tile);

  GPUKernel &kernel;
  const Group &scoring, &softmax, &last;
  Factors keys, values;
  TileShape valueTile = scoreTile;
  /// For the factors, and for the exponentials of a tile.
  Buffer memory, shares;
  Scalar matrix, top;
};
} // namespace

AttentionKernel::AttentionKernel(GPUKernel &kernel,
                                 ArrayRef<const Group *> groups)
    : kernel(kernel), scoring(*groups[0]), softmax(*groups[1]),
      last(*groups[2]), keys(kernel, *scoring.layer),
      values(kernel, *last.layer) {
  while (valueTile.getWidth() < last.layer->channels)
    valueTile.threadQuads *= 2;
  valueTile.stepQuads = 8 / valueTile.threadQuads;
  memory = kernel.allocateInWorkgroup(scoreTile.countElements(),
                                      kernel.getF32Type());
  shares = kernel.allocateInWorkgroup(
      scoreTile.getWidth() * (scoreTile.getHeight() + 1), kernel.getF32Type());
}

Scalar AttentionKernel::computeLogits(Scalar row, Scalar key, Scalar sums) {
  Scalar count = kernel.pass(keys.hostColumns);
  row = min(row, kernel.pass(keys.hostRows) - 1);
  Scalars logits;
  for (int64_t lane : llvm::seq(quad)) {
    Scalar own = key + lane;
    Position position = keys.locateSums(matrix, row, {min(own, count - 1)});
    DenseMap<Value, Scalar> known{
        {scoring.layer->sums, kernel.getLane(sums, lane)}};
    Scalar score = Evaluator(kernel, scoring, 1, known)
                       .evaluate(scoring.yielded, position);
    for (Operation *op = scoring.op; op == scoring.op || layer::isReshape(op);
         op = *op->user_begin())
      known[op->getResult(0)] = score;
    Scalar logit =
        Evaluator(kernel, softmax, 1, known)
            .evaluate(softmax.rowReductions[0]->getOperand(0), position);
    logits.push_back(
        select(own < count, logit, -std::numeric_limits<double>::infinity()));
  }
  return kernel.joinLanes(logits);
}

Scalar AttentionKernel::foldAcross(const TileProduct &tile, Scalar own,
                                   function_ref<Scalar(Scalar, Scalar)> fold) {
  Scalar first = tile.threadRow * scoreTile.columnThreads;
  kernel.store(memory, (first + tile.threadQuad) * quad, own);
  kernel.synchronize();
  Scalar total = kernel.load(memory, first * quad, quad);
  for (int64_t other = 1; other < scoreTile.columnThreads; ++other)
    total = fold(total, kernel.load(memory, (first + other) * quad, quad));
  return total;
}

Scalars AttentionKernel::addKeys(TileProduct &mixing, Scalar firstKey,
                                 Scalars state) {
  auto getRow = [&](int64_t row) {
    return mixing.threadRow + row * scoreTile.rowThreads;
  };
  auto larger = [](Scalar a, Scalar b) { return max(a, b); };
  auto foldEach = [&](ArrayRef<Scalar> rows,
                      function_ref<Scalar(Scalar, Scalar)> fold) {
    return kernel.joinLanes(llvm::map_to_vector(
        rows, [&](Scalar row) { return kernel.foldQuad(row, fold); }));
  };
  Scalars rows =
      TileProduct(kernel, keys, scoreTile, memory, matrix, top, firstKey)
          .multiply();
  Scalar key = firstKey + mixing.threadQuad * quad;
  for (int64_t row : llvm::seq(quad))
    rows[row] = computeLogits(top + getRow(row), key, rows[row]);

  Scalar peaks =
      max(state[0], foldAcross(mixing, foldEach(rows, larger), larger));
  Scalar fading = (state[0] - peaks).apply<math::ExpOp>();
  Scalars sums(state.begin() + 2, state.end());
  for (int64_t row : llvm::seq(quad)) {
    Scalar peak = kernel.spread(kernel.getLane(peaks, row), quad);
    rows[row] = (rows[row] - peak).apply<math::ExpOp>();
    kernel.store(shares, locateShares(mixing.threadQuad, getRow(row)),
                 rows[row]);
    Scalar factor = kernel.spread(kernel.getLane(fading, row), quad);
    for (Scalar &sum : MutableArrayRef(sums).slice(row * valueTile.threadQuads,
                                                   valueTile.threadQuads))
      sum = sum * factor;
  }
  Scalar totals = kernel.multiplyAdd(
      state[1], fading,
      foldEach(rows, [](Scalar a, Scalar b) { return a + b; }));

  auto addValues = [&](Scalar firstQuad, const Scalars &running) {
    SmallVector<Scalars> fetched =
        mixing.fetchWeights(firstKey + firstQuad * quad);
    kernel.synchronize();
    mixing.storeWeights(fetched);
    kernel.synchronize();
    return mixing.addStep(running, [&](Scalar keyQuad, int64_t row) {
      keyQuad = firstQuad + keyQuad;
      return kernel.load(shares, locateShares(keyQuad, getRow(row)), quad);
    });
  };
  sums = buildLoop(0, kernel.getIndex(scoreTile.getWidth() / quad),
                   valueTile.stepQuads, sums, addValues);
  sums.insert(sums.begin(), {peaks, totals});
  return sums;
}

void AttentionKernel::computeQueries(Scalar tile) {
  std::tie(matrix, top) =
      divide(tile, divideRoundingUp(kernel.pass(keys.hostRows),
                                    scoreTile.getHeight()));
  top = top * scoreTile.getHeight();
  TileProduct mixing(kernel, values, valueTile, memory, matrix, top,
                     kernel.getIndex(0));
  Scalars state = mixing.getZeros();
  state.insert(state.begin(),
               {Scalar::getLowest(kernel, state[0].getType()), state[0]});
  Scalar count = kernel.pass(keys.hostColumns);
  state = buildLoop(0, count, scoreTile.getWidth(), state,
                    [&](Scalar firstKey, Scalars running) {
                      return addKeys(mixing, firstKey, std::move(running));
                    });
  kernel.synchronize();
  Scalar totals =
      foldAcross(mixing, state[1], [](Scalar a, Scalar b) { return a + b; });

  Scalars sums(state.begin() + 2, state.end());
  for (auto [place, sum] : llvm::enumerate(sums)) {
    Scalar total = kernel.getLane(totals, static_cast<int64_t>(place) /
                                              valueTile.threadQuads);
    // Without keys, the sums are 0.
    sum = sum * kernel.spread(1 / select(count > 0, total, 1), quad);
  }
  mixing.store(last, sums);
}

DispatchOp AttentionKernel::generate() {
  Scalar tiles = divideRoundingUp(keys.hostRows, scoreTile.getHeight());
  return kernel.dispatchWorkgroups(tiles * keys.hostMatrices,
                                   [&](Scalar tile) { computeQueries(tile); });
}

DispatchOp tflower::generateAttentionKernel(GPUKernel &kernel,
                                            ArrayRef<const Group *> groups) {
  return AttentionKernel(kernel, groups).generate();
}
