//===- Suppression.cpp - Lowers non-maximum suppression -------------------===//
//
// A loop on the host takes the best candidate that is left, and a map then
// lowers the scores of those that overlap it.
//
//===----------------------------------------------------------------------===//

#include "Algorithms.h"
#include "Lowerings.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// The score of a candidate that is out of the running.
constexpr double out = -HUGE_VAL;
constexpr int64_t noCandidate = INT32_MAX;

namespace {
struct Selection {
  /// The chosen candidates in order, and then -1.
  Tensor indices;
  /// The scores that they had when they were chosen, and then 0.
  Tensor scores;
  Scalar count;
};
} // namespace

/// The best score and its first index, as two tensors of rank 0. The index is
/// `noCandidate` if all are out.
static Scalars findBest(const Tensor &scores, Emitter &e) {
  Type i32 = e.getI32Type();
  Tensor best = maxAlong(scores, 0, e);
  Tensor places = e.map({scores, best}, i32, [&](Scalars v) {
    Scalar index = getIndices(e, 1)[0].to(i32);
    Scalar isLive = v[0] > out;
    return select(isLive & (v[0] >= v[1]), index, noCandidate);
  });
  Scalar score(e, e.reshape(best, {}).value);
  return {score, {e, e.reshape(minAlong(places, 0, e), {}).value}};
}

/// `rescore` gets the scores, the index just chosen as a tensor of rank 0, and
/// all the indices chosen so far. It has to put that one out.
static Selection selectGreedily(
    const Tensor &scores, const Extent &most,
    function_ref<Tensor(const Tensor &, const Tensor &, const Tensor &)>
        rescore,
    Emitter &e) {
  Selection none{e.fill({most}, Scalar::get(e, e.getI32Type(), -1)),
                 e.fill({most}, e.getZero(e.getF32Type())), e.getIndex(0)};
  if (most == 0 || scores.shape[0] == 0)
    return none;

  enum : uint8_t { Count, Indices, Chosen, Scores, BestScore, BestIndex };
  Scalars initial{none.count,
                  {e, none.indices.value},
                  {e, none.scores.value},
                  {e, scores.value}};
  initial.append(findBest(scores, e));
  Scalar limit = e.getIndex(most);
  auto goesOn = [&](Scalars state) {
    Scalar hasRoom = state[Count] < limit;
    return hasRoom & (extract(e, state[BestIndex], {}) < noCandidate);
  };
  auto chooseOne = [&](Scalars state) {
    auto record = [&](Value list, Value entry) {
      return e.generate({most}, getElementTypeOrSelf(list), [&](Scalars i) {
        Scalar earlier = extract(e, list, i);
        return select(isEqual(i[0], state[Count]), extract(e, entry, {}),
                      earlier);
      });
    };
    Tensor indices = record(state[Indices], state[BestIndex]);
    Tensor chosen = record(state[Chosen], state[BestScore]);
    Tensor rest =
        rescore({state[Scores], scores.shape}, {state[BestIndex], {}}, indices);
    Scalars next{state[Count] + 1,
                 {e, indices.value},
                 {e, chosen.value},
                 {e, rest.value}};
    next.append(findBest(rest, e));
    return next;
  };
  Scalars last = buildWhile(initial, goesOn, chooseOne);
  return {{last[Indices], {most}}, {last[Chosen], {most}}, last[Count]};
}

/// Intersection over union of two columns of `boxes`, each of two opposite
/// corners. That way, the coordinates of neighbouring boxes fill a vector.
static Scalar getOverlap(const Tensor &boxes, Scalar first, Scalar second,
                         Emitter &e) {
  Scalars areas(3, Scalar::get(e, e.getF32Type(), 1));
  for (int64_t axis : {0, 1}) {
    Scalars lows, highs;
    for (const Scalar &box : {first, second}) {
      Scalar a = e.extract(boxes, {e.getIndex(axis), box});
      Scalar b = e.extract(boxes, {e.getIndex(axis + 2), box});
      lows.push_back(min(a, b));
      highs.push_back(max(a, b));
    }
    lows.push_back(max(lows[0], lows[1]));
    highs.push_back(min(highs[0], highs[1]));
    for (auto [area, low, high] : llvm::zip_equal(areas, lows, highs))
      area = area * max(high - low, 0);
  }
  Scalar isEmpty = min(areas[0], areas[1]) <= 0;
  return select(isEmpty, 0, areas[2] / (areas[0] + areas[1] - areas[2]));
}

