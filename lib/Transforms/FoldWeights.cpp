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

namespace {
struct FoldWeightsPass : tflower::impl::FoldWeightsPassBase<FoldWeightsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(foldFloat16);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
