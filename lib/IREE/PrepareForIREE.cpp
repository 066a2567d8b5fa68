//===- PrepareForIREE.cpp - Steers around faults in IREE ------------------===//

#include "CheckOrder.h"
#include "HostScalars.h"
#include "SharedVariables.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Builders/Requantization.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Affine/ViewLikeInterfaceUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_PREPAREFORIREEPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

static LogicalResult keepSizeOnHost(arith::IndexCastOp op,
                                    PatternRewriter &rewriter) {
  bool isComputedFromIndex =
      op.getIn().getDefiningOp<arith::IndexCastOp>() != nullptr;
  if (isOnDevice(op) || !op.getType().isIndex() || isComputedFromIndex ||
      llvm::any_of(op->getUsers(), isBarrier))
    return rewriter.notifyMatchFailure(op, "not a new size from data");
  rewriter.setInsertionPointAfter(op);
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value hidden = createBarrier(b, op);
  rewriter.replaceAllUsesExcept(op, hidden, hidden.getDefiningOp());
  return success();
}

static LogicalResult packAsVector(tensor::FromElementsOp op,
                                  PatternRewriter &rewriter) {
  RankedTensorType type = op.getType();
  if (type.getNumElements() < 2 || isOnDevice(op) ||
      llvm::any_of(op->getUsers(), isBarrier))
    return rewriter.notifyMatchFailure(op, "not several elements to upload");
  ImplicitLocOpBuilder b(op.getLoc(), op, rewriter.getListener());
  // The barrier keeps IREE from folding a reshape back in.
  Value packed =
      createBarrier(b, tensor::FromElementsOp::create(b, op.getElements()));
  if (type.getRank() > 1)
    packed = tensor::ExpandShapeOp::create(
        b, type, packed,
        ReassociationIndices(llvm::to_vector(llvm::seq(type.getRank()))));
  rewriter.replaceOp(op, packed);
  return success();
}

static LogicalResult readInputsByIndex(linalg::GenericOp op,
                                       PatternRewriter &rewriter) {
  auto isReadInLoop = [](Operation *user) {
    return isa<tensor::ExtractOp>(user) && isOnDevice(user) &&
           !isa<linalg::LinalgOp>(user->getParentOp());
  };
  if (op.getNumDpsInputs() == 0 || op.getNumReductionLoops() > 0 ||
      llvm::none_of(op->getUsers(), isReadInLoop))
    return rewriter.notifyMatchFailure(op, "not a map that a loop reads");

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  b.setInsertionPointToStart(op.getBody());
  Scalars loops = getIndices(b, op.getNumLoops());
  for (OpOperand *input : op.getDpsInputOperands()) {
    Scalars indices;
    for (AffineExpr index : op.getMatchingIndexingMap(input).getResults())
      indices.emplace_back(b, affine::expandAffineExpr(b, b.getLoc(), index,
                                                       getValues(loops), {}));
    rewriter.replaceAllUsesWith(op.getMatchingBlockArgument(input),
                                op.isScalar(input)
                                    ? input->get()
                                    : Value(extract(b, input->get(), indices)));
  }
  rewriter.modifyOpInPlace(op, [&] {
    int64_t count = op.getNumDpsInputs();
    op.getBody()->eraseArguments(0, count);
    op.setIndexingMapsAttr(
        b.getArrayAttr(op.getIndexingMaps().getValue().drop_front(count)));
    op.getInputsMutable().clear();
  });
  return success();
}

static LogicalResult readThroughSlice(tensor::ExtractOp op,
                                      PatternRewriter &rewriter) {
  auto slice = op.getTensor().getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice || !isOnDevice(op))
    return rewriter.notifyMatchFailure(op, "not a gather from a slice");
  if (auto map = op->getParentOfType<linalg::GenericOp>())
    map->removeAttr(mergesName);
  rewriter.setInsertionPoint(op);
  SmallVector<Value> indices = op.getIndices();
  Value source;
  for (; slice; slice = source.getDefiningOp<tensor::ExtractSliceOp>()) {
    SmallVector<Value> outer;
    affine::resolveIndicesIntoOpWithOffsetsAndStrides(
        rewriter, op.getLoc(), slice.getMixedOffsets(), slice.getMixedStrides(),
        slice.getDroppedDims(), indices, outer);
    indices = std::move(outer);
    source = slice.getSource();
  }
  rewriter.replaceOpWithNewOp<tensor::ExtractOp>(op, source, indices);
  return success();
}

/// Puts a barrier between a reduction and an input that is not read from memory
/// along all of its axes, such as a fill or a broadcast.
static void keepReducedSizes(func::FuncOp function) {
  DenseSet<Value> spread;
  function.walk([&](Operation *op) {
    if (isa<tensor::SplatOp>(op) ||
        (isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             tensor::ExtractSliceOp>(op) &&
         spread.contains(op->getOperand(0))))
      spread.insert(op->getResult(0));
    auto loops = dyn_cast<linalg::LinalgOp>(op);
    if (!loops ||
        llvm::any_of(loops.getDpsInputOperands(), [&](OpOperand *input) {
          return !spread.contains(input->get()) &&
                 loops.getMatchingIndexingMap(input).isPermutation();
        }))
      return;
    if (loops.getNumReductionLoops() == 0) {
      spread.insert_range(op->getResults());
      return;
    }
    if (!isa<linalg::GenericOp, linalg::ReduceOp>(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    for (OpOperand *input : loops.getDpsInputOperands()) {
      Value value = input->get();
      if (!spread.contains(value) ||
          cast<ShapedType>(value.getType()).hasStaticShape())
        continue;
      SmallVector<Value> operands =
          tensor::createDynamicDimValues(b, op->getLoc(), value);
      operands.insert(operands.begin(), createBarrier(b, value));
      input->set(
          createOpaque(b, "flow.tensor.tie_shape", operands, value.getType())
              ->getResult(0));
    }
  });
}

/// Tells the runtime that a call hands work to the device over and over.
static void recordHostLoops(func::FuncOp function) {
  NamedAttrList reflection(
      function->getAttrOfType<DictionaryAttr>(reflectionAttrName));
  function.walk([&](LoopLikeOpInterface loop) {
    if (isOnDevice(loop) || !function.isPublic())
      return;
    reflection.set("tflower.loops", StringAttr::get(loop.getContext(), "true"));
    function->setAttr(reflectionAttrName,
                      reflection.getDictionary(loop.getContext()));
  });
}

static LogicalResult lowerHostControlFlow(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  ConversionTarget target(*function.getContext());
  target.addDynamicallyLegalOp<scf::ForOp, scf::IfOp, scf::WhileOp>(isOnDevice);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(function, target, std::move(patterns));
}

namespace {
struct PrepareForIREEPass
    : tflower::impl::PrepareForIREEPassBase<PrepareForIREEPass> {
  void runOnOperation() override {
    computeScalarsOnHost(getOperation());
    llvm::for_each(getOperation().getBody(), delayChecks);
    RewritePatternSet patterns(&getContext());
    patterns.add(keepSizeOnHost).add(packAsVector).add(readInputsByIndex);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    // A walk of its own, since the one above makes new reads.
    RewritePatternSet reads(&getContext());
    reads.add(readThroughSlice);
    walkAndApplyPatterns(getOperation(), std::move(reads));
    keepReducedSizes(getOperation());
    recordHostLoops(getOperation());
    if (failed(lowerHostControlFlow(getOperation())))
      return signalPassFailure();
    separateVariables(getOperation());
    llvm::for_each(getOperation().getBody(), advanceChecks);
  }
};
} // namespace
