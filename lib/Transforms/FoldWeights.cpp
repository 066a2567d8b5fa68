//===- FoldWeights.cpp - Decodes constant weights at compile time ---------===//

#include "tflower/Dialect/TFLOps.h"
#include "tflower/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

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
  rewriter.replaceOpWithNewOp<TFL::ConstOp>(op, floats.getType(), floats);
  return success();
}

/// A layer that computes in floats gets its quantised operands as floats.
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

namespace {
struct FoldWeightsPass : tflower::impl::FoldWeightsPassBase<FoldWeightsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(foldFloat16);
    addDynamicRangePatterns<
        TFL::BatchMatMulOp, TFL::BidirectionalSequenceLSTMOp,
        TFL::BidirectionalSequenceRNNOp, TFL::Conv2DOp, TFL::DepthwiseConv2DOp,
        TFL::DetectionPostProcessOp, TFL::FullyConnectedOp, TFL::LSTMOp,
        TFL::RNNOp, TFL::SVDFOp, TFL::TransposeConvOp,
        TFL::UnidirectionalSequenceLSTMOp, TFL::UnidirectionalSequenceRNNOp>(
        patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
