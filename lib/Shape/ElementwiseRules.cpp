//===- ElementwiseRules.cpp - Shapes of ops that map elements -------------===//

#include "ShapeRules.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// What an op does to sizes, given one element of each operand.
using Evaluator = Extent (*)(ArrayRef<Extent>);

static void evaluate(Operation *op, Evaluator evaluator,
                     ShapeAnalysis &shapes) {
  auto activation = op->getAttrOfType<StringAttr>("fused_activation_function");
  if (activation && activation != "NONE")
    return;
  auto getElement = [&](const Position &position) -> std::optional<Extent> {
    Shape elements;
    for (Value operand : op->getOperands()) {
      Shape shape = shapes.getShape(operand);
      Position source(ArrayRef<int64_t>(position).take_back(shape.size()));
      for (auto [index, size] : llvm::zip_equal(source, shape))
        index = size == 1 ? 0 : index;
      std::optional<Extent> element = getElementAt(operand, source, shapes);
      if (!element)
        return std::nullopt;
      elements.push_back(*element);
    }
    if (isa<DivOp, FloorDivOp, FloorModOp>(op)) {
      // The lowering checks divisors that are data.
      if (elements[1].readsElements())
        return std::nullopt;
      shapes.require(isNot(isEqual(elements[1], 0)), "division by zero");
    }
    Extent result = evaluator(elements);
    if (isa<CastOp>(op) && getElementTypeOrSelf(op->getResult(0)).isInteger(1))
      return isNot(isEqual(result, 0));
    return result;
  };
  inferContents(op->getResult(0), shapes, getElement);
}

static auto broadcasting(Evaluator evaluator = nullptr) {
  return [evaluator](Operation *op, ShapeAnalysis &shapes) {
    Shape shape;
    for (Value operand : op->getOperands())
      shape = shapes.requireBroadcastable(shape, shapes.getShape(operand));
    shapes.setShape(op->getResult(0), shape);
    if (evaluator)
      evaluate(op, evaluator, shapes);
    return success();
  };
}

static LogicalResult inferMul(MulOp op, ShapeAnalysis &shapes) {
  shapes.require(op.getFusedActivationFunction() == "NONE" ||
                     !isa<ComplexType>(op.getType().getElementType()),
                 "a complex product cannot have an activation");
  return broadcasting(product)(op, shapes);
}

static LogicalResult inferSelect(SelectOp op, ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = shapes.requireSameShape({op.getX(), op.getY()});
  if (failed(shape))
    return failure();
  Shape condition = shapes.getShape(op.getCondition());
  if (condition.size() > 1 && condition.size() != shape->size())
    return shapes.emitError() << "the condition has rank " << condition.size()
                              << " and the operands " << shape->size();
  if (shape->empty() && condition.size() == 1) {
    shapes.requireEqual(condition[0], 1, "the condition has {} rows, not {}");
    condition.clear();
  }
  for (auto [size, other] : llvm::zip(*shape, condition))
    size = shapes.requireEqual(
        size, other, "the operands have size {} where the condition has {}");
  shapes.setShape(op, *shape);
  if (shape->size() <= 1 &&
      shapes.getRank(op.getCondition()) <= shapes.getRank(op))
    evaluate(
        op, [](ArrayRef<Extent> x) { return select(x[0], x[1], x[2]); },
        shapes);
  return success();
}

static LogicalResult inferAddN(AddNOp op, ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = shapes.requireSameShape(op.getInputs());
  if (failed(shape))
    return failure();
  shapes.setShape(op, *shape);
  evaluate(op, sum, shapes);
  return success();
}

static LogicalResult inferBitcast(BitcastOp op, ShapeAnalysis &shapes) {
  int64_t from = op.getInput().getType().getElementTypeBitWidth();
  int64_t to = op.getType().getElementTypeBitWidth();
  Shape shape = shapes.getShape(op.getInput());
  if (from > to)
    shape.push_back(from / to);
  if (from < to)
    shapes.requireEqual(
        shape.empty() ? 0 : shape.pop_back_val(), to / from,
        "the last axis has size {}, where one element takes {}");
  shapes.setShape(op, shape);
  return success();
}

static LogicalResult inferFakeQuant(FakeQuantOp op, ShapeAnalysis &shapes) {
  shapes.require(op.getMin() < op.getMax(), "min has to be below max");
  return inferSameShape(op, shapes);
}

static LogicalResult inferBucketize(BucketizeOp op, ShapeAnalysis &shapes) {
  shapes.require(
      llvm::is_sorted(op.getBoundaries().getAsValueRange<FloatAttr>()),
      "the boundaries are not sorted");
  return inferSameShape(op, shapes);
}

void tflower::addElementwiseRules(ShapeRules &rules) {
  using X = ArrayRef<Extent>;
  rules.add<AddOp>(broadcasting(sum));
  rules.add<SubOp>(broadcasting([](X x) { return x[0] - x[1]; }));
  rules.add<MulOp>(inferMul);
  rules.add<DivOp>(broadcasting([](X x) { return truncDiv(x[0], x[1]); }));
  rules.add<FloorDivOp>(broadcasting([](X x) { return floorDiv(x[0], x[1]); }));
  rules.add<FloorModOp>(broadcasting([](X x) { return floorMod(x[0], x[1]); }));
  rules.add<MaximumOp, LogicalOrOp>(
      broadcasting([](X x) { return max(x[0], x[1]); }));
  rules.add<MinimumOp, LogicalAndOp>(
      broadcasting([](X x) { return min(x[0], x[1]); }));
  rules.add<EqualOp>(broadcasting([](X x) { return isEqual(x[0], x[1]); }));
  rules.add<NotEqualOp>(
      broadcasting([](X x) { return isNot(isEqual(x[0], x[1])); }));
  rules.add<GreaterOp>(broadcasting([](X x) { return isLess(x[1], x[0]); }));
  rules.add<GreaterEqualOp>(
      broadcasting([](X x) { return isAtLeast(x[0], x[1]); }));
  rules.add<LessOp>(broadcasting([](X x) { return isLess(x[0], x[1]); }));
  rules.add<LessEqualOp>(
      broadcasting([](X x) { return isAtLeast(x[1], x[0]); }));
  rules.add<AbsOp>(broadcasting([](X x) { return max(x[0], -x[0]); }));
  rules.add<NegOp>(broadcasting([](X x) { return -x[0]; }));
  rules.add<LogicalNotOp>(broadcasting([](X x) { return isNot(x[0]); }));
  rules.add<CastOp>(broadcasting([](X x) { return x[0]; }));
  rules.add<SelectV2Op>(
      broadcasting([](X x) { return select(x[0], x[1], x[2]); }));
  rules.add<SelectOp>(inferSelect);
  rules.add<AddNOp>(inferAddN);
  rules.add<BitcastOp>(inferBitcast);
  rules.add<FakeQuantOp>(inferFakeQuant);
  rules.add<BucketizeOp>(inferBucketize);
  rules.add<RealOp, ImagOp, ComplexAbsOp>(inferSameShape);

  rules.add<Atan2Op, BitwiseXorOp, PowOp, PReluOp, RightShiftOp,
            SquaredDifferenceOp>(broadcasting());
  rules.add<CeilOp, CosOp, DequantizeOp, EluOp, ExpOp, FloorOp, GeluOp,
            HardSwishOp, LeakyReluOp, LogOp, LogisticOp, Relu0To1Op, Relu1Op,
            Relu6Op, ReluOp, RoundOp, RsqrtOp, SignOp, SinOp, SqrtOp, SquareOp,
            TanhOp>(inferSameShape);
}
