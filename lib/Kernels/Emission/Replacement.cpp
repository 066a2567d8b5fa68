//===- Replacement.cpp - Puts dispatches in the place of layers -----------===//

#include "Replacement.h"
#include "tflower/Shape/ShapeAnalysis.h"
#include "tflower/Transforms/DeadOps.h"
#include "tflower/Transforms/Interruption.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::tflower;

LogicalResult
tflower::emitLayers(func::FuncOp function,
                    function_ref<LogicalResult(Operation *)> emit) {
  SmallVector<Operation *> layers;
  for (Operation &op : function.getOps()) {
    if (isa<layer::ReduceOp>(op))
      return op.emitOpError(
          "needs tflower-fuse-layers before it gets a kernel");
    if (layer::isLayer(&op) || isa<layer::AttentionOp, layer::SortOp>(op))
      layers.push_back(&op);
  }
  for (Operation *op : llvm::reverse(layers))
    if (isInterrupted(function.getContext()) || failed(emit(op)))
      return failure();
  eraseDeadOps(function);
  return success();
}

static StringRef getWork(const Layer &layer) {
  if (layer.kind == Layer::Kind::Depthwise)
    return "depthwise convolution";
  if (layer.kind == Layer::Kind::MaxPool || layer.kind == Layer::Kind::SumPool)
    return "pool";
  return layer.window.empty() ? "matrix product" : "convolution";
}

void tflower::replaceGroups(ArrayRef<const Group *> groups,
                            DispatchOp dispatch) {
  Builder b(dispatch);
  SetVector<Attribute> layers;
  auto note = [&](StringRef work, Operation *op) {
    layers.insert(b.getStrArrayAttr({work, getLayerName(op)}));
  };
  // A table stands for several layers.
  auto noteFused = [&](Operation *op) {
    note(fusedWorkName, op);
    op->getLoc()->walk([&](Location part) {
      auto named = dyn_cast<NameLoc>(part);
      if (named)
        layers.insert(b.getStrArrayAttr({fusedWorkName, named.getName()}));
      return named ? WalkResult::skip() : WalkResult::advance();
    });
  };
  for (const Group *group : groups) {
    if (group->layer)
      note(getWork(*group->layer), group->op);
    for (Operation *op : group->getInlined())
      if (isa<layer::ReduceOp, linalg::TransposeOp>(op))
        note(isa<layer::ReduceOp>(op) ? "reduction" : "transpose", op);
  }
  if (layers.empty())
    note("map", groups.back()->op);
  for (const Group *group : groups)
    for (Operation *op : group->getInlined())
      if (!layer::isView(op))
        noteFused(op);
  dispatch.setLayersAttr(b.getArrayAttr(layers.getArrayRef()));
  Value(groups.back()->result).replaceAllUsesWith(dispatch.getResult(0));
}

void tflower::dissolve(Operation *op, Value sums) {
  Block &body = op->getRegion(0).front();
  if (sums)
    body.getArgument(0).replaceAllUsesWith(sums);
  op->getResult(0).replaceAllUsesWith(layer::getYielded(op));
  for (Operation &inner : llvm::make_early_inc_range(body.without_terminator()))
    inner.moveBefore(op);
  op->erase();
}

SmallVector<const Group *> tflower::openChain(layer::ChainOp op,
                                              std::deque<Group> &storage) {
  SmallVector<Operation *> members;
  for (Operation &member : op.getBody().front().without_terminator())
    if (!layer::isReshape(&member))
      members.push_back(&member);
  dissolve(op);
  return llvm::map_to_vector(members, [&](Operation *member) -> const Group * {
    return &storage.emplace_back(member);
  });
}
