//===- Layer.h - Recognises the heavy Linalg ops ----------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_LAYER_H
#define TFLOWER_LIB_KERNELS_LAYER_H

#include "VectorUnit.h"
#include "tflower/Builders/Generic.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpDefinition.h"

#include <array>

namespace mlir::tflower {

/// The tensor that holds the memory of `tensor`.
Value skipReshapes(Value tensor);

/// A convolution, a pool or a matrix product. It sums in float32, or narrow
/// integers in int32. Its channel counts are static, unless it is batched.
struct Layer {
  enum class Kind : uint8_t {
    /// Each output channel sums over a group of input channels.
    Dense,
    /// Each output channel sees only its own input channel.
    Depthwise,
    MaxPool,
    SumPool,
    /// Matrix products of two computed operands, of any sizes.
    Batched,
  };

  /// How the window moves along the height or the width.
  struct Axis {
    int64_t size = 1, stride = 1, dilation = 1;
    OpFoldResult padBefore;

    int64_t getReach() const { return (size - 1) * dilation + 1; }
  };

  Kind kind = Kind::Dense;
  /// Its last axis has `channels` elements.
  Value result;
  /// [rows, depth], or an NHWC image without its padding.
  Value input;
  Value weights;
  /// Where the target multiplies bytes, a dense layer reads these instead of
  /// `input`, which is `bytes - zeroPoint`.
  Value bytes;
  int64_t zeroPoint = 0;
  /// Empty for a matrix product.
  SmallVector<Axis, 2> window;

  int64_t channels = 0;
  int64_t groups = 1;
  /// How many input channels a group has.
  int64_t depth = 1;
  /// A dense layer's weight is at
  /// `channel * weightStrides[0] + (tap * depth + k) * weightStrides[1]`.
  std::array<int64_t, 2> weightStrides{};

  /// The tensor that its kernel reads.
  Value getStoredInput() const { return skipReshapes(bytes ? bytes : input); }
  /// With too few channels for a vector, the lanes run along the depth, each
  /// with `products` to an instruction. Returns how many lanes, or else 0.
  int64_t getDepthLanes(int64_t products, const VectorUnit &unit) const;
  int64_t getTaps() const {
    return window.empty() ? 1 : window[0].size * window[1].size;
  }
};

/// The layer that computes `result`, if it is one that a kernel can replace.
std::optional<Layer> matchLayer(Value result, const VectorUnit &unit);

/// A map that takes the zero point off an int8 tensor.
struct Centring {
  Value bytes;
  int64_t zeroPoint;
};
std::optional<Centring> matchCentring(Value result);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_LAYER_H
