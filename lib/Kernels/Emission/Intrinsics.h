//===- Intrinsics.h - Works on the registers of a kernel --------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H
#define TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H

#include "Layers/VectorUnit.h"
#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

/// `name` is LLVM's, without the `llvm.` before it.
Scalar callIntrinsic(const Twine &name, ArrayRef<Scalar> operands, Type result);

/// Combines the halves of a vector until one element is left.
Scalar foldLanes(Scalar lanes, function_ref<Scalar(Scalar, Scalar)> combine);

/// Whether `lookUpBytes` can read a tensor: 256 bytes, with AVX-512.
bool fitsRegisters(Value table, const VectorUnit &unit);
/// `table` is four registers, and `indices` has one for each int32 lane.
Scalar lookUpBytes(ArrayRef<Scalar> table, Scalar indices);

/// Makes float32 of int16 that hold the bits of float16. Floats stay.
Scalar widenHalves(Scalar bits);

/// The same bits as a vector of other elements.
Scalar reinterpret(Scalar vector, Type elementType);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H
