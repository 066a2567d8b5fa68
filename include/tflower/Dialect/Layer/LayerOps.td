//===- LayerOps.td - Every op of the layer dialect ---------*- tablegen -*-===//

#ifndef TFLOWER_DIALECT_LAYER_LAYEROPS_TD
#define TFLOWER_DIALECT_LAYER_LAYEROPS_TD

include "tflower/Dialect/Layer/LayerBase.td"

include "mlir/Interfaces/SideEffectInterfaces.td"

include "tflower/Dialect/Layer/ArithmeticOps.td"
include "tflower/Dialect/Layer/DispatchOps.td"
include "tflower/Dialect/Layer/TensorOps.td"

#endif // TFLOWER_DIALECT_LAYER_LAYEROPS_TD
