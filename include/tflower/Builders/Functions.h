//===- Functions.h - Functions that are right on all floats -----*- C++ -*-===//
//
// IREE approximates the `math` ops, and these four only on part of their
// domain. The builders here bring each argument into that part.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_BUILDERS_FUNCTIONS_H
#define TFLOWER_BUILDERS_FUNCTIONS_H

#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

Scalar buildSine(const Scalar &x);
Scalar buildCosine(const Scalar &x);
Scalar buildPower(const Scalar &base, const Scalar &exponent);
/// C's `atan2`.
Scalar buildAngle(const Scalar &y, const Scalar &x);

} // namespace mlir::tflower

#endif // TFLOWER_BUILDERS_FUNCTIONS_H
