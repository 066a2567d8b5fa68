//===- Normalization.cpp - Clears the way for fusion ----------------------===//

#include "Fusion.h"
#include "tflower/Builders/Window.h"
#include "tflower/Dialect/IREEDialects.h"
#include "tflower/Transforms/ResolveDims.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// Takes away a barrier that was put before a reduction for IREE's sake.
static void removeBarrier(Operation *reduction) {
  auto isNamed = [](Operation *op, StringRef name) {
    return op && op->getName().getStringRef() == name && op->hasOneUse();
  };
  Operation *tie = reduction->getOperand(0).getDefiningOp();
  if (!isNamed(tie, "flow.tensor.tie_shape"))
    return;
  Operation *barrier = tie->getOperand(0).getDefiningOp();
  if (!isNamed(barrier, barrierName))
    return;
  reduction->setOperand(0, barrier->getOperand(0));
  SmallVector<Value> sizes = tie->getOperands().drop_front();
  tie->erase();
  barrier->erase();
  for (Value size : sizes)
    if (size.use_empty() && size.getDefiningOp<tensor::DimOp>())
      size.getDefiningOp()->erase();
}

static void expandAffineApplies(Operation *map) {
  map->walk([](affine::AffineApplyOp op) {
    OpBuilder b(op);
    if (auto values = affine::expandAffineMap(b, op.getLoc(), op.getAffineMap(),
                                              op.getOperands())) {
      op->replaceAllUsesWith(*values);
      op.erase();
    }
  });
}

/// Padding with the zero point becomes padding with 0, which a layer takes in.
static void centreBeforePadding(Operation *op) {
  std::optional<Centring> centring = matchCentring(op->getResult(0));
  auto pad =
      centring ? centring->bytes.getDefiningOp<tensor::PadOp>() : nullptr;
  Value filler = pad ? pad.getConstantPaddingValue() : Value();
  APInt known;
  if (!filler || !matchPattern(filler, m_ConstantInt(&known)) ||
      known.getSExtValue() != centring->zeroPoint || centring->zeroPoint == 0)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value centred = buildCentred(b, pad.getSource(), centring->zeroPoint);
  Type type = op->getResult(0).getType();
  if (getElementTypeOrSelf(centred) != getElementTypeOrSelf(type))
    return;
  Value zero = Scalar::get(b, getElementTypeOrSelf(type), 0);
  op->replaceAllUsesWith(tensor::PadOp::create(
      b, type, centred, pad.getMixedLowPad(), pad.getMixedHighPad(), zero));
}

void tflower::normalizeForFusion(func::FuncOp function) {
  for (Operation &op : function.getOps()) {
    if (isReduction(&op))
      removeBarrier(&op);
    if (isa<linalg::GenericOp>(op) && op.getNumResults() == 1) {
      expandAffineApplies(&op);
      centreBeforePadding(&op);
    }
  }
  // A tensor whose size is asked for would have to be stored.
  resolveDims(function);
}
