//===- PrepareForGPU.cpp - Makes maps of paddings -------------------------===//

#include "tflower/Builders/Generic.h"
#include "tflower/Passes.h"
#include "tflower/Patterns.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_PREPAREFORGPUPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

/// An element of the padded tensor. `sizes` are those of the source.
static Scalar readPadded(ImplicitLocOpBuilder &b, tensor::PadOp pad,
                         const Sizes &sizes, Scalars indices) {
  Scalar isInside = Scalar::get(b, b.getI1Type(), 1);
  for (auto [axis, index] : llvm::enumerate(indices)) {
    if (!pad.getPaddedDims().test(axis))
      continue;
    index = index - Scalar::getIndex(b, pad.getMixedLowPad()[axis]);
    isInside = isInside & (index >= 0);
    isInside = isInside & (index < Scalar::getIndex(b, sizes[axis]));
  }
  auto branch = scf::IfOp::create(
      b, isInside,
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, Value(extract(b, pad.getSource(), indices)));
      },
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(b, pad.getConstantPaddingValue());
      });
  return {b, branch.getResult(0)};
}

/// Whether the kernel of a convolution or a pool takes in this padding.
static bool isLeftToWindows(Operation *op) {
  return llvm::all_of(op->getUsers(), [](Operation *user) {
    return isa<linalg::ConvolutionOpInterface, tensor::DimOp>(user) ||
           (isa<tensor::ExtractSliceOp, tensor::ExpandShapeOp>(user) &&
            isLeftToWindows(user));
  });
}

static LogicalResult turnPadIntoMap(tensor::PadOp op,
                                    PatternRewriter &rewriter) {
  if (!op.getConstantPaddingValue() || isLeftToWindows(op))
    return rewriter.notifyMatchFailure(op, "it is not a copy of its own");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Sizes inner = getSizes(b, op.getSource());
  Sizes sizes = inner;
  for (auto [size, before, after] :
       llvm::zip_equal(sizes, op.getMixedLowPad(), op.getMixedHighPad())) {
    Scalar front = Scalar::getIndex(b, size);
    front = front + Scalar::getIndex(b, before);
    size = getAsOpFoldResult(Value(front + Scalar::getIndex(b, after)));
  }
  Value padded = buildGenerate(
      b, sizes, op.getType().getElementType(),
      [&](const Scalars &i) { return readPadded(b, op, inner, i); });
  rewriter.replaceOp(op, castTo(b, padded, op.getType()));
  return success();
}

void tflower::populatePrepareForGPUPatterns(RewritePatternSet &patterns) {
  patterns.add(turnPadIntoMap);
}

namespace {
struct PrepareForGPUPass
    : tflower::impl::PrepareForGPUPassBase<PrepareForGPUPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populatePrepareForGPUPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    eraseDeadOps(getOperation());
  }
};
} // namespace
