//===- Layer.cpp - A contraction or a window, as kernels see it -----------===//

#include "Layer.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

template <typename Op>
static Layer readShared(Op op) {
  Layer layer;
  layer.sums = op.getSums();
  layer.input = op.getInput();
  layer.weights = op.getWeights();
  layer.takesBytes = op.getZeroPoint().has_value();
  layer.zeroPoint = op.getZeroPoint().value_or(0);
  layer.channels = getShape(layer.sums).back();
  for (auto [axis, padding] : llvm::enumerate(op.getPadding()))
    layer.window.push_back({(*op.getWindow())[axis], (*op.getStrides())[axis],
                            (*op.getDilations())[axis],
                            getAsOpFoldResult(padding)});
  return layer;
}

std::optional<Layer> Layer::read(Operation *op) {
  if (auto window = dyn_cast<layer::WindowOp>(op)) {
    Layer layer = readShared(window);
    layer.kind = layer.weights                          ? Kind::Depthwise
                 : window.getFold() == layer::Fold::Max ? Kind::MaxPool
                                                        : Kind::SumPool;
    return layer;
  }
  auto contraction = dyn_cast<layer::ContractionOp>(op);
  if (!contraction)
    return std::nullopt;
  Layer layer = readShared(contraction);
  layer.encoding = contraction.getEncoding();
  if (layer.encoding == layer::Encoding::Batched)
    layer.kind = Kind::Batched;
  layer.tile = contraction.getTileAttr();
  layer.starts = contraction.getStarts();
  layer.scales = contraction.getScales();
  layer.groups = static_cast<int64_t>(contraction.getGroups());
  layer.depth = static_cast<int64_t>(contraction.getDepth().value_or(1));
  return layer;
}

std::array<int64_t, 2> Layer::getWeightStrides() const {
  if (encoding == layer::Encoding::ChannelsFirst)
    return {getTaps() * depth, 1};
  return {1, channels};
}

DenseElementsAttr Layer::getConstantWeights() const {
  DenseElementsAttr known;
  matchPattern(weights, m_Constant(&known));
  return known;
}

DenseElementsAttr Layer::getConstantScales() const {
  DenseElementsAttr known;
  if (scales)
    matchPattern(scales, m_Constant(&known));
  return known;
}

std::optional<int64_t> Layer::countRows() const {
  ArrayRef<int64_t> rows = getShape(sums).drop_back();
  if (!ShapedType::isStaticShape(rows))
    return std::nullopt;
  return llvm::product_of(rows);
}

Type Layer::getProductType() const {
  return scales && getElementTypeOrSelf(input).isInteger()
             ? IntegerType::get(input.getContext(), 32)
             : getSumType();
}

bool Layer::hasNarrowFactors() const {
  return getProductType().isInteger(32) &&
         llvm::all_of(std::array{input, weights}, [](Value factor) {
           return getElementTypeOrSelf(factor).getIntOrFloatBitWidth() <= 16;
         });
}

bool Layer::hasLongSums() const {
  return kind == Kind::Dense && getSumType().isInteger(64) &&
         getElementTypeOrSelf(input).isInteger(16) &&
         getElementTypeOrSelf(weights).isInteger(8);
}

const ProductInstruction *Layer::getInstruction(const VectorUnit &unit) const {
  if (takesBytes)
    return unit.byteProduct;
  return weights && (hasNarrowFactors() || hasLongSums()) ? unit.pairProduct
                                                          : nullptr;
}

bool Layer::canStackRows(const VectorUnit &unit) const {
  return kind == Kind::Depthwise && getConstantWeights() &&
         unit.getFilledLanes(channels) && window[1].size <= maxUnrolledTaps;
}
