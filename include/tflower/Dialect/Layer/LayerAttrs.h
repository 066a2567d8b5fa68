//===- LayerAttrs.h - The layer dialect without its ops ---------*- C++ -*-===//

#ifndef TFLOWER_DIALECT_LAYER_LAYERATTRS_H
#define TFLOWER_DIALECT_LAYER_LAYERATTRS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "tflower/Dialect/Layer/LayerDialect.h.inc"
#include "tflower/Dialect/Layer/LayerEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tflower/Dialect/Layer/LayerAttrs.h.inc"

#endif // TFLOWER_DIALECT_LAYER_LAYERATTRS_H
