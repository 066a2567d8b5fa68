//===- GPUCode.h - A GPU's kernel in the form for IREE ----------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_GPUCODE_H
#define TFLOWER_LIB_IREE_GPUCODE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Makes the memory that is loaded and stored as vectors an array of them.
/// SPIR-V has no other way to move one at once.
void viewAsVectors(func::FuncOp kernel);

/// Computes indices in 32 bits, which CUDA would do in 64 at twice the cost.
void narrowIndices(func::FuncOp kernel);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_GPUCODE_H
