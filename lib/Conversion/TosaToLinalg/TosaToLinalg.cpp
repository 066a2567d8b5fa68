//===- TosaToLinalg.cpp - The pass that lowers TOSA -----------------------===//

#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "Patterns.h"
#include "tflower/Passes.h"
#include "tflower/Patterns.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_TOSATOLINALGPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

/// Upstream's chain of insertions hides the join from the kernel generator.
static Value lowerConcat(tosa::ConcatOp op, ImplicitLocOpBuilder &b) {
  return tensor::ConcatOp::create(b, op.getAxis(), op.getInput1());
}

void tflower::populateTosaToLinalgPatterns(RewritePatternSet &patterns,
                                           bool sizesResolved) {
  addElementwisePatterns(patterns, sizesResolved);
  addWindowPatterns(patterns);
  addTosaPattern<tosa::ConcatOp>(patterns, lowerConcat);
  addTosaPattern<tosa::ArgMaxOp>(patterns, lowerArgMax);
}

static LogicalResult applyUpstreamPatterns(func::FuncOp function) {
  TypeConverter converter;
  converter.addConversion([](Type type) { return type; });
  RewritePatternSet patterns(function.getContext());
  tosa::populateTosaToLinalgNamedConversionPatterns(converter, &patterns, {});
  tosa::populateTosaToLinalgConversionPatterns(converter, &patterns);
  tosa::populateTosaToTensorConversionPatterns(converter, &patterns);
  tosa::populateTosaToSCFConversionPatterns(&patterns);
  tosa::populateTosaRescaleToArithConversionPatterns(&patterns);

  // Patterns read their constant operands, so those go last.
  ConversionTarget target(*function.getContext());
  target.addIllegalDialect<tosa::TosaDialect>();
  target.addLegalOp<tosa::ConstOp, tosa::ConstShapeOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(function, target, std::move(patterns), config);
}

namespace {
struct TosaToLinalgPass
    : tflower::impl::TosaToLinalgPassBase<TosaToLinalgPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    RewritePatternSet ours(&getContext());
    populateTosaToLinalgPatterns(
        ours, function->removeAttr(sizesResolvedAttrName) != nullptr);
    walkAndApplyPatterns(function, std::move(ours));

    if (failed(applyUpstreamPatterns(function)))
      return signalPassFailure();

    RewritePatternSet constants(&getContext());
    tosa::populateTosaToArithConversionPatterns(&constants);
    walkAndApplyPatterns(function, std::move(constants));
    function.walk([](tosa::ConstShapeOp op) {
      if (op.use_empty())
        op.erase();
    });
  }
};
} // namespace
