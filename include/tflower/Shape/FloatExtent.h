//===- FloatExtent.h - Sizes that pass through float32 ----------*- C++ -*-===//
//
// Models scale a size by casting it to float32 and back. No polynomial says how
// that rounds, so each step is an atom. The extent of a float stands for its
// bits, which lets the rules that only move elements move floats too.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_SHAPE_FLOATEXTENT_H
#define TFLOWER_SHAPE_FLOATEXTENT_H

#include "tflower/Shape/Extent.h"

namespace mlir::tflower {

enum class FloatOp : uint8_t {
  FromInteger,
  /// Rounds towards zero, and saturates to int32.
  ToInteger,
  /// These two give a condition.
  IsLess,
  IsAtMost,
  Add,
  Sub,
  Mul,
  Div,
  Min,
  Max,
  Floor,
  Ceil,
  Round,
  Sqrt,
};

inline Extent getFloatExtent(float number) {
  return llvm::bit_cast<int32_t>(number);
}

inline std::optional<float> getFloatConstant(const Extent &extent) {
  if (std::optional<int64_t> bits = extent.getConstant())
    return llvm::bit_cast<float>(static_cast<int32_t>(*bits));
  return std::nullopt;
}

Extent computeFloat(FloatOp op, ArrayRef<Extent> operands);

} // namespace mlir::tflower

#endif // TFLOWER_SHAPE_FLOATEXTENT_H
