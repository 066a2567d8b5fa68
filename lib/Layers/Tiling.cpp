//===- Tiling.cpp - How a dense layer is cut up ---------------------------===//

#include "Tiling.h"

using namespace mlir;
using namespace mlir::tflower;

/// The rows of a tile in Winograd's algorithm.
constexpr int64_t squaresAtOnce = 6;
/// The estimates are rough, so an unusual tile has to win by this factor.
constexpr double leastGain = 1.08;

bool Tile::streamsWeights(const Layer &layer) const {
  constexpr int64_t cachedBytes = 192 << 10;
  int64_t bits = getElementTypeOrSelf(layer.weights).getIntOrFloatBitWidth();
  return getChannels() < layer.channels &&
         layer.countWeights() * bits / (hasNibbles ? 16 : 8) > cachedBytes;
}

/// How many rows of a tile the registers hold.
static int64_t fitRows(const Layer &layer, const Tile &tile,
                       std::optional<int64_t> rowCount,
                       const VectorUnit &unit) {
  // Each row holds an address in a general register. While it prefetches its
  // weights, a float tile of 8 by 3 is a fifth slower than 6 by 3 on a Zen 5.
  bool prefetchesFloats =
      layer.getProductType().isF32() && tile.streamsWeights(layer);
  int64_t maxRows = prefetchesFloats && tile.vectors == 3 ? 6 : 8;
  bool needsTemporary =
      layer.getProductType().isF32() ? !unit.hasFma : !layer.takesBytes;
  int64_t free = unit.registers - (needsTemporary ? 2 : 1);
  // The scaled sums stay in registers too, beside those of a block.
  int64_t sumsPerRow = layer.scales ? 2 : 1;
  return std::min({(free / tile.vectors - 1) / sumsPerRow, maxRows,
                   std::max<int64_t>(rowCount.value_or(maxRows), 1)});
}

/// The most vectors of channels in a tile. Each tile of a band reads the same
/// block of weights while the next is fetched, so two have to stay in L2.
static int64_t limitVectors(const Layer &layer, int64_t width, bool isOneRow) {
  constexpr int64_t fewest = 2, most = 8, maxBlockBytes = 400 << 10;
  int64_t bytes = width * layer.getTaps() * layer.depth *
                  getElementTypeOrSelf(layer.weights).getIntOrFloatBitWidth() /
                  8;
  // On a Zen 5, one row of floats reads L2 a third quicker with 4 than with 8.
  if (isOneRow)
    return layer.getProductType().isF32() ? most / 2 : most;
  return std::clamp(maxBlockBytes / bytes, fewest, most);
}

/// Whether a matrix has a row for each item of a dynamic batch. That is often
/// one, which a whole tile would compute several times.
static bool mayHaveOneRow(const Layer &layer) {
  ArrayRef<int64_t> shape = getShape(layer::skipReshapes(layer.input));
  return layer.window.empty() &&
         llvm::count_if(shape, ShapedType::isDynamic) == 1 &&
         llvm::product_of(llvm::make_filter_range(
             shape, ShapedType::isStatic)) <= layer.depth;
}

std::optional<ShortTiles> ShortTiles::choose(const Layer &layer,
                                             int64_t tileRows) {
  // Without a count, the weights are the best sign that there are few rows.
  constexpr int64_t someWeights = 24 << 10, manyWeights = 100 << 10;
  constexpr int64_t rowsPerWastedRow = 64;
  if (mayHaveOneRow(layer))
    return ShortTiles{1, std::max<int64_t>(tileRows / 3, 1)};
  std::optional<int64_t> count = layer.countRows();
  if (!count)
    return layer.countWeights() >= manyWeights && layer.window.empty() &&
                   tileRows > 2
               ? std::optional(ShortTiles{2, tileRows - 2})
               : std::nullopt;
  int64_t rest = *count % tileRows;
  if (layer.countWeights() < someWeights || rest == 0 ||
      (tileRows - rest) * rowsPerWastedRow < *count)
    return std::nullopt;
  return ShortTiles{rest, rest};
}

/// Half cycles, on a core that starts two loads and two multiply-adds in one.
static double countStepSlots(const Layer &layer, const Tile &tile) {
  constexpr int64_t sumsToHideLatency = 10, weightsInL1 = 8 << 10;
  int64_t loads = tile.rows + tile.vectors;
  int64_t fetches = layer.countWeights() > weightsInL1 ? 4 * tile.vectors : 0;
  // Among equals, fewer loads are better.
  return static_cast<double>(std::max(
             {tile.rows * tile.vectors, loads, fetches, sumsToHideLatency})) +
         0.1 * static_cast<double>(loads);
}

/// The same for a whole tile, with the sums of its lanes and its maps.
static double countSlots(const Layer &layer, const Tile &tile,
                         const VectorUnit &unit) {
  constexpr double perMerge = 3, perShortLoad = 1;
  double perOutput = layer.getSumType().isF32() ? 3 : 8;
  auto real = [](int64_t count) { return static_cast<double>(count); };
  double tap = real(llvm::divideCeilSigned(layer.depth, tile.stepDepth)) *
               countStepSlots(layer, tile);
  if (tile.depthLanes > 1 && layer.depth % tile.stepDepth != 0)
    tap += real(tile.rows) * perShortLoad;
  double merges = real(tile.vectors) * (1 - 1 / real(tile.depthLanes));
  int64_t outputs =
      llvm::divideCeilSigned(tile.getChannels(), tile.getOutputWidth(unit));
  return real(layer.getTaps()) * tap +
         real(tile.rows) * (merges * perMerge + real(outputs) * perOutput);
}

