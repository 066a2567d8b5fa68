//===- FoldWeights.cpp - Decodes constant weights at compile time ---------===//

#include "tflower/Dialect/TFL/NarrowWeights.h"
#include "tflower/Dialect/TFL/TFLOps.h"
#include "tflower/Passes.h"
#include "tflower/Patterns.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;

static LogicalResult foldFloat16(TFL::DequantizeOp op,
                                 PatternRewriter &rewriter) {
  DenseFPElementsAttr halves;
  if (!matchPattern(op.getInput(), m_Constant(&halves)))
    return rewriter.notifyMatchFailure(op, "the input is not a float constant");
  DenseElementsAttr floats =
      halves.mapValues(rewriter.getF32Type(), [](const APFloat &half) {
        return APInt::floatToBits(half.convertToFloat());
      });
  Value folded =
      TFL::ConstOp::create(rewriter, op.getLoc(), floats.getType(), floats);
  // A terminator has to keep its types, and the file may have stored no shape.
  rewriter.replaceUsesWithIf(op.getResult(), folded, [&](OpOperand &use) {
    return folded.getType() == use.get().getType() ||
           !use.getOwner()->hasTrait<OpTrait::IsTerminator>();
  });
  if (op->use_empty())
    rewriter.eraseOp(op);
  return success();
}

namespace {
/// The scales and zero points of weights that have one of each, or one for each
/// index of an axis.
struct Encoding {
  explicit Encoding(Type elementType)
      : type(cast<quant::QuantizedType>(elementType)) {
    if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
      scales.assign(perAxis.getScales());
      zeroPoints.assign(perAxis.getZeroPoints());
      axis = perAxis.getQuantizedDimension();
    } else {
      scales = {cast<quant::UniformQuantizedType>(type).getScale()};
      zeroPoints = {cast<quant::UniformQuantizedType>(type).getZeroPoint()};
    }
  }

  /// The same bits and scales, with a sign and without zero points.
  Type getSymmetricType() const {
    unsigned width = type.getStorageTypeIntegralWidth();
    if (!axis)
      return quant::UniformQuantizedType::get(
          quant::QuantizationFlags::Signed, type.getStorageType(),
          type.getExpressedType(), scales.front(), 0, llvm::minIntN(width),
          llvm::maxIntN(width));
    return quant::UniformQuantizedPerAxisType::get(
        quant::QuantizationFlags::Signed, type.getStorageType(),
        type.getExpressedType(), scales, SmallVector<int64_t>(scales.size(), 0),
        *axis, llvm::minIntN(width), llvm::maxIntN(width));
  }

  quant::QuantizedType type;
  SmallVector<double> scales;
  SmallVector<int64_t> zeroPoints;
  std::optional<int32_t> axis;
};
} // namespace

/// Whether LiteRT's kernel takes the weights to be signed and symmetric,
/// whatever their type says. Old dynamic-range models rely on that: they store
/// int8 as uint8. Where LiteRT refuses the weights instead, the type holds.
static bool assumesSymmetry(Operation *op, const Encoding &weights) {
  bool isFloat = !TFL::isQuantized(op->getResultTypes()[0]);
  bool startsAtZero = weights.zeroPoints.front() == 0;
  return TypeSwitch<Operation *, bool>(op)
      .Case<TFL::BatchMatMulOp, TFL::DetectionPostProcessOp>(
          [](auto) { return false; })
      .Case<TFL::DepthwiseConv2DOp, TFL::TransposeConvOp>(
          [&](auto) { return weights.type.isSigned(); })
      .Case([&](TFL::EmbeddingLookupOp) { return isFloat && startsAtZero; })
      .Case([&](TFL::FullyConnectedOp) {
        if (isFloat)
          return startsAtZero && llvm::all_equal(weights.zeroPoints);
        return weights.axis && weights.type.getStorageTypeIntegralWidth() == 8;
      })
      .Default(isFloat);
}

