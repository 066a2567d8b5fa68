//===- Generic.h - Builds maps, remaps and reductions -----------*- C++ -*-===//

#ifndef TFLOWER_BUILDERS_GENERIC_H
#define TFLOWER_BUILDERS_GENERIC_H

#include "tflower/Builders/Scalar.h"

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::tflower {

using Sizes = SmallVector<OpFoldResult, 4>;

inline ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}
Sizes getSizes(ImplicitLocOpBuilder &b, Value tensor);
Scalar getSize(ImplicitLocOpBuilder &b, Value tensor, int64_t axis);
Scalar extract(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<Scalar> indices);

/// `tensor` with another type that describes the same tensor.
Value castTo(ImplicitLocOpBuilder &b, Value tensor, Type type);

Value buildFill(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                Scalar value);

Value buildPad(ImplicitLocOpBuilder &b, Value tensor,
               ArrayRef<OpFoldResult> before, ArrayRef<OpFoldResult> after,
               Scalar value);

/// The transposed values of a constant of whole bytes, or else null.
DenseElementsAttr transposeConstant(Value tensor,
                                    ArrayRef<int64_t> permutation);
/// Transposes a constant at once, so that kernels can pack it.
Value buildTranspose(ImplicitLocOpBuilder &b, Value tensor,
                     ArrayRef<int64_t> permutation);

/// The one value of a constant whose elements are all the same, or null.
TypedAttr getSplat(Value tensor);

/// Computes each element from the same element of each input. Inputs broadcast
/// along missing leading axes, and along axes of static size 1. A splat becomes
/// a constant in the body.
Value buildMap(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
               Type elementType, ValueRange inputs,
               function_ref<Scalar(Scalars)> body);

/// Computes each element from its indices.
Value buildGenerate(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                    Type elementType, function_ref<Scalar(Scalars)> body);

/// The indices of the element that the enclosing `linalg.generic` is at.
Scalars getIndices(ImplicitLocOpBuilder &b, int64_t rank);

/// Gives the `axes` of `tensor` the new `sizes`, where each old size is either
/// the new one or 1. It reads by index, so it fuses into its consumer.
Value buildStretch(ImplicitLocOpBuilder &b, Value tensor,
                   ArrayRef<OpFoldResult> sizes, ArrayRef<int64_t> axes);

/// Folds `axes` away. `combine` gets the running values and one element of
/// `input`, and returns the new running values.
SmallVector<Value> buildReduce(ImplicitLocOpBuilder &b, Value input,
                               ArrayRef<int64_t> axes, ArrayRef<Scalar> initial,
                               function_ref<Scalars(Scalars, Scalar)> combine);

} // namespace mlir::tflower

#endif // TFLOWER_BUILDERS_GENERIC_H