/// Of the tiles that differ from `tile` in their rows and vectors, the one for
/// which a layer has the least total of `getCost`, and that total.
static std::pair<Tile, double>
chooseShape(const Layer &layer, Tile tile, std::optional<int64_t> rowCount,
            const VectorUnit &unit,
            function_ref<double(const Tile &)> getCost) {
  int64_t channels = layer.channels / layer.groups;
  int64_t limit = limitVectors(layer, tile.width, rowCount == 1);
  std::pair best(tile, HUGE_VAL);
  for (; tile.vectors <= std::min(channels / tile.width, limit);
       ++tile.vectors) {
    tile.rows = fitRows(layer, tile, rowCount, unit);
    if (tile.rows < 1)
      break;
    double cost = getCost(tile) / static_cast<double>(tile.rows);
    if (rowCount) {
      Tile last = tile;
      if (ShortTiles::choose(layer, tile.rows))
        last.rows = *rowCount % tile.rows;
      int64_t whole = *rowCount - *rowCount % tile.rows;
      cost = cost * static_cast<double>(whole) +
             (whole < *rowCount ? getCost(last) : 0);
    }
    cost *= static_cast<double>(llvm::divideCeil(channels, tile.getChannels()));
    if (cost < best.second)
      best = {tile, cost};
  }
  return best;
}

/// Channels that do not fill whole registers may do so with several lanes each.
static Tile chooseLanes(const Layer &layer, std::optional<int64_t> rowCount,
                        const VectorUnit &unit) {
  const ProductInstruction *instruction = layer.getInstruction(unit);
  int64_t products = instruction ? instruction->products : 1;
  int64_t channels = layer.channels / layer.groups;
  int64_t filled = unit.getFilledLanes(channels);
  bool isWide = layer.getSumType().isInteger(64) && !instruction;
  int64_t lanes = unit.getLanes() / (isWide ? 2 : 1);
  auto getCost = [&](const Tile &tile) {
    return countSlots(layer, tile, unit);
  };

  Tile plain{1, 1, std::min(channels, lanes)};
  if (filled && products > 1)
    plain = {1, 1, filled, products};
  Tile best = chooseShape(layer, plain, rowCount, unit, [&](const Tile &tile) {
                return countStepSlots(layer, tile);
              }).first;
  if (channels % lanes == 0)
    return best;
  // Only the instruction takes bytes with a zero point.
  double bestCost =
      layer.takesBytes && !filled
          ? HUGE_VAL
          : chooseShape(layer, plain, rowCount, unit, getCost).second /
                leastGain;
  for (; lanes >= VectorUnit::minLanes; lanes /= 2)
    for (int64_t width = lanes / 2; width > 0; width /= 2) {
      int64_t parts = lanes / width;
      if (!layer.canSplitSums(parts, products))
        continue;
      auto [tile, cost] =
          chooseShape(layer, {1, 1, width, products * parts, parts}, rowCount,
                      unit, getCost);
      if (cost < bestCost)
        std::tie(best, bestCost) = std::pair(tile, cost);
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
  Tile tile = chooseLanes(layer, rowCount, unit);
  tile.hasNibbles = layer.window.empty() &&
                    layer.getBlockDepth() % (2 * tile.stepDepth) == 0 &&
                    fitsNibbles(layer.getConstantWeights());
  return tile;
}

Tile Tile::get(const Layer &layer, const VectorUnit &unit) {
  layer::TileAttr packed = layer.tile;
  Tile tile{squaresAtOnce,         packed.getVectors(),    packed.getWidth(),
            packed.getStepDepth(), packed.getDepthLanes(), packed.getNibbles()};
  if (layer.encoding != layer::Encoding::Winograd)
    tile.rows =
        std::max<int64_t>(fitRows(layer, tile, layer.countRows(), unit), 1);
  return tile;
}

int64_t Tile::getOutputWidth(const VectorUnit &unit) const {
  if (depthLanes == 1)
    return width;
  int64_t most = std::min(getChannels(), getLanes());
  return most < VectorUnit::minLanes ? most : unit.getFilledLanes(most);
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
  auto getCost = [&](const Tile &tile) {
    int64_t loads = tile.rows + tile.vectors;
    return static_cast<double>(
               llvm::divideCeilSigned(layer.channels, tile.getChannels()) *
               std::max(tile.rows * tile.vectors, loads)) /
           static_cast<double>(tile.depthLanes);
  };
  int64_t usual = unit.registers >= 32 && lanes < 8 ? 4 : 2;
  Tile best{squaresAtOnce, std::min(usual, layer.channels / lanes), lanes};
  double bestCost = getCost(best);
  int64_t most = (unit.registers - 1) / (squaresAtOnce + 1);
  for (int64_t parts : {1, 2})
    for (int64_t vectors = 2; vectors <= most; ++vectors) {
      Tile tile{squaresAtOnce, vectors, lanes / parts, parts, parts};
      if (tile.getChannels() <= layer.channels && layer.depth % parts == 0 &&
          getCost(tile) * leastGain < bestCost) {
        best = tile;
        bestCost = getCost(tile);
      }
    }
  return best;
}
