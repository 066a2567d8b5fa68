//===- ResolveShapes.cpp - Writes the shape analysis into the IR ----------===//

#include "tflower/Builders/Scalar.h"
#include "tflower/Dialect/TFLOps.h"
#include "tflower/Passes.h"
#include "tflower/Shape/ExtentMaterializer.h"
#include "tflower/Shape/ShapeAnalysis.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <set>

namespace mlir::tflower {
#define GEN_PASS_DEF_RESOLVESHAPESPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

static bool isTFL(Operation *op) {
  return isa_and_present<TFL::TFLDialect>(op->getDialect());
}

namespace {
class Resolver {
public:
  Resolver(func::FuncOp function, ShapeAnalysis &shapes, bool limitsSizes)
      : shapes(shapes), materializer(function), builder(function),
        limitsSizes(limitsSizes) {
    emitChecks(function);
    for (Value argument : function.getArguments())
      limitSize(function, argument);
  }

  /// Fails if a tensor is too large in every run.
  LogicalResult resolve(Block &block);

private:
  void emitChecks(Operation *op);
  void limitSize(Operation *op, Value tensor);
  void limitContents(OpResult result);
  void refineType(Value value);
  void replaceByContents(OpResult result);

  ShapeAnalysis &shapes;
  ExtentMaterializer materializer;
  OpBuilder builder;
  bool limitsSizes;
  std::set<Extent::Key> checked;
  std::set<std::vector<Extent::Key>> limited;
  std::set<std::pair<Extent::Key, unsigned>> limitedElements;
  bool hasFailed = false;
};
} // namespace

void Resolver::emitChecks(Operation *op) {
  for (const SizeCheck &check : shapes.getChecks(op)) {
    // A check in a region may never run, so it stays there and covers no other.
    bool alwaysRuns =
        isa<func::FuncOp>(op) || isa<func::FuncOp>(op->getParentOp());
    if (checked.count(check.condition.getKey()))
      continue;
    builder.setInsertionPoint(op);
    if (alwaysRuns) {
      checked.insert(check.condition.getKey());
      materializer.hoist(builder, check.condition);
    }
    Value holds =
        materializer.getCondition(builder, op->getLoc(), check.condition);
    cf::AssertOp::create(builder, op->getLoc(), holds, check.message);
  }
}

/// Whether only running `op` tells the size.
static bool isFoundBy(Operation *op, const Extent &size,
                      DenseSet<const Atom *> &seen) {
  if (size.followsFromInputSizes())
    return false;
  for (const Extent::Term &term : size.getTerms())
    for (const Atom *atom : term.factors)
      if (seen.insert(atom).second &&
          ((atom->value && atom->value.getDefiningOp() == op) ||
           llvm::any_of(atom->operands, [&](const Extent &operand) {
             return isFoundBy(op, operand, seen);
           })))
        return true;
  return false;
}

// The checks run in the order of the ops, and each size is a small formula of
// sizes that have passed theirs. So no size can overflow.
void Resolver::limitSize(Operation *op, Value tensor) {
  if (!limitsSizes)
    return;
  constexpr int64_t limit = int64_t{1} << 31;
  constexpr StringLiteral problem = "a tensor would have 2^31 elements or more";
  Shape shape = shapes.getShape(tensor);
  std::vector<Extent::Key> key;
  int64_t known = 1;
  DenseSet<const Atom *> seen;
  for (const Extent &size : shape) {
    if (isFoundBy(op, size, seen))
      return;
    key.push_back(size.getKey());
    known = std::min(
        known * std::clamp<int64_t>(size.getConstant().value_or(1), 1, limit),
        limit);
  }
  if (known == limit && !std::exchange(hasFailed, true))
    emitError(op->getLoc(), problem);
  if (getConstants(shape) || limited.count(key))
    return;

  builder.setInsertionPoint(op);
  if (isa<func::FuncOp>(op) || isa<func::FuncOp>(op->getParentOp())) {
    limited.insert(key);
    if (llvm::all_of(shape, std::mem_fn(&Extent::followsFromInputSizes)))
      materializer.hoist(builder, 0);
  } else if (llvm::any_of(op->getOperands(), [&](Value operand) {
               return isa<TensorType>(operand.getType()) &&
                      shapes.getShape(operand) == shape;
             })) {
    return;
  }
  SmallVector<Value> sizes;
  for (const Extent &size : shape)
    if (!size.getConstant())
      sizes.push_back(materializer.get(builder, op->getLoc(), size));
  ImplicitLocOpBuilder b(op->getLoc(), builder);
  Scalar count = Scalar::getIndex(b, known);
  for (Value size : sizes)
    count = min(count * clamp({b, size}, 1, limit), limit);
  cf::AssertOp::create(b, count < limit,
                       getEscapedLayerName(op) + ": " + problem.str());
}

// The analysis reasons about whole numbers, where the model's own arithmetic on
// sizes would wrap around.
void Resolver::limitContents(OpResult result) {
  std::optional<Shape> contents = shapes.getTrackedContents(result);
  if (!limitsSizes || !contents)
    return;
  Operation *op = result.getOwner();
  unsigned width = cast<ShapedType>(result.getType()).getElementTypeBitWidth();
  for (const Extent &element : *contents) {
    if (width == 1 || element.getConstant() || element.readsElements())
      continue;
    Bounds bounds = element.getBounds();
    bool fits = width == 64
                    ? bounds.min > -INT64_MAX && bounds.max < INT64_MAX
                    : bounds.min >= INT32_MIN && bounds.max <= INT32_MAX;
    if (fits || limitedElements.count({element.getKey(), width}))
      continue;
    builder.setInsertionPointAfter(op);
    if (isa<func::FuncOp>(op->getParentOp())) {
      limitedElements.insert({element.getKey(), width});
      materializer.hoist(builder, element);
    }
    Value number = materializer.get(builder, op->getLoc(), element);
    ImplicitLocOpBuilder b(op->getLoc(), builder);
    Scalar value(b, number);
    Scalar holds = value >= std::max(bounds.min, llvm::minIntN(width));
    holds = holds & (value <= std::min(bounds.max, llvm::maxIntN(width)));
    cf::AssertOp::create(b, holds,
                         getEscapedLayerName(op) +
                             ": its arithmetic on sizes overflows");
  }
}

void Resolver::refineType(Value value) {
  auto stored = cast<TensorType>(value.getType());
  value.setType(stored.clone(getStaticShape(shapes.getShape(value))));
  if (value.getType() == stored)
    return;

  // Ops of other dialects keep the type that they were verified with.
  builder.setInsertionPointAfterValue(value);
  for (OpOperand &use : llvm::make_early_inc_range(value.getUses()))
    if (!isTFL(use.getOwner()) &&
        !isa<func::ReturnOp, tensor::DimOp>(use.getOwner()))
      use.set(tensor::CastOp::create(builder, value.getLoc(), stored, value));
}

void Resolver::replaceByContents(OpResult result) {
  std::optional<Shape> contents = shapes.getTrackedContents(result);
  if (!contents || llvm::any_of(*contents, std::mem_fn(&Extent::readsElements)))
    return;
  builder.setInsertionPointAfter(result.getOwner());
  result.replaceAllUsesWith(materializer.getTensor(
      builder, result.getLoc(), cast<RankedTensorType>(result.getType()),
      *contents));
}

LogicalResult Resolver::resolve(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!isTFL(op) || isa<TFL::ConstOp, TFL::QConstOp>(op))
      continue;
    emitChecks(op);
    for (Region &region : op->getRegions()) {
      for (BlockArgument argument : region.getArguments())
        refineType(argument);
      if (failed(resolve(region.front())))
        return failure();
    }
    for (OpResult result : op->getResults()) {
      if (!isa<TensorType>(result.getType()))
        continue;
      if (op->getNumRegions() == 0)
        limitSize(op, result);
      refineType(result);
      limitContents(result);
      replaceByContents(result);
    }
  }
  return failure(hasFailed);
}

namespace {
struct ResolveShapesPass
    : tflower::impl::ResolveShapesPassBase<ResolveShapesPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!TFL::containsTFL(function))
      return;

    ShapeAnalysis shapes(/*trustTypes=*/false);
    if (failed(shapes.run(function)) ||
        failed(
            Resolver(function, shapes, limitsSizes).resolve(function.front())))
      return signalPassFailure();

    eraseDeadOps(function);
    function.setType(
        FunctionType::get(&getContext(), function.getArgumentTypes(),
                          function.front().getTerminator()->getOperandTypes()));
    function->setAttr(sizesResolvedAttrName, UnitAttr::get(&getContext()));
  }
};
} // namespace
