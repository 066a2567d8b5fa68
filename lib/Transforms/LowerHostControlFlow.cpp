//===- LowerHostControlFlow.cpp - Turns loops over tensors into branches --===//

#include "tflower/Passes.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_LOWERHOSTCONTROLFLOWPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;

/// Whether `op` is inside the code of one element, which runs on the device.
static bool isOnDevice(Operation *op) {
  do
    op = op->getParentOp();
  while (isa<scf::SCFDialect>(op->getDialect()));
  return !isa<func::FuncOp>(op);
}

namespace {
struct LowerHostControlFlowPass
    : tflower::impl::LowerHostControlFlowPassBase<LowerHostControlFlowPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    ConversionTarget target(getContext());
    target.addDynamicallyLegalOp<scf::ForOp, scf::IfOp, scf::WhileOp>(isOnDevice);
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    if (failed(applyPartialConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
