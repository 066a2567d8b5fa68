//===- ControlFlowRules.cpp - Shapes of branches, loops and variables -----===//

#include "ShapeRules.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

#include <set>

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// Checks that tensors which flow into each other have one type and rank.
static LogicalResult requireAlike(ValueRange from, ValueRange to,
                                  ArrayRef<Shape> toShapes, const Twine &what,
                                  ShapeAnalysis &shapes) {
  if (from.size() != to.size())
    return shapes.emitError() << what << " has " << from.size()
                              << " tensors instead of " << to.size();
  for (auto [i, source, target] : llvm::enumerate(from, to)) {
    if (!haveSameDataType({source, target}))
      return shapes.emitError() << what << " changes the type of tensor " << i;
    if (!toShapes.empty() &&
        shapes.getShape(source).size() != toShapes[i].size())
      return shapes.emitError() << what << " changes the rank of tensor " << i
                                << ", and compiled tensors have one rank";
  }
  return success();
}

static SmallVector<Shape> getShapes(ValueRange tensors, ShapeAnalysis &shapes) {
  return llvm::map_to_vector(
      tensors, [&](Value tensor) { return shapes.getShape(tensor); });
}

static LogicalResult inferIf(IfOp op, ShapeAnalysis &shapes) {
  requireScalar(op.getCond(), "the condition", shapes);
  FailureOr<ValueRange> first = shapes.visitRegion(op.getThenRegion(), {});
  if (failed(first) ||
      failed(requireAlike(*first, op.getResults(), {}, "a branch", shapes)))
    return failure();
  SmallVector<Shape> results = getShapes(*first, shapes);
  FailureOr<ValueRange> second = shapes.visitRegion(op.getElseRegion(), {});
  if (failed(second) || failed(requireAlike(*second, op.getResults(), results,
                                            "a branch", shapes)))
    return failure();

  for (auto [result, shape, other] :
       llvm::zip_equal(op.getResults(), results, *second)) {
    for (auto [axis, size, otherSize] :
         llvm::enumerate(shape, shapes.getShape(other)))
      if (size != otherSize)
        size = shapes.getUnknownSize(result, static_cast<int64_t>(axis));
    shapes.setShape(result, shape);
  }
  return success();
}

// Each size is taken to stay as it came in, until the body is seen to change
// it. An inner loop remembers those, or each level of nesting would double the
// sweeps.
static LogicalResult inferWhile(WhileOp op, ShapeAnalysis &shapes) {
  SmallVector<Shape> initial = getShapes(op.getInputs(), shapes);
  using Changing = std::set<std::pair<size_t, size_t>>;
  Value first = op.getResults().empty() ? Value() : op.getResult(0);
  auto changing = shapes.getEarlierPlan<Changing>(first);
  auto getShapesOf = [&](ValueRange carried) {
    SmallVector<Shape> result = initial;
    for (auto [i, shape] : llvm::enumerate(result))
      for (auto [axis, size] : llvm::enumerate(shape))
        if (changing.count({i, axis}))
          size = shapes.getUnknownSize(carried[i], static_cast<int64_t>(axis));
    return result;
  };
  ValueRange condArguments = op.getCond().getArguments();
  ValueRange bodyArguments = op.getBody().getArguments();
  for (ValueRange carried :
       {condArguments, bodyArguments, ValueRange(op.getResults())})
    if (failed(requireAlike(carried, op.getInputs(), {}, "the loop", shapes)))
      return failure();

  for (size_t known = SIZE_MAX; known != changing.size();) {
    known = changing.size();
    SmallVector<Shape> arguments = getShapesOf(bodyArguments);
    FailureOr<ValueRange> next = shapes.visitRegion(op.getBody(), arguments);
    if (failed(next) || failed(requireAlike(*next, op.getInputs(), initial,
                                            "the body", shapes)))
      return failure();
    for (auto [i, tensor] : llvm::enumerate(*next))
      for (auto [axis, size] : llvm::enumerate(shapes.getShape(tensor)))
        if (size != arguments[i][axis])
          changing.insert({i, axis});
  }
  if (first)
    shapes.setPlan(first, changing);

  FailureOr<ValueRange> goesOn =
      shapes.visitRegion(op.getCond(), getShapesOf(condArguments));
  if (failed(goesOn))
    return failure();
  if (goesOn->size() != 1 || !isTensorOf(goesOn->front().getType(), "bool"))
    return shapes.emitError() << "the condition has to be one boolean";
  for (auto [result, shape] :
       llvm::zip_equal(op.getResults(), getShapesOf(op.getResults())))
    shapes.setShape(result, shape);
  return success();
}

static LogicalResult inferYield(YieldOp op, ShapeAnalysis &shapes) {
  auto loop = dyn_cast<WhileOp>(op->getParentOp());
  if (loop && op->getParentRegion() == &loop.getCond() &&
      op.getNumOperands() == 1)
    requireScalar(op.getOperand(0), "the condition", shapes);
  return success();
}

/// The type of the variable that `tensor` is read from or assigned to.
static FailureOr<RankedTensorType> getVariableType(Operation *op,
                                                   FlatSymbolRefAttr name,
                                                   Value tensor,
                                                   ShapeAnalysis &shapes) {
  auto variable =
      SymbolTable::lookupNearestSymbolFrom<ml_program::GlobalOp>(op, name);
  auto type =
      variable ? dyn_cast<RankedTensorType>(variable.getType()) : nullptr;
  if (!type || type.getElementType() != getStorageType(tensor.getType()))
    return shapes.emitError() << "there is no variable " << name << " of type "
                              << getDataTypeName(tensor.getType());
  return type;
}

static LogicalResult inferRead(ReadVariableOp op, ShapeAnalysis &shapes) {
  auto type = getVariableType(op, op.getVariableAttr(), op, shapes);
  if (failed(type))
    return failure();
  Shape shape;
  for (int64_t axis : llvm::seq(type->getRank()))
    shape.push_back(type->isDynamicDim(axis) ? shapes.getUnknownSize(op, axis)
                                             : type->getDimSize(axis));
  shapes.setShape(op, shape);
  return success();
}

static LogicalResult inferAssign(AssignVariableOp op, ShapeAnalysis &shapes) {
  auto type = getVariableType(op, op.getVariableAttr(), op.getValue(), shapes);
  if (failed(type))
    return failure();
  if (type->getRank() != shapes.getRank(op.getValue()))
    return shapes.emitError()
           << "the variable has rank " << type->getRank()
           << " and its new value " << shapes.getRank(op.getValue());
  for (auto [size, held] :
       llvm::zip_equal(shapes.getShape(op.getValue()), type->getShape()))
    if (ShapedType::isStatic(held))
      shapes.requireEqual(
          size, held, "the new value has size {} where the variable has {}");
  return success();
}

void tflower::addControlFlowRules(ShapeRules &rules) {
  rules.add<IfOp>(inferIf);
  rules.add<WhileOp>(inferWhile);
  rules.add<YieldOp>(inferYield);
  rules.add<ReadVariableOp>(inferRead);
  rules.add<AssignVariableOp>(inferAssign);
}
