//===- FloatExtent.cpp - Sizes that pass through float32 ------------------===//

#include "tflower/Shape/FloatExtent.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tflower;

static Extent foldFloats(FloatOp op, float a, float b) {
  switch (op) {
  case FloatOp::ToInteger:
    return std::isnan(a) ? INT32_MAX
                         : static_cast<int64_t>(
                               std::clamp<double>(a, INT32_MIN, INT32_MAX));
  case FloatOp::IsLess:
    return a < b;
  case FloatOp::IsAtMost:
    return a <= b;
  case FloatOp::Add:
    return getFloatExtent(a + b);
  case FloatOp::Sub:
    return getFloatExtent(a - b);
  case FloatOp::Mul:
    return getFloatExtent(a * b);
  case FloatOp::Div:
    return getFloatExtent(a / b);
  case FloatOp::Min:
    return getFloatExtent(std::min(a, b));
  case FloatOp::Max:
    return getFloatExtent(std::max(a, b));
  case FloatOp::Floor:
    return getFloatExtent(std::floor(a));
  case FloatOp::Ceil:
    return getFloatExtent(std::ceil(a));
  case FloatOp::Round:
    return getFloatExtent(std::nearbyint(a));
  case FloatOp::Sqrt:
    return getFloatExtent(std::sqrt(a));
  case FloatOp::FromInteger:
    break;
  }
  llvm_unreachable("the operand is no float");
}

Extent tflower::computeFloat(FloatOp op, ArrayRef<Extent> operands) {
  const auto *open = llvm::find_if(operands, std::mem_fn(&Extent::getContext));
  if (open == operands.end())
    return op == FloatOp::FromInteger
               ? getFloatExtent(static_cast<float>(*operands[0].getConstant()))
               : foldFloats(op, *getFloatConstant(operands.front()),
                            *getFloatConstant(operands.back()));

  // A float has the sign of its bits.
  bool isNonNegative =
      op != FloatOp::Sub && llvm::all_of(operands, [](const Extent &operand) {
        return operand.getBounds().min >= 0;
      });
  Bounds bounds{isNonNegative ? 0 : INT32_MIN, INT32_MAX};
  if (op == FloatOp::IsLess || op == FloatOp::IsAtMost)
    bounds = {0, 1};
  return open->getContext()->get({Atom::Kind::Float,
                                  SmallVector<Extent, 2>(operands), Value(),
                                  static_cast<int64_t>(op), bounds});
}
