//===- Constants.cpp - How tfl constants fold and materialise -------------===//

#include "tflower/Dialect/TFL/TFLOps.h"

using namespace mlir;
using namespace mlir::TFL;

LogicalResult ConstOp::verify() {
  if (!isa<DenseElementsAttr>(getValue()) ||
      getDataTypeName(getType()) == "unknown")
    return emitOpError("needs dense numbers as its value");
  return success();
}

LogicalResult QConstOp::verify() {
  auto values = dyn_cast<DenseIntElementsAttr>(getValue());
  if (!values || !getType().hasRank() ||
      values.getType().getShape() != getType().getShape() ||
      values.getElementType().getIntOrFloatBitWidth() >
          getStorageType(getType()).getIntOrFloatBitWidth())
    return emitOpError(
        "needs dense integers of its shape and width as its value");
  return success();
}

OpFoldResult ConstOp::fold(FoldAdaptor) { return getValue(); }

Operation *TFLDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstOp::create(builder, loc, type, elements);
}
