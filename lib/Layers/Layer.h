//===- Layer.h - A contraction or a window, as kernels see it ---*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_LAYER_H
#define TFLOWER_LIB_LAYERS_LAYER_H

#include "VectorUnit.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"

namespace mlir::tflower {

/// On a Linalg op that is left to IREE, the reason.
constexpr StringLiteral noKernelName = "tflower.no_kernel";

/// Among the `layers` of a dispatch, the kind of those that only ride along.
constexpr StringLiteral fusedWorkName = "fused";

/// A wider window is not unrolled.
constexpr int64_t maxUnrolledTaps = 7;

struct Layer {
  /// None unless `op` is a `layer.contraction` or a `layer.window`.
  static std::optional<Layer> read(Operation *op);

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
  /// What the epilogue gets. Its last axis has `channels` elements.
  Value sums;
  /// [rows, depth], or an NHWC image without its padding.
  Value input;
  Value weights;
  /// For blocks of the depth, or null.
  Value scales;
  layer::Encoding encoding = layer::Encoding::ChannelsLast;
  /// These two come with packed weights.
  layer::TileAttr tile;
  Value starts;
  /// Whether it multiplies bytes as they are, and so has to make up for their
  /// zero point.
  bool takesBytes = false;
  int64_t zeroPoint = 0;
  /// Empty for a matrix product.
  SmallVector<Axis, 2> window;

  int64_t channels = 0;
  int64_t groups = 1;
  /// How many input channels a group has.
  int64_t depth = 1;

  Type getSumType() const { return getElementTypeOrSelf(sums); }
  /// The type in which a block of the depth is summed.
  Type getProductType() const;
  int64_t getBlockDepth() const {
    return scales ? depth / getShape(scales)[1] : depth;
  }
  int64_t getTaps() const {
    return window.empty() ? 1 : window[0].size * window[1].size;
  }
  int64_t countWeights() const { return channels * getTaps() * depth; }
  /// Before packing, a dense layer's weight is at
  /// `channel * strides[0] + (tap * depth + k) * strides[1]`.
  std::array<int64_t, 2> getWeightStrides() const;
  /// Null unless the weights are a constant.
  DenseElementsAttr getConstantWeights() const;
  DenseElementsAttr getConstantScales() const;
  /// How many rows or pixels the sums have, if that is static.
  std::optional<int64_t> countRows() const;
  /// Whether it sums products of int8 or int16 in int32.
  bool hasNarrowFactors() const;
  /// Whether a dense layer sums products of int16 and int8 in int64. Short runs
  /// of them still fit int32.
  bool hasLongSums() const;
  /// The one that takes its factors, if the unit has one.
  const ProductInstruction *getInstruction(const VectorUnit &unit) const;
  /// Whether a depthwise layer can give such an instruction several rows of its
  /// window in each lane.
  bool canStackRows(const VectorUnit &unit) const;
  /// Whether it is deep enough to give each sum so many lanes, each with
  /// `products` to an instruction.
  bool canSplitSums(int64_t parts, int64_t products) const {
    return !scales && 2 * depth > parts * products;
  }
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_LAYER_H
