//===- ResolveDims.h - Computes sizes without their tensors -----*- C++ -*-===//

#ifndef TFLOWER_TRANSFORMS_RESOLVEDIMS_H
#define TFLOWER_TRANSFORMS_RESOLVEDIMS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// The work of `tflower-resolve-dims`. It also erases the dead ops.
void resolveDims(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_TRANSFORMS_RESOLVEDIMS_H
