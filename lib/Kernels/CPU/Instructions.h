//===- Instructions.h - What LLVM does not find by itself -------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_CPU_INSTRUCTIONS_H
#define TFLOWER_LIB_KERNELS_CPU_INSTRUCTIONS_H

#include "Kernels/Emission/Intrinsics.h"

namespace mlir::tflower {

/// Adds the products of neighbouring factors to each int32 lane. All three are
/// whole registers.
Scalar addDotProducts(const ProductInstruction &instruction, Scalar sums,
                      Scalar inputs, Scalar weights);

/// Rewrites a finished kernel into forms that LLVM has good code for.
void selectInstructions(Operation *kernel, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_CPU_INSTRUCTIONS_H
