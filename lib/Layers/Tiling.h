//===- Tiling.h - How a dense layer is cut up -------------------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_TILING_H
#define TFLOWER_LIB_LAYERS_TILING_H

#include "Layer.h"

namespace mlir::tflower {

/// A few rows by a few vectors of channels, which stay in registers. See
/// `#layer.tile`, which is all of this but the rows.
struct Tile {
  /// The one that takes the fewest cycles for `rowCount` rows, or for many.
  static Tile choose(const Layer &layer, std::optional<int64_t> rowCount,
                     const VectorUnit &unit);
  /// The one that a layer's weights are packed for, with the rows that fit.
  static Tile get(const Layer &layer, const VectorUnit &unit);

  layer::TileAttr getAttr(MLIRContext *context) const {
    return layer::TileAttr::get(context, vectors, width, stepDepth, depthLanes,
                                hasNibbles);
  }
  int64_t getChannels() const { return vectors * width; }
  /// Whether the layer has several blocks, which would not stay in L2 while
  /// each tile walks them all.
  bool streamsWeights(const Layer &layer) const;
  /// How many sums, or parts of sums, a register holds.
  int64_t getLanes() const { return width * depthLanes; }
  /// How many channels of a row its maps take at once.
  int64_t getOutputWidth(const VectorUnit &unit) const;
  /// What its sums come out multiplied by. Products of bytes take a nibble in
  /// the upper half, where it has its sign.
  int64_t getGain() const {
    return hasNibbles && stepDepth == 4 * depthLanes ? 16 : 1;
  }

  int64_t rows = 1, vectors = 1, width = 1, stepDepth = 1, depthLanes = 1;
  bool hasNibbles = false;
};

/// Tiles of fewer `rows`, for up to `mostRows` that do not fill a whole one.
struct ShortTiles {
  /// None unless they pay for their code.
  static std::optional<ShortTiles> choose(const Layer &layer, int64_t tileRows);

  int64_t rows, mostRows;
};

/// Weights as [block][tap][step][channel in block][depth in step]. The last
/// block of a group overlaps the one before it.
struct BlockLayout {
  BlockLayout(const Layer &layer, const Tile &tile);

  /// Works for numbers and for scalars.
  template <typename Index>
  Index getFirstChannel(Index block) const {
    int64_t last = groupChannels - blockChannels;
    auto overlap = [&](Index channel) {
      if constexpr (std::is_same_v<Index, Scalar>)
        return groupChannels % blockChannels ? min(channel, last) : channel;
      else
        return std::min(channel, last);
    };
    if (blocks == groupBlocks)
      return overlap(block * blockChannels);
    Index first = block / groupBlocks * groupChannels;
    return first + overlap(block % groupBlocks * blockChannels);
  }

  int64_t blockChannels, groupChannels, groupBlocks, blocks;
  /// The depth, rounded up to whole steps.
  int64_t packedDepth;
};

/// Its weights are in blocks too, with a point in the place of each tap.
namespace winograd {
/// Whether a dense layer is quicker with Winograd's algorithm.
bool suits(const Layer &layer, const VectorUnit &unit);
Tile chooseTile(const Layer &layer, const VectorUnit &unit);

constexpr int64_t points = 16;
} // namespace winograd

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_TILING_H
