//===- SharedVariables.h - Keeps variables' memory apart --------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_SHAREDVARIABLES_H
#define TFLOWER_LIB_IREE_SHAREDVARIABLES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Gives a variable a copy of any value whose memory another one may have.
void separateVariables(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_SHAREDVARIABLES_H
