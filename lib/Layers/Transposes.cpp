//===- Transposes.cpp - Finds transposes that undo each other -------------===//

#include "Transposes.h"
#include "Group.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::tflower;

/// Few enough to fit one group.
constexpr size_t maxPathOps = 12;

/// Whether an axis of `tensor` is the last one of all that it is made from. The
/// ops on the way there go into `path`.
static bool comesFromLastAxis(Value tensor, int64_t axis,
                              SetVector<Operation *> &path) {
  if (axis == getInnerAxis(tensor))
    return true;
  Operation *op = tensor.getDefiningOp();
  if (!op)
    return false;
  path.insert(op);
  if (path.size() > maxPathOps)
    return false;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return slice.getDroppedDims().none() &&
           isOneInteger(slice.getMixedStrides()[axis]) &&
           comesFromLastAxis(slice.getSource(), axis, path);
  if (auto axes = layer::isReshape(op) ? matchAxes(op) : std::nullopt)
    return llvm::any_of(*axes, [&](auto pair) {
      return pair.second == axis &&
             comesFromLastAxis(op->getOperand(0), pair.first, path);
    });
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map || !layer::isMap(map) || layer::hasControlFlow(map) ||
      !map.getBlock()->getOps<tensor::ExtractOp>().empty())
    return false;
  AffineExpr loop = map.getIndexingMapsArray().back().getResult(axis);
  return llvm::all_of(map.getDpsInputOperands(), [&](OpOperand *input) {
    AffineMap indices = map.getMatchingIndexingMap(input);
    std::optional<unsigned> position = indices.getResultPosition(loop);
    // A map that is read repeatedly would be stored.
    return !position || (comesFromLastAxis(input->get(), *position, path) &&
                         (indices.isPermutation() ||
                          !path.contains(input->get().getDefiningOp())));
  });
}

void tflower::markUndoneTransposes(func::FuncOp function,
                                   const VectorUnit &unit) {
  for (auto last : function.getOps<linalg::TransposeOp>()) {
    SetVector<Operation *> path;
    if (!getBlockSide(last, unit) ||
        !comesFromLastAxis(last.getInput(),
                           last.getPermutation()[getInnerAxis(last.getInit())],
                           path))
      continue;
    path.insert(last);
    auto isPrivate = [&](Operation *op) {
      return op->getBlock() == last->getBlock() &&
             (op == last || llvm::all_of(op->getUsers(), [&](Operation *user) {
                return path.contains(user);
              }));
    };
    if (llvm::all_of(path, isPrivate))
      for (Operation *op :
           llvm::make_filter_range(path, llvm::IsaPred<linalg::TransposeOp>))
        op->setAttr(undoneName, UnitAttr::get(op->getContext()));
  }
}
