//===- TFLOps.cpp - The generated definitions of the tfl ops --------------===//

#include "tflower/Dialect/TFL/TFLOps.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/TypeUtilities.h"

#include "tflower/Dialect/TFL/TFLDialect.cpp.inc"

#define GET_OP_CLASSES
#include "tflower/Dialect/TFL/TFLOps.cpp.inc"

void mlir::TFL::TFLDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "tflower/Dialect/TFL/TFLOps.cpp.inc"
      >();
}
