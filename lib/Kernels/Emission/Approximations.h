//===- Approximations.h - Quick forms of float32 functions ------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_EMISSION_APPROXIMATIONS_H
#define TFLOWER_LIB_KERNELS_EMISSION_APPROXIMATIONS_H

#include "Kernel.h"

namespace mlir::tflower {

/// The value of `op` at `x`, in about half the instructions that IREE takes, or
/// null if it has no such form. The relative error stays below 1e-6.
Scalar approximate(Kernel &kernel, Operation *op, Scalar x);

Scalar approximateExp(Kernel &kernel, Scalar x);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_EMISSION_APPROXIMATIONS_H
