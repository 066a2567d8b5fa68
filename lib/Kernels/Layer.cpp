//===- Layer.cpp - Recognises the heavy Linalg ops ------------------------===//

#include "Layer.h"
#include "Instructions.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tflower;

/// Whether `scalar` leaves the result of a layer of this kind as it is.
static bool isNeutral(Value scalar, Layer::Kind kind) {
  if (!scalar)
    return false;
  if (kind != Layer::Kind::MaxPool)
    return matchPattern(scalar, m_AnyZeroFloat()) ||
           matchPattern(scalar, m_Zero());
  APFloat real(0.0);
  APInt whole;
  if (matchPattern(scalar, m_ConstantFloat(&real)))
    return real.isNegative() && real.isLargest();
  return matchPattern(scalar, m_ConstantInt(&whole)) &&
         whole.isMinSignedValue();
}

static bool hasKernelTypes(linalg::LinalgOp op, const VectorUnit &unit) {
  auto all = [&](TypeRange types, function_ref<bool(Type)> fits) {
    return llvm::all_of(types, [&](Type type) {
      return isa<RankedTensorType>(type) && fits(getElementTypeOrSelf(type));
    });
  };
  auto isNarrow = [](Type type) {
    return type.isSignlessInteger(8) || type.isSignlessInteger(16);
  };
  TypeRange types = op->getOperandTypes();
  if (all(types, [](Type type) { return type.isF32(); }))
    return true;
  if (isa<linalg::PoolingNhwcMaxOp>(op))
    return all(types, isNarrow) &&
           getElementTypeOrSelf(types[0]) == getElementTypeOrSelf(types[2]);
  auto cast = op->getAttrOfType<linalg::TypeFnAttr>("cast");
  bool castsSigned = !cast || cast.getValue() == linalg::TypeFn::cast_signed;
  // IREE's GPU code cannot mix widths, and a thread can.
  if (unit.isGpu && castsSigned && all(types, [](Type type) {
        return type.isSignlessInteger() && !type.isInteger(1);
      }))
    return true;
  return castsSigned && all(types.take_front(2), isNarrow) &&
         getElementTypeOrSelf(types[2]).isSignlessInteger(32);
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
static bool matchWindow(Op op, Layer::Kind kind, int64_t firstAxis,
                        Layer &layer) {
  layer.kind = kind;
  for (int64_t i : {0, 1})
    layer.window.push_back({getShape(layer.weights)[firstAxis + i],
                            op.getStrides().template getValues<int64_t>()[i],
                            op.getDilations().template getValues<int64_t>()[i],
                            {}});
  if (!layer.input || ShapedType::isDynamic(getShape(layer.input)[3]))
    return false;
  absorbBorders(layer);
  return true;
}

static bool matchMatmul(linalg::MatmulOp op, Layer &layer) {
  bool isTransposed = isa<linalg::MatmulTransposeBOp>(op.getOperation());
  if (!isTransposed && op.hasUserDefinedMaps())
    return false;
  layer.depth = getShape(layer.weights)[isTransposed ? 1 : 0];
  if (isTransposed)
    layer.weightStrides = {layer.depth, 1};
  else
    layer.weightStrides = {1, layer.channels};
  return true;
}

static bool matchOp(Operation *op, Layer &layer) {
  using Kind = Layer::Kind;
  ArrayRef<int64_t> filter = getShape(layer.weights);
  auto matchConvolution = [&](auto conv) {
    layer.depth = filter.back();
    layer.weightStrides = {llvm::product_of(filter.take_back(3)), 1};
    return matchWindow(conv, Kind::Dense, filter.size() - 3, layer);
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](linalg::MatmulOp matmul) { return matchMatmul(matmul, layer); })
      .Case<linalg::Conv2DNhwcFhwcOp>(matchConvolution)
      .Case([&](linalg::Conv2DNhwgcGfhwcOp conv) {
        layer.input = getUngrouped(layer.input);
        layer.groups = filter[0];
        return matchConvolution(conv);
      })
      .Case([&](linalg::DepthwiseConv2DNhwcHwcmOp conv) {
        layer.groups = filter[2];
        layer.weightStrides = {1, layer.channels};
        return matchWindow(conv, Kind::Dense, 0, layer);
      })
      .Case([&](linalg::DepthwiseConv2DNhwcHwcOp conv) {
        return matchWindow(conv, Kind::Depthwise, 0, layer);
      })
      .Case([&](linalg::PoolingNhwcMaxOp pool) {
        return matchWindow(pool, Kind::MaxPool, 0, layer);
      })
      .Case([&](linalg::PoolingNhwcSumOp pool) {
        return matchWindow(pool, Kind::SumPool, 0, layer);
      })
      .Default(false);
}

