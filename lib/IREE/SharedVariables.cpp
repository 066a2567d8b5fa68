//===- SharedVariables.cpp - Keeps variables' memory apart ----------------===//
//
// IREE lets two globals hold one buffer, and still updates either in place.
//
//===----------------------------------------------------------------------===//

#include "SharedVariables.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::tflower;

/// Adds `tensor`, and all that it may be a view of or be chosen from.
static void addSources(Value tensor, SetVector<Value> &sources) {
  if (!isa<TensorType>(tensor.getType()) || !sources.insert(tensor))
    return;
  Operation *op = tensor.getDefiningOp();
  if (!op) {
    unsigned position = cast<BlockArgument>(tensor).getArgNumber();
    for (BlockOperand &edge : tensor.getParentBlock()->getUses())
      addSources(cast<BranchOpInterface>(edge.getOwner())
                     .getSuccessorOperands(edge.getOperandNumber())[position],
                 sources);
  } else if (layer::isView(op) || isa<arith::SelectOp>(op) || isBarrier(op)) {
    for (Value operand : op->getOperands())
      addSources(operand, sources);
  }
}

/// IREE would drop any copy that it knows for one.
static Value buildHiddenCopy(ImplicitLocOpBuilder &b, Value tensor) {
  Scalar zero(b, createBarrier(b, Scalar::getIndex(b, 0)));
  return buildGenerate(b, getSizes(b, tensor), getElementTypeOrSelf(tensor),
                       [&](Scalars indices) {
                         indices[0] = indices[0] + zero;
                         return extract(b, tensor, indices);
                       });
}

void tflower::separateVariables(func::FuncOp function) {
  DenseMap<Value, Attribute> holders;
  function.walk(
      [&](ml_program::GlobalLoadOp load) { holders[load] = load.getGlobal(); });
  function.walk([&](ml_program::GlobalStoreOp store) {
    auto type = dyn_cast<RankedTensorType>(store.getValue().getType());
    // A scalar is only ever replaced as a whole.
    if (!type || type.getRank() == 0)
      return;
    SetVector<Value> sources;
    addSources(store.getValue(), sources);
    Attribute own = store.getGlobal();
    if (llvm::any_of(sources, [&](Value source) {
          return holders.lookup_or(source, own) != own;
        })) {
      ImplicitLocOpBuilder b(store.getLoc(), store);
      return store.getValueMutable().set(
          castTo(b, buildHiddenCopy(b, store.getValue()), type));
    }
    for (Value source : sources)
      holders[source] = own;
  });
}
