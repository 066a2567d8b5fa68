//===- Patterns.h - TOSA lowerings that replace upstream's ------*- C++ -*-===//

#ifndef TFLOWER_LIB_CONVERSION_TOSATOLINALG_PATTERNS_H
#define TFLOWER_LIB_CONVERSION_TOSATOLINALG_PATTERNS_H

#include "tflower/Builders/Generic.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::tflower {

/// Replaces a TOSA op by what a function builds. The function returns null,
/// before it builds anything, to leave the op to upstream's pattern.
template <typename Op>
class TosaPattern : public OpRewritePattern<Op> {
public:
  using Function = std::function<Value(Op, ImplicitLocOpBuilder &)>;

  TosaPattern(MLIRContext *context, Function lower)
      : OpRewritePattern<Op>(context, /*benefit=*/2), lower(std::move(lower)) {}

  LogicalResult matchAndRewrite(Op op,
                                PatternRewriter &rewriter) const override {
    if (!llvm::all_of(op->getOperandTypes(), [](Type type) {
          return isa<RankedTensorType, tosa::shapeType>(type);
        }))
      return rewriter.notifyMatchFailure(op, "an operand has no rank");
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Value result = lower(op, b);
    if (!result)
      return rewriter.notifyMatchFailure(op, "left to upstream's pattern");
    rewriter.replaceOp(op, castTo(b, result, op.getType()));
    return success();
  }

private:
  Function lower;
};

template <typename Op>
void addTosaPattern(RewritePatternSet &patterns,
                    typename TosaPattern<Op>::Function lower) {
  patterns.add<TosaPattern<Op>>(patterns.getContext(), std::move(lower));
}

/// Unless `sizesResolved`, a dynamic size of 1 broadcasts.
void addElementwisePatterns(RewritePatternSet &patterns, bool sizesResolved);
void addWindowPatterns(RewritePatternSet &patterns);
Value lowerArgMax(tosa::ArgMaxOp op, ImplicitLocOpBuilder &b);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TOSATOLINALG_PATTERNS_H