Value tflower::skipReshapes(Value tensor) {
  while (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

int64_t Layer::getDepthLanes(int64_t products, const VectorUnit &unit) const {
  if (getFilledLanes(channels / groups, unit) || depth % products != 0)
    return 0;
  return getFilledLanes(std::gcd(depth / products, unit.getLanes()), unit);
}

static bool holdsBytes(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger(8);
}

std::optional<Centring> tflower::matchCentring(Value result) {
  auto map = result.getDefiningOp<linalg::GenericOp>();
  APInt zero;
  if (map && map.getNumDpsInputs() == 1 && map.getNumResults() == 1 &&
      holdsBytes(map.getInputs()[0]) &&
      llvm::all_of(map.getIndexingMapsArray(),
                   std::mem_fn(&AffineMap::isIdentity)) &&
      matchPattern(map.getBody()->back().getOperand(0),
                   m_Op<arith::SubIOp>(m_Op<arith::ExtSIOp>(matchers::m_Val(
                                           map.getBody()->getArgument(0))),
                                       m_ConstantInt(&zero))) &&
      zero.isSignedIntN(8))
    return Centring{map.getInputs()[0], zero.getSExtValue()};
  return std::nullopt;
}

static void findBytes(Layer &layer) {
  if (!holdsBytes(layer.weights) || !matchPattern(layer.weights, m_Constant()))
    return;
  if (holdsBytes(layer.input)) {
    layer.bytes = layer.input;
  } else if (auto centring = matchCentring(skipReshapes(layer.input))) {
    layer.bytes = centring->bytes;
    layer.zeroPoint = centring->zeroPoint;
  }
}

std::optional<Layer> tflower::matchLayer(Value result, const VectorUnit &unit) {
  // A layer with groups gives them an axis, which is then merged away.
  Operation *producer = result.getDefiningOp();
  auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(producer);
  if (collapse) {
    if (collapse.getSrcType().getRank() != 5 || getShape(result).size() != 4 ||
        collapse.getReassociationIndices().back().size() != 2)
      return std::nullopt;
    producer = collapse.getSrc().getDefiningOp();
  }
  auto op = dyn_cast_if_present<linalg::LinalgOp>(producer);
  if (!op || op.getNumDpsInputs() != 2 || op->getNumResults() != 1 ||
      !hasKernelTypes(op, unit))
    return std::nullopt;

  Layer layer;
  layer.result = result;
  layer.input = op->getOperand(0);
  layer.weights = op->getOperand(1);
  auto fill = op->getOperand(2).getDefiningOp<linalg::FillOp>();
  if (auto batched = dyn_cast<linalg::BatchMatmulOp>(producer)) {
    layer.kind = Layer::Kind::Batched;
    bool fits = fill && !batched.hasUserDefinedMaps() &&
                isNeutral(fill.value(), layer.kind);
    return fits ? std::optional(layer) : std::nullopt;
  }
  if (getShape(result).empty() || getShape(result).size() > 4 ||
      getShape(result).back() <= 0 ||
      llvm::any_of(getShape(layer.weights), [](int64_t n) { return n <= 0; }))
    return std::nullopt;
  layer.channels = getShape(result).back();

  if (!fill || !matchOp(op, layer) || !isNeutral(fill.value(), layer.kind))
    return std::nullopt;
  if (unit.byteProduct != ByteProduct::None &&
      layer.kind == Layer::Kind::Dense &&
      (getFilledLanes(layer.channels / layer.groups, unit) ||
       layer.getDepthLanes(4, unit)))
    findBytes(layer);
  return layer;
}
