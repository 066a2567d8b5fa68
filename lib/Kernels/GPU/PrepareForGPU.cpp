//===- PrepareForGPU.cpp - Turns layers into matrix products --------------===//

#include "Layers/NarrowWeights.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Builders/Requantization.h"
#include "tflower/Passes.h"
#include "tflower/Patterns.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_PREPAREFORGPUPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

/// With fewer channels, writing out the windows costs more than it saves.
constexpr int64_t minIm2colChannels = 16;

/// `[rows, depth]` times `[units, depth]`, onto `initial`.
static Value multiplyTransposed(ImplicitLocOpBuilder &b, Value rows,
                                Value weights, Value initial) {
  return linalg::MatmulOp::create(
             b, initial.getType(),
             ValueRange{rows, buildTranspose(b, weights, {1, 0})}, initial)
      .getResult(0);
}

static LogicalResult transposeWeights(linalg::MatmulOp op,
                                      PatternRewriter &rewriter) {
  if (!isa<linalg::MatmulTransposeBOp>(op.getOperation()) ||
      op.getCast() != linalg::TypeFn::cast_signed ||
      !matchPattern(op.getInputs()[1], m_Constant()))
    return rewriter.notifyMatchFailure(op, "no constant, transposed weights");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOp(op,
                     multiplyTransposed(b, op.getInputs()[0], op.getInputs()[1],
                                        op.getOutputs()[0]));
  return success();
}

namespace {
/// Reads through a constant padding, which saves a padded copy.
class PaddedReader {
public:
  PaddedReader(ImplicitLocOpBuilder &b, Value tensor)
      : b(b), tensor(tensor), pad(tensor.getDefiningOp<tensor::PadOp>()) {
    if (pad && pad.getConstantPaddingValue())
      sizes = getSizes(b, pad.getSource());
  }
  Scalar read(Scalars indices);

private:
  ImplicitLocOpBuilder &b;
  Value tensor;
  tensor::PadOp pad;
  /// Those of the source, or none if there is no such padding.
  Sizes sizes;
};
} // namespace

Scalar PaddedReader::read(Scalars indices) {
  if (sizes.empty())
    return extract(b, tensor, indices);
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
  Sizes sizes = getSizes(b, op.getSource());
  for (auto [size, before, after] :
       llvm::zip_equal(sizes, op.getMixedLowPad(), op.getMixedHighPad())) {
    Scalar front = Scalar::getIndex(b, size);
    front = front + Scalar::getIndex(b, before);
    size = getAsOpFoldResult(Value(front + Scalar::getIndex(b, after)));
  }
  PaddedReader reader(b, op);
  Value padded =
      buildGenerate(b, sizes, op.getType().getElementType(),
                    [&](const Scalars &i) { return reader.read(i); });
  rewriter.replaceOp(op, castTo(b, padded, op.getType()));
  return success();
}

static LogicalResult unfoldWindows(linalg::Conv2DNhwcFhwcOp op,
                                   PatternRewriter &rewriter) {
  Value image = op.image();
  Value filter = op.filter();
  ArrayRef<int64_t> shape = cast<ShapedType>(filter.getType()).getShape();
  auto fill = op.getOutputs()[0].getDefiningOp<linalg::FillOp>();
  if (!fill || !ShapedType::isStaticShape(shape) ||
      shape[0] < minIm2colChannels)
    return rewriter.notifyMatchFailure(op, "too few channels, or none known");

  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Sizes sizes = getSizes(b, fill.output());
  PaddedReader reader(b, image);
  Sizes windowSizes = sizes;
  windowSizes.back() = b.getIndexAttr(shape[1] * shape[2] * shape[3]);
  Value windows = buildGenerate(
      b, windowSizes, getElementTypeOrSelf(image), [&](Scalars i) {
        Scalar tap = i[3] / shape[3];
        Scalars taps{tap / shape[2], tap % shape[2]};
        for (int64_t axis : {0, 1})
          i[axis + 1] =
              i[axis + 1] * op.getStrides().getValues<int64_t>()[axis] +
              taps[axis] * op.getDilations().getValues<int64_t>()[axis];
        i[3] = i[3] % shape[3];
        return reader.read(i);
      });

  SmallVector<ReassociationIndices> pixels{{0, 1, 2}, {3}};
  Value rows = tensor::CollapseShapeOp::create(b, windows, pixels);
  Value weights = b.createOrFold<tensor::CollapseShapeOp>(
      filter, SmallVector<ReassociationIndices>{{0}, {1, 2, 3}});
  Value initial =
      buildFill(b, {getSizes(b, rows)[0], sizes[3]}, {b, fill.value()});
  Value sums = multiplyTransposed(b, rows, weights, initial);
  rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(op, op.getType(0), sums,
                                                     pixels, sizes);
  return success();
}

/// IREE would move a plain widening into the product that reads it, whose tiles
/// then overflow the shared memory. Read by a computed index, weights are
/// widened at load.
static LogicalResult widenByIndex(linalg::GenericOp op,
                                  PatternRewriter &rewriter) {
  if (!op->hasAttr(widensName) || op.hasDynamicShape())
    return rewriter.notifyMatchFailure(op, "it widens no weights");
  SmallVector<Value> inputs = getWidened(op.getResult(0));
  if (inputs.empty())
    return rewriter.notifyMatchFailure(op, "its inputs were folded");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  ArrayRef<int64_t> shape = getShape(inputs[0]);
  Value flat = b.createOrFold<tensor::CollapseShapeOp>(
      inputs[0], ArrayRef<ReassociationIndices>(llvm::to_vector<2>(
                     llvm::seq<int64_t>(static_cast<int64_t>(shape.size())))));
  auto widen = [&](Scalars i) {
    Scalar place = i.front();
    for (auto [index, size] : llvm::drop_begin(llvm::zip_equal(i, shape)))
      place = place * size + index;
    Scalar value = extract(b, flat, {place}).toFloat();
    i.back() = Scalar::getIndex(b, 0);
    return inputs.size() == 1 ? value : value * extract(b, inputs[1], i);
  };
  Value floats =
      buildGenerate(b, getSizes(b, inputs[0]), b.getF32Type(), widen);
  rewriter.replaceOp(op, castTo(b, floats, op.getType(0)));
  return success();
}

void tflower::populatePrepareForGPUPatterns(RewritePatternSet &patterns) {
  patterns.add(transposeWeights).add(unfoldWindows).add(turnPadIntoMap);
  patterns.add(widenByIndex);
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
