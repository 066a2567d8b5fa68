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

/// Whether the memory of `tensor` may be needed after its function has ended.
static bool escapes(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    auto dispatch = dyn_cast<DispatchOp>(user);
    if (layer::isAlias(user))
      return escapes(user->getResult(0));
    return dispatch ? dispatch.getInPlace()
                    : !isa<scf::WhileOp, tensor::ExtractOp>(user);
  });
}

/// Whether a program computes `tensor`, and can copy it at next to no cost.
static bool isSmallResult(Value tensor) {
  constexpr int64_t maxElements = 1 << 14;
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && type.hasStaticShape() && type.getNumElements() > 0 &&
         type.getNumElements() <= maxElements && layer::isKernelType(type) &&
         isa_and_present<DispatchOp, scf::WhileOp>(
             getOwner(tensor, /*inPart=*/true).getDefiningOp());
}

void tflower::deliverResults(func::FuncOp function, const Device &device) {
  if (!function.getBody().hasOneBlock())
    return;
  Operation *end = function.front().getTerminator();
  for (OpOperand &result : end->getOpOperands())
    if (isSmallResult(result.get()) &&
        layer::skipReshapes(result.get())
            .getDefiningOp<tensor::ExtractSliceOp>())
      result.set(emitCopy(result.get(), {}, end, device));

  llvm::MapVector<Attribute, SmallVector<Operation *>> accesses;
  function.walk([&](Operation *op) {
    if (auto load = dyn_cast<ml_program::GlobalLoadOp>(op))
      accesses[load.getGlobal()].push_back(op);
    else if (auto store = dyn_cast<ml_program::GlobalStoreOp>(op))
      accesses[store.getGlobal()].push_back(op);
  });
  for (auto &[variable, ops] : accesses) {
    auto load = dyn_cast<ml_program::GlobalLoadOp>(ops.front());
    auto store = dyn_cast<ml_program::GlobalStoreOp>(ops.back());
    if (ops.size() != 2 || !load || !store || load->getParentOp() != function ||
        store->getParentOp() != function ||
        load.getType() != store.getValue().getType() ||
        !isSmallResult(store.getValue()) || escapes(load))
      continue;
    store.getValueMutable().set(emitCopy(store.getValue(), load, end, device));
    store->moveBefore(end);
  }
}
