//===- Tiling.cpp - How a dense layer is cut up ---------------------------===//

#include "Tiling.h"

using namespace mlir;
using namespace mlir::tflower;

/// The rows of a tile in Winograd's algorithm.
constexpr int64_t squaresAtOnce = 6;

/// How many rows of `vectors` each the registers hold.
static int64_t fitRows(const Layer &layer, int64_t vectors,
                       std::optional<int64_t> rowCount,
                       const VectorUnit &unit) {
  // Each row holds an address in a general register. While it prefetches its
  // weights, a float tile of 8 by 3 is a fifth slower than 6 by 3 on a Zen 5.
  bool prefetchesFloats = layer.getProductType().isF32() &&
                          layer.countWeights() * 4 > cachedWeightBytes;
  int64_t maxRows = prefetchesFloats && vectors == 3 ? 6 : 8;
  bool needsTemporary =
      layer.getProductType().isF32() ? !unit.hasFma : !layer.takesBytes;
  int64_t free = unit.registers - (needsTemporary ? 2 : 1);
  // The scaled sums stay in registers too, beside those of a block.
  int64_t sumsPerRow = layer.scales ? 2 : 1;
  return std::min({(free / vectors - 1) / sumsPerRow, maxRows,
                   std::max<int64_t>(rowCount.value_or(maxRows), 1)});
}

/// The most vectors of channels in a tile. Each tile of a band reads the same
/// block of weights while the next is fetched, so two have to stay in L2.
static int64_t limitVectors(const Layer &layer, int64_t width, bool isOneRow) {
  constexpr int64_t fewest = 2, most = 8, maxBlockBytes = 400 << 10;
  int64_t bytes = width * layer.getTaps() * layer.depth *
                  getElementTypeOrSelf(layer.weights).getIntOrFloatBitWidth() /
                  8;
  return isOneRow ? most : std::clamp(maxBlockBytes / bytes, fewest, most);
}

// The model is a core that starts two loads and two multiply-adds in a cycle.
static Tile chooseShape(const Layer &layer, int64_t lanes,
                        std::optional<int64_t> rowCount,
                        const VectorUnit &unit) {
  constexpr int64_t sumsToHideLatency = 10;
  int64_t channels = layer.channels / layer.groups;
  int64_t width = std::min(channels, lanes);
  Tile best;
  double bestCost = HUGE_VAL;
  int64_t limit = limitVectors(layer, width, rowCount == 1);
  for (int64_t vectors = 1; vectors <= std::min(channels / width, limit);
       ++vectors) {
    int64_t rows = fitRows(layer, vectors, rowCount, unit);
    if (rows < 1)
      break;
    int64_t cycles =
        std::max({rows * vectors, rows + vectors, sumsToHideLatency});
    double tiles = rowCount
                       ? static_cast<double>(llvm::divideCeil(*rowCount, rows))
                       : 1.0 / static_cast<double>(rows);
    // Among equals, fewer loads are better.
    double cost =
        tiles *
        static_cast<double>(llvm::divideCeil(channels, vectors * width)) *
        (static_cast<double>(cycles) +
         0.1 * static_cast<double>(rows + vectors));
    if (cost < bestCost) {
      best = {rows, vectors, width};
      bestCost = cost;
    }
  }
  return best;
}

static bool fitsNibbles(DenseElementsAttr weights) {
  return weights && weights.getElementType().isInteger(8) &&
         llvm::all_of(weights.getRawData(), [](char weight) {
           return llvm::isInt<4>(static_cast<int8_t>(weight));
         });
}

Tile Tile::choose(const Layer &layer, std::optional<int64_t> rowCount,
                  const VectorUnit &unit) {
  const ProductInstruction *instruction = layer.getInstruction(unit);
  int64_t products = instruction ? instruction->products : 1;
  int64_t depthLanes = layer.getDepthLanes(products, unit);
  int64_t channelLanes = unit.getFilledLanes(layer.channels / layer.groups);
  // How many channels a register holds.
  int64_t lanes = unit.getLanes() / (layer.getSumType().isInteger(64) ? 2 : 1);
  if (depthLanes)
    lanes = 1;
  else if (!channelLanes)
    products = 1;
  else if (products > 1)
    lanes = channelLanes;
  Tile tile = chooseShape(layer, lanes, rowCount, unit);
  tile.depthLanes = std::max<int64_t>(depthLanes, 1);
  tile.stepDepth = products * tile.depthLanes;
  tile.hasNibbles = layer.window.empty() &&
                    layer.getBlockDepth() % (2 * tile.stepDepth) == 0 &&
                    fitsNibbles(layer.getConstantWeights());
  return tile;
}

Tile Tile::get(const Layer &layer, const VectorUnit &unit) {
  layer::TileAttr packed = layer.tile;
  int64_t rows =
      layer.encoding == layer::Encoding::Winograd
          ? squaresAtOnce
          : fitRows(layer, packed.getVectors(), layer.countRows(), unit);
  return {std::max<int64_t>(rows, 1), packed.getVectors(),
          packed.getWidth(),          packed.getStepDepth(),
          packed.getDepthLanes(),     packed.getNibbles()};
}

BlockLayout::BlockLayout(const Layer &layer, const Tile &tile)
    : blockChannels(tile.getChannels()),
      groupChannels(layer.channels / layer.groups),
      groupBlocks(llvm::divideCeilSigned(groupChannels, blockChannels)),
      blocks(layer.groups * groupBlocks),
      packedDepth(llvm::divideCeilSigned(layer.depth, tile.stepDepth) *
                  tile.stepDepth) {}

bool winograd::suits(const Layer &layer, const VectorUnit &unit) {
  auto fits = [](const Layer::Axis &axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  auto isLong = [](int64_t size) {
    return ShapedType::isDynamic(size) || size >= 6;
  };
  return !layer.window.empty() && llvm::all_of(layer.window, fits) &&
         llvm::all_of(getShape(layer.sums).slice(1, 2), isLong) &&
         layer.getSumType().isF32() && layer.groups == 1 && layer.depth >= 16 &&
         layer.channels >= 16 && unit.hasFma && unit.registers >= 16 &&
         unit.getLanes() <= 16 && layer.getConstantWeights() &&
         getElementTypeOrSelf(layer.weights).isF32();
}

Tile winograd::chooseTile(const Layer &layer, const VectorUnit &unit) {
  int64_t lanes = unit.getLanes();
  int64_t vectors = unit.registers >= 32 && lanes < 8 ? 4 : 2;
  return {squaresAtOnce, std::min(vectors, layer.channels / lanes), lanes};
}
