//===- TFLOps.td - Every op of the tfl dialect -------------*- tablegen -*-===//

#ifndef TFLOWER_DIALECT_TFLOPS_TD
#define TFLOWER_DIALECT_TFLOPS_TD

include "tflower/Dialect/TFLBase.td"

include "tflower/Dialect/ConstantOps.td"
include "tflower/Dialect/ContractionOps.td"
include "tflower/Dialect/ControlFlowOps.td"
include "tflower/Dialect/ElementwiseOps.td"
include "tflower/Dialect/GeneratorOps.td"
include "tflower/Dialect/IndexingOps.td"
include "tflower/Dialect/LayoutOps.td"
include "tflower/Dialect/RecurrentOps.td"
include "tflower/Dialect/ReductionOps.td"
include "tflower/Dialect/SelectionOps.td"
include "tflower/Dialect/SliceOps.td"
include "tflower/Dialect/WindowOps.td"

#endif // TFLOWER_DIALECT_TFLOPS_TD
