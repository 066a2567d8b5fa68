//===- UpdateInPlace.h - Keeps updated tensors in one place -----*- C++ -*-===//

#ifndef TFLOWER_LIB_SEQUENCES_UPDATEINPLACE_H
#define TFLOWER_LIB_SEQUENCES_UPDATEINPLACE_H

#include "Kernels/Emission/Kernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tflower {

/// Makes a loop of a sequence keep each tensor that it carries in one place.
void updateInPlace(scf::WhileOp loop, const Device &device);

/// Gives a kernel to each update of a variable's value that is the last to need
/// that value. As an op of the host, it would end a sequence.
void updateVariables(func::FuncOp function, const Device &device);

/// Lets kernels copy small results where the host would, or would have to swap
/// buffers: slices that are returned, and the new values of variables.
void deliverResults(func::FuncOp function, const Device &device);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_SEQUENCES_UPDATEINPLACE_H
