//===- LayerOps.cpp - The generated definitions of the layer dialect ------===//

#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "tflower/Dialect/Layer/LayerDialect.cpp.inc"
#include "tflower/Dialect/Layer/LayerEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tflower/Dialect/Layer/LayerAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "tflower/Dialect/Layer/LayerOps.cpp.inc"

void mlir::tflower::layer::LayerDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tflower/Dialect/Layer/LayerAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tflower/Dialect/Layer/LayerOps.cpp.inc"
      >();
}
