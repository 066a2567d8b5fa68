//===- Instructions.h - What LLVM does not find by itself -------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_INSTRUCTIONS_H
#define TFLOWER_LIB_KERNELS_INSTRUCTIONS_H

#include "VectorUnit.h"
#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

/// The 32-bit lanes of the widest register that `count` numbers fill, or else
/// 0.
int64_t getFilledLanes(int64_t count, const VectorUnit &unit);

/// Adds the products of neighbouring int16 pairs, or of four bytes, to each
/// int32 lane. All three are whole registers.
Scalar addDotProducts(Scalar sums, Scalar inputs, Scalar weights,
                      const VectorUnit &unit);

/// Combines the halves of a vector until one element is left.
Scalar foldLanes(Scalar lanes, function_ref<Scalar(Scalar, Scalar)> combine);

/// Whether `lookUpBytes` can read a tensor: 256 bytes, with AVX-512.
bool fitsRegisters(Value table, const VectorUnit &unit);
/// `table` is four registers, and `indices` has one for each int32 lane.
Scalar lookUpBytes(ArrayRef<Scalar> table, Scalar indices);

/// What has to be added to an input byte, if the instruction takes it as
/// unsigned.
int64_t getByteBias(const VectorUnit &unit);

/// The same bits as a vector of other elements.
Scalar reinterpret(Scalar vector, Type elementType);

/// Rewrites a finished kernel into forms that LLVM has good code for.
void selectInstructions(Operation *kernel, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_INSTRUCTIONS_H