static Tensors lowerSuppression(Operation *op, Emitter &e) {
  Tensor scores = e[op->getOperand(1)];
  Tensor boxes = e.transpose(
      e.withShape(e[op->getOperand(0)].value, {scores.shape[0], 4}), {1, 0});
  Scalar mostOverlap = e.getOnlyElement(e[op->getOperand(3)]);
  Scalar leastScore = e.getOnlyElement(e[op->getOperand(4)]);
  bool isSoft = isa<NonMaxSuppressionV5Op>(op);
  Scalar decay;
  if (isSoft) {
    Scalar sigma = e.getOnlyElement(e[op->getOperand(5)]);
    e.require(sigma >= 0, "soft_nms_sigma is negative");
    decay = select(sigma > 0, -0.5 / sigma, 0);
  }

  auto keepIfHigh = [&](Scalar score) {
    return select(score > leastScore, score, out);
  };
  auto rescore = [&](const Tensor &live, const Tensor &best, const Tensor &) {
    return e.generate(live.shape, e.getF32Type(), [&](Scalars i) {
      Scalar chosen = e.getOnlyElement(best).toIndex();
      Scalar overlap = getOverlap(boxes, i[0], chosen, e);
      Scalar score = e.extract(live, i);
      if (isSoft)
        score =
            select(overlap * decay < 0,
                   keepIfHigh(score *
                              (decay * overlap * overlap).apply<math::ExpOp>()),
                   score);
      return select(isEqual(i[0], chosen) | (overlap >= mostOverlap), out,
                    score);
    });
  };
  Tensor live = e.map(scores, e.getF32Type(),
                      [&](Scalars v) { return keepIfHigh(v[0]); });
  Selection selection =
      selectGreedily(live, e.getShape(op->getResult(0))[0], rescore, e);

  Tensors results{e.map(selection.indices, e.getI32Type(),
                        [](Scalars v) { return max(v[0], 0); })};
  if (isSoft)
    results.push_back(selection.scores);
  results.push_back(e.fill({}, selection.count.to(e.getI32Type())));
  return results;
}

/// The corners of each anchor's box, as a column.
static Tensor decodeBoxes(DetectionPostProcessOp op, Emitter &e) {
  Tensor encodings = e[op.getEncodings()];
  Tensor anchors = e[op.getAnchors()];
  return e.generate({4, encodings.shape[1]}, e.getF32Type(), [&](Scalars i) {
    Scalar axis = i[0] & 1;
    auto decode = [&](Scalar field, const APFloat &yScale,
                      const APFloat &xScale) {
      Scalar code = e.extract(encodings, {e.getIndex(0), i[1], field});
      return code / select(isEqual(axis, 0),
                           code.like(yScale.convertToDouble()),
                           xScale.convertToDouble());
    };
    Scalar size = e.extract(anchors, {i[1], axis + 2});
    Scalar centre = decode(axis, op.getYScale(), op.getXScale()) * size;
    centre = centre + e.extract(anchors, {i[1], axis});
    Scalar half =
        decode(axis + 2, op.getHScale(), op.getWScale()).apply<math::ExpOp>() *
        0.5 * size;
    return select(i[0] < 2, centre - half, centre + half);
  });
}

namespace {
class Detector {
public:
  Detector(DetectionPostProcessOp op, Emitter &e)
      : op(op), e(e), boxes(decodeBoxes(op, e)) {
    Tensor all = e[op.getScores()];
    all = e.reshape(all, {boxes.shape[1], all.shape[2]});
    // A first class beyond `num_classes` is the background.
    scores =
        e.slice(all, 1, all.shape[1] - op.getNumClasses(), op.getNumClasses());
  }

  /// Suppresses by each anchor's best score, whatever its class.
  Tensors detectFast();
  /// Suppresses within each class.
  Tensors detectRegular();

private:
  /// For a row of the outputs: whether it is used, its anchor, and its class.
  using RowReader = function_ref<Scalars(Scalar)>;
  Tensors getOutputs(RowReader readRow, Scalar count);
  Scalar isHigh(Scalar score) {
    return score >= op.getNmsScoreThreshold().convertToDouble();
  }
  Scalar overlaps(Scalar first, Scalar second) {
    return isEqual(first, second) | (getOverlap(boxes, first, second, e) >
                                     op.getNmsIouThreshold().convertToDouble());
  }

  DetectionPostProcessOp op;
  Emitter &e;
  Tensor boxes, scores;
};
} // namespace

Tensors Detector::getOutputs(RowReader readRow, Scalar count) {
  // Unused rows read anchor 0, which has to exist.
  Extent spare = isEqual(boxes.shape[1], 0);
  Tensor safeBoxes = e.pad(boxes, {{0, 0}, {0, spare}}, e.like(boxes, 0));
  Tensor safeScores = e.pad(scores, {{0, 0}, {spare, 0}}, e.like(scores, 0));
  auto getOutput = [&](Value result,
                       function_ref<Scalar(Scalars, Scalars)> get) {
    return e.generate(e.getShape(result), e.getF32Type(), [&](Scalars i) {
      Scalars row = readRow(i[1]);
      return select(row[0], get(row, i), 0);
    });
  };
  return {
      getOutput(op.getBoxes(),
                [&](Scalars row, Scalars i) {
                  return e.extract(safeBoxes, {i[2], row[1]});
                }),
      getOutput(op.getClasses(),
                [&](Scalars row, const Scalars &) { return row[2].toFloat(); }),
      getOutput(op.getBestScores(),
                [&](Scalars row, const Scalars &) {
                  return e.extract(safeScores, {row[1], row[2]});
                }),
      e.fill({1}, count.toFloat())};
}

