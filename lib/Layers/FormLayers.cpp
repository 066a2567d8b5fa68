//===- FormLayers.cpp - Makes layers of the heavy Linalg ops --------------===//

#include "Arithmetic.h"
#include "Attention.h"
#include "FloatRescales.h"
#include "Group.h"
#include "NarrowInputs.h"
#include "NarrowWeights.h"
#include "Normalization.h"
#include "Sorts.h"
#include "Transposes.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"
#include "tflower/Transforms/ResolveDims.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_FORMLAYERSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;
using Kind = Layer::Kind;
using layer::Encoding;

/// Why an op gets no kernel, or null if it gets one.
using Obstacle = const char *;

/// Whether `scalar` leaves the result of a layer of this kind as it is.
static bool isNeutral(Value scalar, Kind kind) {
  if (!scalar)
    return false;
  if (kind != Kind::MaxPool)
    return matchPattern(scalar, m_AnyZeroFloat()) ||
           matchPattern(scalar, m_Zero());
  APFloat real(0.0);
  APInt whole;
  if (matchPattern(scalar, m_ConstantFloat(&real)))
    return real.isNegative() && real.isLargest();
  return matchPattern(scalar, m_ConstantInt(&whole)) &&
         whole.isMinSignedValue();
}

static bool hasKernelTypes(linalg::LinalgOp op) {
  auto types = llvm::map_to_vector(op->getOperandTypes(), [](Type type) {
    return getElementTypeOrSelf(type);
  });
  if (llvm::all_of(types, std::mem_fn(&Type::isF32)))
    return true;
  if (isa<linalg::PoolingNhwcMaxOp>(op))
    return types[0] == types[2] &&
           (types[0].isSignlessInteger(8) || types[0].isSignlessInteger(16));
  auto cast = op->getAttrOfType<linalg::TypeFnAttr>("cast");
  return (!cast || cast.getValue() == linalg::TypeFn::cast_signed) &&
         llvm::all_of(types, [](Type type) {
           return type.isSignlessInteger() && !type.isInteger(1) &&
                  layer::isKernelType(type);
         });
}

/// The rank-4 tensor that differs from `tensor` only in how the last two of its
/// five axes are merged, or null.
static Value getUngrouped(Value tensor) {
  auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>();
  bool splitsLast = expand && expand.getSrcType().getRank() == 4 &&
                    expand.getReassociationIndices().back().size() == 2;
  return splitsLast ? expand.getSrc() : Value();
}

static Value skipCrop(Value image) {
  auto crop = image.getDefiningOp<tensor::ExtractSliceOp>();
  return crop && crop.hasZeroOffset() && crop.hasUnitStride() &&
                 crop.getSourceType().getRank() == 4 &&
                 crop.getSourceType().getDimSize(3) == getShape(image)[3]
             ? skipCrop(crop.getSource())
             : image;
}

/// Takes in the padding before a window, and a crop that no window reaches.
static void absorbBorders(Layer &layer) {
  OpFoldResult zero = Builder(layer.input.getContext()).getIndexAttr(0);
  layer.window[0].padBefore = layer.window[1].padBefore = zero;

  auto pad = skipCrop(layer.input).getDefiningOp<tensor::PadOp>();
  if (pad && isNeutral(pad.getConstantPaddingValue(), layer.kind) &&
      !pad.getPaddedDims().test(0) && !pad.getPaddedDims().test(3)) {
    layer.window[0].padBefore = pad.getMixedLowPad()[1];
    layer.window[1].padBefore = pad.getMixedLowPad()[2];
    layer.input = pad.getSource();
    return;
  }
  layer.input = skipCrop(layer.input);
}

/// `firstAxis` is where the window's height is among the axes of the filter.
template <typename Op>
static Obstacle readWindow(Op op, Kind kind, int64_t firstAxis, Layer &layer) {
  layer.kind = kind;
  for (int64_t i : {0, 1})
    layer.window.push_back({getShape(layer.weights)[firstAxis + i],
                            op.getStrides().template getValues<int64_t>()[i],
                            op.getDilations().template getValues<int64_t>()[i],
                            {}});
  if (ShapedType::isDynamic(getShape(layer.input)[3]))
    return "its input has a dynamic number of channels";
  absorbBorders(layer);
  return nullptr;
}