/// Gives an operand the type that LiteRT reads it as. Returns whether that is
/// another one.
static bool retypeWeights(OpOperand &operand, PatternRewriter &rewriter) {
  Operation *op = operand.getOwner();
  auto constant = operand.get().getDefiningOp<TFL::QConstOp>();
  Type type = operand.get().getType();
  if (!TFL::isTensorOf(type, "qint8 qint8/axis quint8 quint8/axis") &&
      !(constant && TFL::isTensorOf(type, "qint4 qint4/axis")))
    return false;
  Encoding encoding(getElementTypeOrSelf(type));
  if (!assumesSymmetry(op, encoding))
    return false;
  // A convolution reads only the first scale of a uint8 filter.
  if (isa<TFL::Conv2DOp>(op) && !encoding.type.isSigned())
    encoding.axis.reset();
  Type symmetric = cast<TensorType>(type).clone(encoding.getSymmetricType());
  if (symmetric == type)
    return false;

  Value weights;
  if (constant) {
    weights =
        TFL::QConstOp::create(rewriter, constant.getLoc(), symmetric,
                              TypeAttr::get(symmetric), constant.getValue());
  } else {
    Value bytes = quant::StorageCastOp::create(
        rewriter, op->getLoc(),
        cast<TensorType>(type).clone(rewriter.getI8Type()), operand.get());
    weights =
        quant::StorageCastOp::create(rewriter, op->getLoc(), symmetric, bytes);
  }
  rewriter.modifyOpInPlace(op, [&] { operand.set(weights); });
  return true;
}

/// For the ops that decode their second operand themselves.
template <typename Op>
static LogicalResult retypeFilter(Op op, PatternRewriter &rewriter) {
  return success(retypeWeights(op->getOpOperand(1), rewriter));
}

/// A layer that computes in floats gets its quantised operands as floats,
/// except for the weights that it can multiply as they are.
template <typename Op>
static LogicalResult dequantizeOperands(Op op, PatternRewriter &rewriter) {
  if (op->getNumResults() == 0 || TFL::isQuantized(op->getResultTypes()[0]))
    return rewriter.notifyMatchFailure(op, "it computes in integers");
  bool changed = false;
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<TensorType>(operand.get().getType());
    if (!type || !TFL::isQuantized(type) ||
        TFL::getStorageType(type).isInteger(32))
      continue;
    changed |= retypeWeights(operand, rewriter);
    if (TFL::NarrowWeights::read(operand))
      continue;
    Value floats = TFL::DequantizeOp::create(rewriter, op.getLoc(),
                                             type.clone(rewriter.getF32Type()),
                                             operand.get());
    rewriter.modifyOpInPlace(op, [&] { operand.set(floats); });
    changed = true;
  }
  return success(changed);
}

template <typename... Ops>
static void addDynamicRangePatterns(RewritePatternSet &patterns) {
  (patterns.add(dequantizeOperands<Ops>), ...);
}

void tflower::populateFoldWeightsPatterns(RewritePatternSet &patterns) {
  patterns.add(foldFloat16);
  addDynamicRangePatterns<
      TFL::BatchMatMulOp, TFL::BidirectionalSequenceLSTMOp,
      TFL::BidirectionalSequenceRNNOp, TFL::Conv2DOp, TFL::DepthwiseConv2DOp,
      TFL::DetectionPostProcessOp, TFL::FullyConnectedOp, TFL::LSTMOp,
      TFL::RNNOp, TFL::SVDFOp, TFL::TransposeConvOp,
      TFL::UnidirectionalSequenceLSTMOp, TFL::UnidirectionalSequenceRNNOp>(
      patterns);
  // A walk applies one pattern to an op, so these are left the integer
  // layers.
  patterns.add(retypeFilter<TFL::DepthwiseConv2DOp>, /*benefit=*/0);
  patterns.add(retypeFilter<TFL::EmbeddingLookupOp>, /*benefit=*/0);
  patterns.add(retypeFilter<TFL::FullyConnectedOp>, /*benefit=*/0);
  patterns.add(retypeFilter<TFL::TransposeConvOp>, /*benefit=*/0);
}

namespace {
struct FoldWeightsPass : tflower::impl::FoldWeightsPassBase<FoldWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    tflower::populateFoldWeightsPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    if (!floatActivations)
      return;
    getOperation().walk([&](Operation *op) {
      if (llvm::any_of(op->getOpOperands(), [](OpOperand &operand) {
            return TFL::NarrowWeights::read(operand).has_value();
          }))
        op->setAttr(TFL::floatActivationsName, UnitAttr::get(&getContext()));
    });
  }
};
} // namespace
