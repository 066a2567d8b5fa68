//===- VectorUnit.h - What kernels are generated for ------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_VECTORUNIT_H
#define TFLOWER_LIB_KERNELS_VECTORUNIT_H

#include <cstdint>

namespace mlir::tflower {

/// An instruction that adds four products of bytes to each 32-bit lane.
enum class ByteProduct : uint8_t { None, Sdot, Usdot, Vpdpbusd };

struct VectorUnit {
  int64_t bits;
  int64_t registers;
  bool hasFma;
  /// Whether it has x86's `pmaddwd` at its full width.
  bool multipliesPairs;
  ByteProduct byteProduct;
  /// Whether a kernel traps when it reaches outside a tensor.
  bool checksBounds;
  /// A GPU has threads in place of lanes.
  bool isGpu;

  /// How many 32-bit numbers a register holds.
  int64_t getLanes() const { return bits / 32; }
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_VECTORUNIT_H