static Obstacle readGeometry(Operation *op, Layer &layer) {
  constexpr Obstacle oddAxes = "its operands have their axes in another order";
  ArrayRef<int64_t> filter = getShape(layer.weights);
  auto readConvolution = [&](auto conv) {
    layer.depth = filter.back();
    layer.encoding = Encoding::ChannelsFirst;
    return readWindow(conv, Kind::Dense, filter.size() - 3, layer);
  };
  return TypeSwitch<Operation *, Obstacle>(op)
      .Case([&](linalg::MatmulOp matmul) -> Obstacle {
        bool isTransposed = isa<linalg::MatmulTransposeBOp>(op);
        layer.depth = filter[isTransposed ? 1 : 0];
        if (isTransposed)
          layer.encoding = Encoding::ChannelsFirst;
        return !isTransposed && matmul.hasUserDefinedMaps() ? oddAxes : nullptr;
      })
      .Case([&](linalg::BatchMatmulOp matmul) -> Obstacle {
        layer.kind = Kind::Batched;
        layer.encoding = Encoding::Batched;
        return matmul.hasUserDefinedMaps() ? oddAxes : nullptr;
      })
      .template Case<linalg::Conv2DNhwcFhwcOp>(readConvolution)
      .Case([&](linalg::Conv2DNhwgcGfhwcOp conv) -> Obstacle {
        layer.input = getUngrouped(layer.input);
        layer.groups = filter[0];
        return layer.input ? readConvolution(conv) : oddAxes;
      })
      .Case([&](linalg::DepthwiseConv2DNhwcHwcmOp conv) {
        layer.groups = filter[2];
        return readWindow(conv, Kind::Dense, 0, layer);
      })
      .Case([&](linalg::DepthwiseConv2DNhwcHwcOp conv) {
        return readWindow(conv, Kind::Depthwise, 0, layer);
      })
      .Case([&](linalg::PoolingNhwcMaxOp pool) {
        return readWindow(pool, Kind::MaxPool, 0, layer);
      })
      .Case([&](linalg::PoolingNhwcSumOp pool) {
        return readWindow(pool, Kind::SumPool, 0, layer);
      })
      .Default("no kernel has its form");
}

/// The op's result. One with groups gives them an axis, which has to be merged
/// away.
static Value getSums(Operation *op) {
  if (!isa<linalg::Conv2DNhwgcGfhwcOp, linalg::DepthwiseConv2DNhwcHwcmOp>(op))
    return op->getResult(0);
  auto collapse = op->hasOneUse()
                      ? dyn_cast<tensor::CollapseShapeOp>(*op->user_begin())
                      : nullptr;
  bool mergesGroups = collapse && collapse.getType().getRank() == 4 &&
                      collapse.getReassociationIndices().back().size() == 2;
  return mergesGroups ? collapse.getResult() : Value();
}

template <typename Op>
static Value addSharedParts(Op op, const Layer &layer, const Sizes &sizes) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<int64_t> window, strides, dilations;
  for (const Layer::Axis &axis : layer.window) {
    window.push_back(axis.size);
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    op.getPaddingMutable().append(Value(Scalar::getIndex(b, axis.padBefore)));
  }
  if (layer.takesBytes)
    op.setZeroPoint(layer.zeroPoint);
  if (!window.empty()) {
    op.setWindow(window);
    op.setStrides(strides);
    op.setDilations(dilations);
  }
  for (OpFoldResult size : sizes)
    if (auto dynamic = dyn_cast<Value>(size))
      op.getSizesMutable().append(dynamic);
  b.createBlock(&op.getEpilogue(), {}, op.getType(), op.getLoc());
  layer::YieldOp::create(b, op.getSums());
  return op;
}

static Value createLayer(const Layer &layer, const Sizes &sizes,
                         ImplicitLocOpBuilder &b) {
  Type type = layer.sums.getType();
  if (layer.kind != Kind::Dense && layer.kind != Kind::Batched) {
    auto op = layer::WindowOp::create(
        b, type,
        layer.kind == Kind::MaxPool ? layer::Fold::Max : layer::Fold::Sum,
        layer.input, layer.kind == Kind::Depthwise ? layer.weights : Value());
    return addSharedParts(op, layer, sizes);
  }
  auto op = layer::ContractionOp::create(b, type, layer.encoding, layer.input,
                                         layer.weights);
  if (layer.kind == Kind::Dense)
    op.setDepth(layer.depth);
  if (layer.groups > 1)
    op.setGroups(layer.groups);
  if (layer.scales)
    op.getScalesMutable().assign(layer.scales);
  return addSharedParts(op, layer, sizes);
}

/// An int16 layer sums in int64, but needs that only if it is very deep.
static bool hasShortSums(const Layer &layer) {
  if (!layer.getSumType().isInteger(64))
    return false;
  SmallVector<int64_t> bounds = boundSums(layer);
  return !bounds.empty() && *llvm::max_element(bounds) <= INT32_MAX;
}

