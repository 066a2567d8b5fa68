//===- GeneratorRules.cpp - Shapes of ops that make tensors from sizes ----===//

#include "ShapeRules.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static LogicalResult setVector(Value result, const Shape &elements,
                               ShapeAnalysis &shapes) {
  shapes.setShape(result, {static_cast<int64_t>(elements.size())});
  shapes.setContents(result, elements);
  shapes.setPlan(result, ValuesPlan{elements});
  return success();
}

static LogicalResult inferShape(ShapeOp op, ShapeAnalysis &shapes) {
  return setVector(op, shapes.getShape(op.getInput()), shapes);
}

static LogicalResult inferRank(RankOp op, ShapeAnalysis &shapes) {
  Shape rank{shapes.getRank(op.getInput())};
  shapes.setShape(op, {});
  shapes.setContents(op, rank);
  shapes.setPlan(op, ValuesPlan{rank});
  return success();
}

static LogicalResult inferBroadcastArgs(BroadcastArgsOp op,
                                        ShapeAnalysis &shapes) {
  FailureOr<Shape> a = getGivenShape(op.getS0(), shapes);
  FailureOr<Shape> b = getGivenShape(op.getS1(), shapes);
  if (failed(a) || failed(b))
    return failure();
  return setVector(op, shapes.requireBroadcastable(*a, *b), shapes);
}

static LogicalResult inferZerosLike(ZerosLikeOp op, ShapeAnalysis &shapes) {
  shapes.setShape(op, shapes.getShape(op.getInput()));
  inferContents(op, shapes, [](const Position &) { return Extent(); });
  return success();
}

static LogicalResult inferFill(FillOp op, ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = getGivenShape(op.getDims(), shapes);
  if (failed(shape))
    return failure();
  shapes.setShape(op, *shape);
  inferContents(op, shapes, [&](const Position &) {
    return getElementAt(op.getInput(), {}, shapes);
  });
  return success();
}

/// The length of a range of floats, if they are constants that make one.
static std::optional<int64_t> getConstantLength(RangeOp op) {
  SmallVector<float> values;
  for (Value operand : op->getOperands()) {
    DenseFPElementsAttr constant;
    if (!matchPattern(operand, m_Constant(&constant)) || constant.size() != 1)
      return std::nullopt;
    values.push_back(constant.getValues<float>()[0]);
  }
  float steps = std::ceil((values[1] - values[0]) / values[2]);
  if (values[2] == 0 || !(steps > 0 && steps < 0x1p31F))
    return std::nullopt;
  return static_cast<int64_t>(steps);
}

static LogicalResult inferRange(RangeOp op, ShapeAnalysis &shapes) {
  if (op.getType().getElementType().isF32()) {
    for (Value operand : op->getOperands())
      requireScalar(operand, "a bound", shapes);
    std::optional<int64_t> length = getConstantLength(op);
    shapes.setShape(op, {length ? *length : shapes.getUnknownSize(op, 0)});
    return success();
  }

  Extent start = shapes.getWideElements(op.getStart(), 1, "start")[0];
  Extent limit = shapes.getWideElements(op.getLimit(), 1, "limit")[0];
  Extent delta = shapes.getWideElements(op.getDelta(), 1, "delta")[0];
  shapes.require(select(isLess(0, delta), isAtLeast(limit, start),
                        both(isLess(delta, 0), isAtLeast(start, limit))),
                 "steps of {} do not lead from {} to {}",
                 {delta, start, limit});
  shapes.setShape(op, {ceilDiv(limit - start, delta)});
  shapes.setPlan(op, ValuesPlan{{start, delta}});
  inferContents(op, shapes, [&](const Position &position) {
    return start + position[0] * delta;
  });
  return success();
}

static LogicalResult inferOneHot(OneHotOp op, ShapeAnalysis &shapes) {
  FailureOr<int64_t> axis =
      shapes.getAxis(op.getAxis(), shapes.getRank(op.getIndices()) + 1);
  if (failed(axis))
    return failure();
  Shape depth = shapes.getElements(op.getDepth(), 1, "the depth");
  shapes.requireNonNegative(depth, "the depth");
  requireScalar(op.getOnValue(), "on_value", shapes);
  requireScalar(op.getOffValue(), "off_value", shapes);
  Shape shape = shapes.getShape(op.getIndices());
  shape.insert(shape.begin() + *axis, depth.front());
  shapes.setShape(op, shape);
  shapes.setPlan(op, AxisPlan{*axis});
  inferContents(op, shapes, [&](Position position) -> std::optional<Extent> {
    int64_t own = position[*axis];
    position.erase(position.begin() + *axis);
    std::optional<Extent> index =
        getElementAt(op.getIndices(), position, shapes);
    std::optional<Shape> on = shapes.getTrackedContents(op.getOnValue());
    std::optional<Shape> off = shapes.getTrackedContents(op.getOffValue());
    if (!index || !on || !off || on->size() != 1 || off->size() != 1)
      return std::nullopt;
    return select(isEqual(*index, own), on->front(), off->front());
  });
  return success();
}

void tflower::addGeneratorRules(ShapeRules &rules) {
  rules.add<ShapeOp>(inferShape);
  rules.add<RankOp>(inferRank);
  rules.add<BroadcastArgsOp>(inferBroadcastArgs);
  rules.add<ZerosLikeOp>(inferZerosLike);
  rules.add<FillOp>(inferFill, {1, 0});
  rules.add<RangeOp>(inferRange);
  rules.add<OneHotOp>(inferOneHot);
}
