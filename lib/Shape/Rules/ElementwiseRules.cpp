//===- ElementwiseRules.cpp - Shapes of ops that map elements -------------===//

#include "ShapeRules.h"
#include "SizeArithmetic.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static void evaluate(Operation *op, ShapeAnalysis &shapes) {
  auto getElement = [&](const Position &position) -> std::optional<Extent> {
    Shape elements;
    for (Value operand : op->getOperands()) {
      Shape shape = shapes.getShape(operand);
      // The condition of SELECT picks rows.
      ArrayRef<int64_t> all = position;
      if (shape.size() > all.size())
        return std::nullopt;
      Position source(isa<SelectOp>(op) ? all.take_front(shape.size())
                                        : all.take_back(shape.size()));
      for (auto [index, size] : llvm::zip_equal(source, shape))
        index = size == 1 ? 0 : index;
      std::optional<Extent> element = getElementAt(operand, source, shapes);
      if (!element)
        return std::nullopt;
      elements.push_back(*element);
    }
    return computeElement(op, elements, shapes);
  };
  inferContents(op->getResult(0), shapes, getElement);
}

static LogicalResult inferMap(Operation *op, ShapeAnalysis &shapes) {
  Shape shape;
  for (Value operand : op->getOperands())
    shape = shapes.requireBroadcastable(shape, shapes.getShape(operand));
  shapes.setShape(op->getResult(0), shape);
  evaluate(op, shapes);
  return success();
}

static LogicalResult inferMul(MulOp op, ShapeAnalysis &shapes) {
  shapes.require(op.getFusedActivationFunction() == "NONE" ||
                     !isa<ComplexType>(op.getType().getElementType()),
                 "a complex product cannot have an activation");
  return inferMap(op, shapes);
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
  evaluate(op, shapes);
  return success();
}

static LogicalResult inferAddN(AddNOp op, ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = shapes.requireSameShape(op.getInputs());
  if (failed(shape))
    return failure();
  shapes.setShape(op, *shape);
  evaluate(op, shapes);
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
  rules.add<MulOp>(inferMul);
  rules.add<SelectOp>(inferSelect);
  rules.add<AddNOp>(inferAddN);
  rules.add<BitcastOp>(inferBitcast);
  rules.add<FakeQuantOp>(inferFakeQuant);
  rules.add<BucketizeOp>(inferBucketize);
  rules.add<AbsOp, AddOp, Atan2Op, BitwiseXorOp, CastOp, CeilOp, DivOp, EqualOp,
            FloorDivOp, FloorModOp, FloorOp, GreaterEqualOp, GreaterOp,
            LessEqualOp, LessOp, LogicalAndOp, LogicalNotOp, LogicalOrOp,
            MaximumOp, MinimumOp, NegOp, NotEqualOp, PowOp, PReluOp, Relu0To1Op,
            Relu1Op, Relu6Op, ReluOp, RightShiftOp, RoundOp, RsqrtOp,
            SelectV2Op, SignOp, SqrtOp, SquaredDifferenceOp, SquareOp, SubOp>(
      inferMap);
  rules
      .add<ComplexAbsOp, CosOp, DequantizeOp, EluOp, ExpOp, GeluOp, HardSwishOp,
           ImagOp, LeakyReluOp, LogOp, LogisticOp, RealOp, SinOp, TanhOp>(
          inferSameShape);
}
