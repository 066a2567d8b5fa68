//===- Intrinsics.h - Works on the registers of a kernel --------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H
#define TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H

#include "Layers/VectorUnit.h"
#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

/// `name` is LLVM's, without the `llvm.` before it.
Scalar callIntrinsic(const Twine &name, ArrayRef<Scalar> operands, Type result);

/// A vector of `count` lanes. `getSource` says where each is from, counted
/// through both operands.
Scalar shuffle(Scalar first, Scalar second, int64_t count,
               function_ref<int64_t(int64_t)> getSource);

/// The same from one vector or scalar. A lane without a source is 0.
Scalar pickLanes(Scalar source, int64_t count,
                 function_ref<std::optional<int64_t>(int64_t)> getSource);

/// Combines each run of `length` lanes, which go on from one of the `vectors`
/// to the next, as the results do. What follows the last result is arbitrary.
Scalars foldRuns(Scalars vectors, int64_t length,
                 function_ref<Scalar(Scalar, Scalar)> combine);

/// Combines the halves of a vector until `count` lanes are left.
Scalar foldLanesTo(Scalar lanes, int64_t count,
                   function_ref<Scalar(Scalar, Scalar)> combine);
/// The same, down to a scalar.
Scalar foldLanes(Scalar lanes, function_ref<Scalar(Scalar, Scalar)> combine);

/// Whether `lookUpBytes` can read `width` elements of a tensor at once. It
/// takes 256 bytes, with a register of int32 indices on AVX-512, of bytes on
/// AVX2, or up to one of bytes with VBMI.
bool fitsRegisters(Value table, int64_t width, const VectorUnit &unit);
/// `loadPart` gets where a part of the table starts, and its length.
Scalar lookUpBytes(Scalar indices, const VectorUnit &unit,
                   function_ref<Scalar(int64_t, int64_t)> loadPart);

/// Makes float32 of int16 that hold the bits of float16. Floats stay.
Scalar widenHalves(Scalar bits);

/// The same bits as a vector of other elements.
Scalar reinterpret(Scalar vector, Type elementType);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_EMISSION_INTRINSICS_H
