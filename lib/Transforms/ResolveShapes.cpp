//===- ResolveShapes.cpp - Writes the shape analysis into the IR ----------===//

#include "SizeLimits.h"
#include "tflower/Dialect/TFL/TFLOps.h"
#include "tflower/Passes.h"
#include "tflower/Shape/ExtentMaterializer.h"
#include "tflower/Shape/ShapeAnalysis.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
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
      : function(function), shapes(shapes), materializer(function),
        builder(function) {
    if (limitsSizes)
      limits.emplace(function, shapes, materializer);
  }

  /// Fails if every run is past a limit.
  LogicalResult run();

private:
  LogicalResult resolve(Block &block);
  void emitChecks(Operation *op);
  void refineType(Value value);
  void replaceByContents(OpResult result);

  func::FuncOp function;
  ShapeAnalysis &shapes;
  ExtentMaterializer materializer;
  OpBuilder builder;
  std::optional<SizeLimits> limits;
  std::set<Extent::Key> checked;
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
  // Floats are followed only for the integers that come of them.
  if (!contents || getElementTypeOrSelf(result).isF32() ||
      llvm::any_of(*contents, std::mem_fn(&Extent::readsElements)))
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
      if (limits && op->getNumRegions() == 0 &&
          failed(limits->limitElements(op, result)))
        return failure();
      refineType(result);
      if (limits)
        limits->limitContents(result);
      replaceByContents(result);
    }
  }
  return success();
}

LogicalResult Resolver::run() {
  emitChecks(function);
  for (Value argument : function.getArguments())
    if (limits && failed(limits->limitElements(function, argument)))
      return failure();
  return failure(failed(resolve(function.front())) ||
                 (limits && failed(limits->limitMemory())));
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
        failed(Resolver(function, shapes, limitsSizes).run()))
      return signalPassFailure();

    eraseDeadOps(function);
    function.setType(
        FunctionType::get(&getContext(), function.getArgumentTypes(),
                          function.front().getTerminator()->getOperandTypes()));
    function->setAttr(sizesResolvedAttrName, UnitAttr::get(&getContext()));
  }
};
} // namespace