Tensors Detector::detectFast() {
  Tensor live = e.map(
      e.reshape(maxAlong(scores, 1, e), {scores.shape[0]}), e.getF32Type(),
      [&](Scalars v) { return select(isHigh(v[0]), v[0], out); });
  auto rescore = [&](const Tensor &rest, const Tensor &best, const Tensor &) {
    return e.generate(rest.shape, e.getF32Type(), [&](Scalars i) {
      Scalar score = e.extract(rest, i);
      return select(overlaps(i[0], e.getOnlyElement(best).toIndex()), out,
                    score);
    });
  };
  Selection selection = selectGreedily(live, op.getMaxDetections(), rescore, e);
  auto getAnchor = [&](Scalar rank) {
    return max(e.extract(selection.indices, rank).toIndex(), 0);
  };

  // Only the chosen anchors need their classes in order.
  Tensor padded = e.pad(scores, {{0, 0}, {isEqual(scores.shape[0], 0), 0}},
                        e.like(scores, 0));
  Tensor chosen = e.generate(
      {op.getMaxDetections(), op.getNumClasses()}, e.getF32Type(),
      [&](Scalars i) { return e.extract(padded, {getAnchor(i[0]), i[1]}); });
  int64_t rows = op.getMaxClassesPerDetection();
  int64_t used = std::min<int64_t>(rows, op.getNumClasses());
  Tensor classes = sortIndices(chosen, /*descending=*/true, used, e);
  return getOutputs(
      [&](Scalar row) -> Scalars {
        Scalar rank = row / rows;
        return {
            (rank < selection.count) & (row % rows < used), getAnchor(rank),
            e.extract(classes, {rank, min(row % rows, used - 1)}).toIndex()};
      },
      selection.count);
}

// Taking the best of all classes each time gives what suppressing each class on
// its own and then merging would.
Tensors Detector::detectRegular() {
  Tensor byClass =
      e.reshape(e.transpose(scores, {1, 0}), {product(scores.shape)});
  Tensor candidates = compact(e.map(byClass, e.getI1Type(),
                                    [&](Scalars v) { return isHigh(v[0]); }),
                              e)
                          .indices;
  Tensor live = e.map(candidates, e.getF32Type(), [&](Scalars v) {
    return e.extract(byClass, v[0].toIndex());
  });

  // Position 0 answers for the index -1.
  Tensor offsets = e.pad(candidates, {{1}, {0}}, e.like(candidates, 0));
  Scalar anchors = e.getIndex(max(scores.shape[0], 1));
  auto locate = [&](Scalar candidate) -> Scalars {
    Scalar offset = e.extract(offsets, candidate.toIndex() + 1).toIndex();
    return {candidate >= 0, offset % anchors, offset / anchors};
  };
  auto rescore = [&](const Tensor &rest, const Tensor &best,
                     const Tensor &chosen) {
    Tensor taken = sumAlong(
        e.map(chosen, e.getI32Type(),
              [&](Scalars v) {
                Scalars other = locate(v[0]);
                return (other[0] &
                        isEqual(other[2], locate(e.getOnlyElement(best))[2]))
                    .to(e.getI32Type());
              }),
        0, e);
    return e.generate(rest.shape, e.getF32Type(), [&](Scalars i) {
      Scalars own = locate(i[0]);
      Scalars winner = locate(e.getOnlyElement(best));
      Scalar isFull = e.getOnlyElement(taken) >= op.getDetectionsPerClass();
      Scalar isOut = isFull | overlaps(own[1], winner[1]);
      isOut = isOut & isEqual(own[2], winner[2]);
      return select(isOut, out, e.extract(rest, i));
    });
  };
  Selection selection = selectGreedily(live, op.getMaxDetections(), rescore, e);
  return getOutputs(
      [&](Scalar row) {
        Scalars found = locate(
            e.extract(selection.indices, min(row, op.getMaxDetections() - 1)));
        found[0] = row < selection.count;
        return found;
      },
      selection.count);
}

void tflower::addSuppressionLowerings(Lowerings &lowerings) {
  lowerings.add<NonMaxSuppressionV4Op, NonMaxSuppressionV5Op>(lowerSuppression);
  lowerings.add<DetectionPostProcessOp>(
      [](DetectionPostProcessOp op, Emitter &e) {
        Detector detector(op, e);
        return op.getUseRegularNms() ? detector.detectRegular()
                                     : detector.detectFast();
      });
}
