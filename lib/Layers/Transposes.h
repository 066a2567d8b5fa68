//===- Transposes.h - Finds transposes that undo each other -----*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_TRANSPOSES_H
#define TFLOWER_LIB_LAYERS_TRANSPOSES_H

#include "VectorUnit.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// PyTorch's exports turn the channels away from the last axis after a layer,
/// and back before the next. Where only maps and views lie between the two,
/// this marks both with `undoneName`.
void markUndoneTransposes(func::FuncOp function, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_TRANSPOSES_H
