//===- Constants.cpp - How tfl constants fold and materialise -------------===//

#include "tflower/Dialect/TFLOps.h"

using namespace mlir;
using namespace mlir::TFL;

OpFoldResult ConstOp::fold(FoldAdaptor) { return getValue(); }

Operation *TFLDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstOp::create(builder, loc, type, elements);
}
