//===- UpdateInPlace.cpp - Keeps updated tensors in one place -------------===//

#include "UpdateInPlace.h"
#include "Kernels/CPU/Moves.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

using namespace mlir;
using namespace mlir::tflower;

/// Whether all that reads `tensor`, or a view of it, comes before `last`.
static bool endsAt(Value tensor, OpOperand &last) {
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (layer::isAlias(user))
      return endsAt(user->getResult(0), last);
    return &use == &last || (user->getBlock() == last.getOwner()->getBlock() &&
                             user->isBeforeInBlock(last.getOwner()));
  });
}

/// The first tensor that had the memory of this one. With `inPart`, that may
/// be a larger one.
static Value getOwner(Value tensor, bool inPart) {
  Operation *op = tensor.getDefiningOp();
  auto dispatch = dyn_cast_if_present<DispatchOp>(op);
  if (dispatch && dispatch.getInPlace())
    return getOwner(dispatch.getArguments()[0], inPart);
  return (inPart ? layer::isAlias(op) : layer::isReshape(op))
             ? getOwner(op->getOperand(0), inPart)
             : tensor;
}

static void emitUpdates(Block &block, bool ownsArguments,
                        const Device &device) {
  for (auto op : llvm::to_vector(block.getOps<tensor::InsertSliceOp>())) {
    Value whole = layer::skipReshapes(op.getDest());
    bool isOwn = whole.getParentBlock() == &block &&
                 (whole.getDefiningOp<DispatchOp>() ||
                  (ownsArguments && isa<BlockArgument>(whole)));
    if (!isOwn || !endsAt(whole, op.getDestMutable()))
      op.getDestMutable().set(emitCopy(op.getDest(), {}, op, device));
    op.replaceAllUsesWith(emitUpdate(op, device));
    op.erase();
  }
}

void tflower::updateInPlace(scf::WhileOp loop, const Device &device) {
  emitUpdates(*loop.getBeforeBody(), /*ownsArguments=*/false, device);
  emitUpdates(*loop.getAfterBody(), /*ownsArguments=*/true, device);

  Operation *yield = loop.getYieldOp();
  SmallVector<BlockArgument> moved;
  for (BlockArgument carried : loop.getAfterArguments()) {
    if (!isa<TensorType>(carried.getType()))
      continue;
    OpOperand &first = loop->getOpOperand(carried.getArgNumber());
    first.set(emitCopy(first.get(), {}, loop, device));
    OpOperand &next = yield->getOpOperand(carried.getArgNumber());
    if (getOwner(next.get(), /*inPart=*/false) == carried)
      continue;
    moved.push_back(carried);
    // Another carried tensor may be overwritten first.
    Value owner = getOwner(next.get(), /*inPart=*/true);
    if (llvm::is_contained(loop.getAfterArguments(), owner))
      next.set(emitCopy(next.get(), {}, yield, device));
  }
  for (BlockArgument carried : moved) {
    OpOperand &next = yield->getOpOperand(carried.getArgNumber());
    next.set(emitCopy(next.get(), carried, yield, device));
  }
}

void tflower::updateVariables(func::FuncOp function, const Device &device) {
  DenseMap<Attribute, int> reads;
  function.walk([&](ml_program::GlobalLoadOp op) { ++reads[op.getGlobal()]; });
  for (auto op : llvm::to_vector(function.getOps<tensor::InsertSliceOp>())) {
    auto read = op.getDest().getDefiningOp<ml_program::GlobalLoadOp>();
    if (!read || reads[read.getGlobal()] > 1 ||
        read->getBlock() != op->getBlock() || !op.getType().hasStaticShape() ||
        !layer::isKernelType(op.getType()) ||
        !endsAt(read, op.getDestMutable()))
      continue;
    op.replaceAllUsesWith(emitUpdate(op, device));
    op.erase();
  }
}
