//===- NarrowWeights.cpp - Finds the integers behind weights --------------===//

#include "NarrowWeights.h"
#include "tflower/Builders/Requantization.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

static linalg::GenericOp getMarked(Value tensor, StringRef name) {
  auto map = layer::skipReshapes(tensor).getDefiningOp<linalg::GenericOp>();
  return map && map->hasAttr(name) ? map : nullptr;
}

SmallVector<Value> tflower::getWidened(Value tensor) {
  linalg::GenericOp map = getMarked(tensor, widensName);
  // A splat may have been folded into the body.
  if (!map || map.getNumDpsInputs() == 0 ||
      !getElementTypeOrSelf(map.getInputs()[0]).isInteger(8) ||
      map.getBody()->getOperations().size() != map.getInputs().size() + 1)
    return {};
  return map.getInputs();
}

static DenseElementsAttr getConstant(Value tensor) {
  DenseElementsAttr values;
  matchPattern(layer::skipReshapes(tensor), m_Constant(&values));
  return values;
}

/// The bytes that `tensor` holds, in the shape of `type`, or null.
static DenseElementsAttr readBytes(Value tensor, ShapedType type) {
  if (DenseElementsAttr values = getConstant(tensor))
    return values.reshape(type);
  DenseElementsAttr packed;
  if (linalg::GenericOp map = getMarked(tensor, unpacksNibblesName))
    map.walk(
        [&](tensor::ExtractOp op) { packed = getConstant(op.getTensor()); });
  if (!packed || packed.isSplat() || !packed.getElementType().isInteger(8) ||
      packed.size() != (type.getNumElements() + 1) / 2)
    return {};
  std::vector<char> bytes(2 * packed.size());
  for (auto [i, pair] : llvm::enumerate(packed.getRawData())) {
    bytes[2 * i] = static_cast<char>(static_cast<int8_t>(pair << 4) >> 4);
    bytes[2 * i + 1] = static_cast<char>(static_cast<int8_t>(pair) >> 4);
  }
  return DenseElementsAttr::getFromRawBuffer(
      type, ArrayRef(bytes).take_front(type.getNumElements()));
}

void tflower::takeNarrowWeights(Layer &layer, ImplicitLocOpBuilder &b) {
  SmallVector<Value> parts = getWidened(layer.weights);
  Value source = parts.empty() ? layer.weights : parts[0];
  if (layer.kind != Layer::Kind::Dense || layer.getConstantWeights() ||
      !getElementTypeOrSelf(source).isInteger(8))
    return;
  DenseElementsAttr scales;
  if (parts.size() == 2) {
    scales = getConstant(parts[1]);
    ArrayRef<int64_t> shape = getShape(parts[1]);
    if (!scales || !layer.window.empty() || shape.size() != 3 ||
        shape[0] != layer.channels || shape[2] != 1 ||
        layer.encoding != layer::Encoding::ChannelsFirst)
      return;
    scales = scales.reshape(scales.getType().clone(shape.drop_back()));
  }
  auto type = cast<ShapedType>(layer.weights.getType()).clone(b.getI8Type());
  if (DenseElementsAttr bytes = readBytes(source, type)) {
    layer.weights = arith::ConstantOp::create(b, bytes);
    layer.scales = scales ? arith::ConstantOp::create(b, scales) : Value();
  }
}