static Obstacle formLayer(linalg::LinalgOp op, const VectorUnit &unit,
                          NarrowInputs &inputs) {
  if (isa<linalg::GenericOp>(op))
    return "it folds in a way of its own, as a search or a check of indices "
           "does";
  Layer layer;
  if (op.getNumDpsInputs() != 2 || op->getNumResults() != 1 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return "no kernel has its form";
  layer.sums = getSums(op);
  layer.input = op->getOperand(0);
  layer.weights = op->getOperand(1);
  if (!layer.sums)
    return "its groups keep an axis of their own";
  if (Obstacle obstacle = readGeometry(op, layer))
    return obstacle;
  layer.channels = getShape(layer.sums).back();
  if (layer.kind != Kind::Batched &&
      (layer.channels <= 0 ||
       llvm::any_of(getShape(layer.weights), [](int64_t n) { return n <= 0; })))
    return "its channels or its window have no static size";
  if (!hasKernelTypes(op))
    return "kernels compute only in float32 and in signed integers";
  auto fill = op->getOperand(2).getDefiningOp<linalg::FillOp>();
  if (!fill || !isNeutral(fill.value(), layer.kind))
    return "it starts from the values of another tensor";

  ImplicitLocOpBuilder b(op.getLoc(), layer.sums.getDefiningOp());
  takeNarrowWeights(layer, b);
  Sizes sizes;
  for (auto [axis, size] : llvm::enumerate(getShape(layer.sums)))
    sizes.push_back(
        ShapedType::isStatic(size)
            ? OpFoldResult(b.getIndexAttr(size))
            : Value(getSize(b, fill.output(), static_cast<int64_t>(axis))));
  const Layer original = layer;
  if (hasShortSums(layer))
    layer.sums = tensor::EmptyOp::create(b, sizes, b.getI32Type());
  inputs.adapt(layer, sizes, b);
  Value result = createLayer(layer, sizes, b);
  if (layer.sums != original.sums)
    result = buildMap(b, sizes, b.getI64Type(), result,
                      [&](Scalars x) { return x[0].to(b.getI64Type()); });
  Value(original.sums).replaceAllUsesWith(result);
  if (unit.hasFma && unit.getLanes() > 1)
    rescaleInFloats(result, original,
                    unit.isAVX512() && layer.channels >= unit.getLanes());
  return nullptr;
}

/// How a reduction folds, if its parts may go in any order.
static std::optional<layer::Fold> getFold(linalg::ReduceOp op, Value initial) {
  Operation &combiner = op.getBody()->front();
  if (op.getBody()->getOperations().size() != 2 ||
      combiner.getNumOperands() != 2 ||
      combiner.getOperand(0) == combiner.getOperand(1) ||
      !llvm::all_of(combiner.getOperands(), [&](Value operand) {
        return operand.getParentBlock() == op.getBody();
      }))
    return std::nullopt;
  if (isa<arith::AddFOp, arith::AddIOp>(combiner) &&
      isNeutral(initial, Kind::SumPool))
    return layer::Fold::Sum;
  if (isa<arith::MaximumFOp, arith::MaxSIOp>(combiner))
    return layer::Fold::Max;
  if (isa<arith::MinimumFOp, arith::MinSIOp>(combiner))
    return layer::Fold::Min;
  return std::nullopt;
}

static Obstacle formReduction(linalg::ReduceOp op) {
  if (op->getNumResults() != 1 || op.getDimensions().size() != 1)
    return "a kernel folds one tensor along one axis";
  if (!layer::isKernelType(op->getResultTypes()[0]))
    return "kernels compute only in float32 and in signed integers";
  auto fill = op.getInits()[0].getDefiningOp<linalg::FillOp>();
  std::optional<layer::Fold> fold =
      fill ? getFold(op, fill.value()) : std::nullopt;
  if (!fold || fill.value().getType() != getElementTypeOrSelf(op.getResult(0)))
    return "it is no sum, maximum or minimum";
  removeBarrier(op);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op->replaceAllUsesWith(layer::ReduceOp::create(
      b, op->getResultTypes()[0], *fold, op.getInputs()[0], fill.value(),
      op.getDimensions()[0]));
  return nullptr;
}

namespace {
struct FormLayersPass : tflower::impl::FormLayersPassBase<FormLayersPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    VectorUnit unit = VectorUnit::find(function).value_or(VectorUnit());
    bool isForCpu = unit.getLanes() > 1;
    if (isForCpu) {
      formSorts(function);
      eraseDeadOps(function);
    }
    foldMaps(function);
    if (isForCpu) {
      resolveDims(function);
      tabulateByteFunctions(function);
    }
    batchDynamicProducts(function);
    normalizeMaps(function);
    // A tensor whose size is asked for would have to be stored.
    resolveDims(function);

    if (unit.getLanes() >= layer::AttentionOp::minWidth) {
      formAttention(function);
      eraseDeadOps(function);
    }
    DenseSet<Operation *> constant = findConstantOps(function);
    NarrowInputs inputs(unit);
    auto form = [&](linalg::LinalgOp op) -> Obstacle {
      if (constant.contains(op))
        return "its operands are constants, so it runs once";
      if (llvm::is_contained(getShape(op->getResult(0)), 0))
        return "its result is empty";
      auto reduction = dyn_cast<linalg::ReduceOp>(op.getOperation());
      return reduction ? formReduction(reduction) : formLayer(op, unit, inputs);
    };
    for (auto op : llvm::to_vector(function.getOps<linalg::LinalgOp>()))
      if (op.getNumReductionLoops() > 0 && op.hasPureTensorSemantics())
        if (Obstacle obstacle = form(op))
          op->setAttr(noKernelName, StringAttr::get(&getContext(), obstacle));
    if (isForCpu) {
      eraseDeadOps(function);
      spellOutFills(function);
    }
    resolveDims(function);
    if (unit.byteProduct) {
      eraseDeadOps(function);
      NarrowInputs::dropSignedForms(function);
      resolveDims(function);
    }
    if (isForCpu)
      markUndoneTransposes(function, unit);
  }
};
} // namespace
