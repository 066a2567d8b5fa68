//===- ReductionRules.cpp - Shapes of ops that combine along axes ---------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// What a reduction does to two sizes.
using Combiner = Extent (*)(const Extent &, const Extent &);

static LogicalResult inferReduction(Operation *op, bool keepDims,
                                    Combiner combine, ShapeAnalysis &shapes) {
  Value input = op->getOperand(0);
  Value result = op->getResult(0);
  FailureOr<SmallVector<int64_t>> given =
      shapes.getConstants(op->getOperand(1), "the axes");
  if (failed(given))
    return failure();
  int64_t rank = shapes.getRank(input);
  SmallVector<bool> reduced(rank, false);
  // LiteRT ignores the axes of a scalar.
  for (int64_t value : rank == 0 ? ArrayRef<int64_t>() : *given) {
    FailureOr<int64_t> axis = shapes.getAxis(value, rank);
    if (failed(axis))
      return failure();
    reduced[*axis] = true;
  }

  AxesPlan plan;
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(shapes.getShape(input))) {
    if (reduced[axis])
      plan.axes.push_back(static_cast<int64_t>(axis));
    if (!reduced[axis] || keepDims)
      shape.push_back(reduced[axis] ? 1 : size);
  }
  shapes.setShape(result, shape);
  shapes.setPlan(result, plan);

  std::optional<Shape> elements = shapes.getTrackedContents(input);
  if (combine && elements && !elements->empty() && product(shape) == 1) {
    Extent total = elements->front();
    for (const Extent &element : llvm::drop_begin(*elements))
      total = combine(total, element);
    shapes.setContents(result, {total});
  }
  return success();
}

static auto reduction(Combiner combine = nullptr) {
  return [combine](auto op, ShapeAnalysis &shapes) {
    return inferReduction(op, op.getKeepDims(), combine, shapes);
  };
}

static LogicalResult inferArg(Operation *op, ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op->getOperand(0));
  FailureOr<int64_t> axis =
      shapes.getAxis(op->getOperand(1), shapes.getRank(op->getOperand(0)));
  if (failed(axis))
    return failure();
  Extent length = shape[*axis];
  shape.erase(shape.begin() + *axis);
  shapes.require(either(isLess(0, length), isEqual(product(shape), 0)),
                 "an empty axis has no extreme");
  shapes.setShape(op->getResult(0), shape);
  shapes.setPlan(op->getResult(0), AxisPlan{*axis});
  return success();
}

static LogicalResult inferCumsum(CumsumOp op, ShapeAnalysis &shapes) {
  FailureOr<int64_t> axis =
      shapes.getAxis(op.getAxis(), shapes.getRank(op.getInput()));
  if (failed(axis))
    return failure();
  shapes.setPlan(op, AxisPlan{*axis});
  return inferSameShape(op, shapes);
}

void tflower::addReductionRules(ShapeRules &rules) {
  rules.add<SumOp>(reduction(operator+));
  rules.add<ReduceProdOp>(reduction(operator*));
  rules.add<ReduceMaxOp, ReduceAnyOp>(reduction(max));
  rules.add<ReduceMinOp, ReduceAllOp>(reduction(min));
  rules.add<MeanOp>(reduction());
  rules.add<ArgMaxOp, ArgMinOp>(inferArg);
  rules.add<CumsumOp>(inferCumsum);
  rules.add<SoftmaxOp, LogSoftmaxOp, L2NormalizationOp,
            LocalResponseNormalizationOp>(inferSameShape,
                                          ShapeRules::atLeast(1));
}
