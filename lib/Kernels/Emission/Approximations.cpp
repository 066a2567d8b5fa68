//===- Approximations.cpp - Quick forms of float32 functions --------------===//
//
// The coefficients are minimax fits of the relative error.
//
//===----------------------------------------------------------------------===//

#include "Approximations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;

/// The constant term comes first.
static Scalar evaluatePolynomial(Kernel &kernel, Scalar x,
                                 ArrayRef<double> terms, double factor = 1) {
  Scalar total = x.like(terms.back() * factor);
  for (double term : llvm::reverse(terms.drop_back()))
    total = kernel.multiplyAdd(total, x, x.like(term * factor));
  return total;
}

/// `2^(n-1) * 2 exp(rest)`, which overflows where it should. Results below
/// 2^-125 are 0.
Scalar tflower::approximateExp(Kernel &kernel, Scalar x) {
  // Adding this leaves the biased exponent of 2^(n-1) in the last bits.
  constexpr double rounder = 0x1.8p23 + 126;
  x = clamp(x, -87.4, 89.0);
  Scalar rounded =
      kernel.multiplyAdd(x, x.like(llvm::numbers::log2e), x.like(rounder));
  Scalar n = rounded - rounder;
  Scalar rest = kernel.multiplyAdd(n, x.like(-llvm::numbers::ln2), x);

  Type integers = kernel.getI32Type();
  if (auto vector = dyn_cast<VectorType>(x.getType()))
    integers = vector.clone(integers);
  Scalar bits(kernel, arith::BitcastOp::create(kernel, integers, rounded));
  Scalar power(kernel,
               arith::BitcastOp::create(kernel, x.getType(), bits << 23));
  return power * evaluatePolynomial(kernel, rest,
                                    {1, 0.999999702, 0.499991506, 0.166676357,
                                     0.0418979377, 0.00829031318},
                                    /*factor=*/2);
}

static Scalar approximateErf(Kernel &kernel, Scalar x) {
  // The fit holds up to 3.9, and has passed 1 by the bound.
  x = clamp(x, -4.2, 4.2);
  Scalar square = x * x;
  Scalar above =
      x * evaluatePolynomial(kernel, square,
                             {1.12837915, 0.189668515, 0.052668266,
                              0.00373840987, 0.000285062039, 2.0664374e-06});
  return clamp(
      above / evaluatePolynomial(kernel, square,
                                 {1, 0.501422126, 0.113819621, 0.0149144031,
                                  0.00115738887, 3.82696457e-05}),
      -1, 1);
}

Scalar tflower::approximate(Kernel &kernel, Operation *op, Scalar x) {
  // It would be free to cancel `x + rounder - rounder`.
  if (kernel.device.reordersFloats)
    return {};
  if (isa<math::ExpOp>(op))
    return approximateExp(kernel, x);
  return isa<math::ErfOp>(op) ? approximateErf(kernel, x) : Scalar();
}
