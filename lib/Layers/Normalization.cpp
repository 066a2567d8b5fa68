//===- Normalization.cpp - Clears the way for layers ----------------------===//

#include "Normalization.h"
#include "Arithmetic.h"
#include "Group.h"
#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

std::optional<Centring> tflower::getCentring(Value result) {
  auto map = result.getDefiningOp<linalg::GenericOp>();
  if (!map || map.getNumResults() != 1 || map.getNumDpsInputs() != 1 ||
      !llvm::all_of(map.getIndexingMapsArray(),
                    std::mem_fn(&AffineMap::isIdentity)))
    return std::nullopt;
  auto subtract = map.getBody()
                      ->getTerminator()
                      ->getOperand(0)
                      .getDefiningOp<layer::SubtractZeroPointOp>();
  if (!subtract || subtract.getInput() != map.getBody()->getArgument(0) ||
      !subtract.getInput().getType().isInteger(8) ||
      !llvm::isInt<8>(subtract.getZeroPoint()))
    return std::nullopt;
  return Centring{map.getInputs()[0], subtract.getZeroPoint()};
}

void tflower::removeBarrier(Operation *reduction) {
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
  std::optional<Centring> centring = getCentring(op->getResult(0));
  auto pad =
      centring ? centring->bytes.getDefiningOp<tensor::PadOp>() : nullptr;
  Value filler = pad ? pad.getConstantPaddingValue() : Value();
  APInt known;
  if (!filler || !matchPattern(filler, m_ConstantInt(&known)) ||
      known.getSExtValue() != centring->zeroPoint || centring->zeroPoint == 0 ||
      !getElementTypeOrSelf(op->getResult(0)).isInteger(16))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = op->getResult(0).getType();
  Value centred = buildSubtractZeroPoint(
      b, pad.getSource(), centring->zeroPoint, getElementTypeOrSelf(type));
  nameArithmetic(centred.getDefiningOp<linalg::GenericOp>());
  Value zero = Scalar::get(b, getElementTypeOrSelf(type), 0);
  op->replaceAllUsesWith(tensor::PadOp::create(
      b, type, centred, pad.getMixedLowPad(), pad.getMixedHighPad(), zero));
}

void tflower::normalizeMaps(func::FuncOp function) {
  for (auto map : function.getOps<linalg::GenericOp>()) {
    if (map.getNumResults() != 1)
      continue;
    nameArithmetic(map);
    expandAffineApplies(map);
    centreBeforePadding(map);
  }
}

static Value buildUniform(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                          Value element) {
  return buildGenerate(b, sizes, element.getType(),
                       [&](const Scalars &) { return Scalar(b, element); });
}

static void joinBorders(tensor::PadOp pad) {
  Value filler = pad.getConstantPaddingValue();
  if (!filler || !layer::isKernelType(pad.getType()))
    return;
  ImplicitLocOpBuilder b(pad.getLoc(), pad);
  if (filler.getParentBlock() == pad.getBody())
    filler = b.clone(*filler.getDefiningOp())->getResult(0);
  Value padded = pad.getSource();
  for (auto [axis, low, high] :
       llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
    SmallVector<Value> parts{padded};
    for (auto [amount, isBefore] : {std::pair(low, true), {high, false}}) {
      if (isZeroInteger(amount))
        continue;
      Sizes sizes = getSizes(b, padded);
      sizes[axis] = getAsOpFoldResult(Scalar::getIndex(b, amount));
      parts.insert(isBefore ? parts.begin() : parts.end(),
                   buildUniform(b, sizes, filler));
    }
    if (parts.size() > 1)
      padded = tensor::ConcatOp::create(b, static_cast<int64_t>(axis), parts);
  }
  pad.replaceAllUsesWith(castTo(b, padded, pad.getType()));
}

void tflower::spellOutFills(func::FuncOp function) {
  DenseSet<Operation *> constant = findConstantOps(function);
  for (auto pad : function.getOps<tensor::PadOp>())
    if (!constant.contains(pad))
      joinBorders(pad);
  for (auto fill : function.getOps<linalg::FillOp>()) {
    if (!layer::fitsKernel(fill) ||
        fill.value().getType() != getElementTypeOrSelf(fill.output()))
      continue;
    ImplicitLocOpBuilder b(fill.getLoc(), fill);
    Value map = buildUniform(b, getSizes(b, fill.output()), fill.value());
    fill.result().replaceUsesWithIf(
        castTo(b, map, fill.result().getType()), [](OpOperand &use) {
          auto user = dyn_cast<linalg::LinalgOp>(use.getOwner());
          return !user || !user.isDpsInit(&use);
        });
  }
}

static void makeBatchOfOne(linalg::MatmulOp op) {
  bool isTransposed = isa<linalg::MatmulTransposeBOp>(op.getOperation());
  auto fill = op.getOutputs()[0].getDefiningOp<linalg::FillOp>();
  if (!fill || (!isTransposed && op.hasUserDefinedMaps()) ||
      op.getCast() != linalg::TypeFn::cast_signed ||
      ShapedType::isStaticShape(getShape(op.getInputs()[1])))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<ReassociationIndices> axes{{0, 1}, {2}};
  auto getBatchSizes = [&](Value matrix) {
    Sizes sizes = getSizes(b, matrix);
    sizes.insert(sizes.begin(), b.getIndexAttr(1));
    return sizes;
  };
  SmallVector<Value> factors = op.getInputs();
  if (isTransposed)
    factors[1] = buildTranspose(b, factors[1], {1, 0});
  for (Value &factor : factors) {
    auto type =
        RankedTensorType::Builder(cast<RankedTensorType>(factor.getType()))
            .insertDim(1, 0);
    factor = tensor::ExpandShapeOp::create(b, RankedTensorType(type), factor,
                                           axes, getBatchSizes(factor));
  }
  Value zeros = buildFill(b, getBatchSizes(fill.output()), {b, fill.value()});
  Value sums = linalg::BatchMatmulOp::create(b, zeros.getType(), factors, zeros)
                   .getResult(0);
  op.getResult(0).replaceAllUsesWith(
      castTo(b, tensor::CollapseShapeOp::create(b, sums, axes), op.getType(0)));
  op.erase();
}

void tflower::batchDynamicProducts(func::FuncOp function) {
  for (auto op : llvm::to_vector(function.getOps<linalg::MatmulOp>()))
    if (op.hasPureTensorSemantics())
      makeBatchOfOne(op);
}
