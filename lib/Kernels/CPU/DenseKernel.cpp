//===- DenseKernel.cpp - Matrix products and dense convolutions -----------===//
//
// The output is a matrix with a row for each pixel, computed in tiles. A
// workgroup takes a band of rows, and all blocks of channels or only one.
//
// Edges need no masks. The last rows repeat the matrix's last row, and the last
// block of channels overlaps the one before it.
//
//===----------------------------------------------------------------------===//

#include "Accumulate.h"
#include "Generators.h"
#include "Instructions.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tflower;

/// Weights up to this size stay in L2 while each tile walks them all.
constexpr int64_t cachedWeightBytes = 192 << 10;
/// How many tiles share a block of larger weights.
constexpr int64_t tilesPerBlock = 24;

namespace {
class DenseKernel : BlockLayout {
public:
  DenseKernel(Kernel &kernel, const Group &group);
  DispatchOp generate();
  /// All channels of the rows from `begin` to `end`.
  void computeRows(Scalar begin, Scalar end);

private:
  /// An output pixel, as the start of its image and of its window.
  struct Pixel {
    Scalar image, y, x;
  };

  void computeTile(Scalar firstRow, Scalar lastRow, Scalar firstBlock,
                   int64_t count);
  Scalars getInitialSums(Scalar channel);
  Scalars multiply(const Scalars &sums, ArrayRef<Scalar> rows, Scalar block);
  Scalars multiplyInBlocks(const Scalars &sums, ArrayRef<Scalar> rows,
                           Scalar block);
  Scalars convolveInside(Scalars sums, const Pixel &first, Scalar block);
  Scalars convolveAtBorder(Scalars sums, ArrayRef<Pixel> pixels, Scalar block);
  Pixel locate(Scalar row);
  Scalar getInputOffset(Scalar image, Scalar y, Scalar x, Scalar block);
  Address getWeights(Scalar block, Scalar tap) {
    return {weights, (block * layer.getTaps() + tap) *
                         (packedDepth * tile.getChannels())};
  }
  Buffer bindPadding();

  const Group &group;
  const Layer &layer;
  Kernel &kernel;
  Scalar hostRows;
  Tile tile;
  bool areWeightsLarge;
  Buffer input, weights, initialSums;
  SmallVector<WindowAxis, 2> window;
};
} // namespace

DenseKernel::DenseKernel(Kernel &kernel, const Group &group)
    : BlockLayout(*group.layer, Tile::get(*group.layer, kernel.unit)),
      group(group), layer(*group.layer), kernel(kernel),
      hostRows(kernel.getHostElementCount(layer.sums, 0,
                                          layer.window.empty() ? 1 : 3)),
      tile(Tile::get(layer, kernel.unit)), input(kernel.bind(layer.input)),
      weights(kernel.bind(layer.weights)) {
  if (layer.takesBytes)
    initialSums = kernel.bind(layer.starts);
  int64_t weightBytes = layer.countWeights() *
                        weights.elementType.getIntOrFloatBitWidth() /
                        (tile.hasNibbles ? 16 : 8);
  areWeightsLarge = blocks > 1 && weightBytes > cachedWeightBytes;
  for (int64_t axis : llvm::seq<int64_t>(layer.window.size()))
    window.emplace_back(kernel, layer, axis);
}

/// What a tap in the padding reads instead of the input.
Buffer DenseKernel::bindPadding() {
  // A last element that differs keeps IREE from filling the buffer in each
  // call.
  std::vector<char> bytes((layer.depth + 1) *
                              input.elementType.getIntOrFloatBitWidth() / 8,
                          static_cast<char>(layer.zeroPoint));
  ++bytes.back();
  return kernel.bind(arith::ConstantOp::create(
      kernel.host,
      DenseElementsAttr::getFromRawBuffer(
          RankedTensorType::get(layer.depth + 1, input.elementType), bytes)));
}

Scalars DenseKernel::getInitialSums(Scalar channel) {
  Type type = layer.getSumType();
  if (!layer.takesBytes)
    return Scalars(tile.rows * tile.vectors,
                   kernel.spread(Scalar::get(kernel, type, 0), tile.width));
  Scalars sums;
  for (int64_t i : llvm::seq(tile.rows * tile.vectors))
    sums.push_back(kernel.load(
        initialSums, channel + i % tile.vectors * tile.width, tile.width));
  return sums;
}

Scalars DenseKernel::multiply(const Scalars &sums, ArrayRef<Scalar> rows,
                              Scalar block) {
  auto sources = llvm::map_to_vector(
      rows, [&](Scalar row) { return Address{input, row * layer.depth}; });
  Scalar zero = kernel.getIndex(0);
  // Large weights come from main memory. Each tile fetches a share of the next
  // block, so that no tile waits for all of it.
  constexpr int64_t shares = 16;
  int64_t share = llvm::divideCeilSigned(tile.getChannels(), shares);
  Scalar ahead = getWeights(block + 1, zero).offset;
  Scalar turn = rows.front().apply<arith::DivUIOp>(tile.rows) % tilesPerBlock;
  ahead = ahead + min(turn, shares - 1) * (share * layer.depth);
  return accumulate(kernel, tile, sums, sources, getWeights(block, zero),
                    layer.depth, [&](Scalar k) {
                      if (areWeightsLarge)
                        kernel.prefetch(weights, (ahead + k * share) >>
                                                     (tile.hasNibbles ? 1 : 0));
                    });
}

/// Sums each block of the depth on its own, and adds it with its scales.
Scalars DenseKernel::multiplyInBlocks(const Scalars &sums,
                                      ArrayRef<Scalar> rows, Scalar block) {
  Buffer scales = kernel.bind(layer.scales);
  int64_t count = layer.depth / layer.getBlockDepth();
  Address first = getWeights(block, kernel.getIndex(0));
  Scalar zero =
      kernel.spread(Scalar::get(kernel, layer.getProductType(), 0), tile.width);
  auto addPart = [&](Scalar part, Scalars totals) {
    Scalar k = part * layer.getBlockDepth();
    auto sources = llvm::map_to_vector(rows, [&](Scalar row) {
      return Address{input, row * layer.depth + k};
    });
    Scalars products =
        accumulate(kernel, tile, Scalars(sums.size(), zero), sources,
                   {weights, first.offset + k * tile.getChannels()},
                   layer.getBlockDepth());
    Scalar offset = (block * count + part) * tile.getChannels();
    for (int64_t v : llvm::seq(tile.vectors)) {
      Scalar scale =
          widenHalves(kernel.load(scales, offset + v * tile.width, tile.width));
      for (int64_t i = v; i < tile.rows * tile.vectors; i += tile.vectors)
        totals[i] = kernel.multiplyAdd(products[i].toFloat(), scale, totals[i]);
    }
    return totals;
  };
  return buildLoop(0, kernel.getIndex(count), 1, sums, addPart);
}

DenseKernel::Pixel DenseKernel::locate(Scalar row) {
  Scalar line = row.apply<arith::DivUIOp>(window[1].outputSize);
  Scalar image = line.apply<arith::DivUIOp>(window[0].outputSize);
  return {image * window[0].inputSize,
          window[0].getStart(line - image * window[0].outputSize),
          window[1].getStart(row - line * window[1].outputSize)};
}

Scalar DenseKernel::getInputOffset(Scalar image, Scalar y, Scalar x,
                                   Scalar block) {
  Scalar offset =
      ((image + y) * window[1].inputSize + x) * (layer.groups * layer.depth);
  return layer.groups == 1 ? offset
                           : offset + block / groupBlocks * layer.depth;
}

/// For a tile of neighbours whose windows touch no padding at either side. The
/// last step of a tap reads on into the next pixels, where its weights are 0.
Scalars DenseKernel::convolveInside(Scalars sums, const Pixel &first,
                                    Scalar block) {
  // Taps that are neighbours in memory make one long run.
  const WindowAxis &across = window[1];
  int64_t run =
      layer.groups == 1 && across.dilation == 1 && packedDepth == layer.depth
          ? across.size
          : 1;
  auto convolveRow = [&](Scalar ky, const Scalars &above) {
    auto convolveRun = [&](Scalar kx, const Scalars &running) {
      Scalar y = first.y + ky * window[0].dilation;
      Scalar offset =
          getInputOffset(first.image, y, first.x + kx * across.dilation, block);
      SmallVector<Address> sources;
      for (int64_t row = 0; row < tile.rows; ++row)
        sources.push_back(
            {input, offset + row * across.stride * layer.groups * layer.depth});
      return accumulate(kernel, tile, running, sources,
                        getWeights(block, ky * across.size + kx),
                        run * packedDepth);
    };
    return buildLoop(0, kernel.getIndex(across.size), run, above, convolveRun);
  };
  auto [begin, end] = window[0].getTaps(first.y);
  return buildLoop(begin, end, 1, sums, convolveRow);
}

Scalars DenseKernel::convolveAtBorder(Scalars sums, ArrayRef<Pixel> pixels,
                                      Scalar block) {
  Buffer padding = bindPadding();
  auto convolveTap = [&](Scalar tap, const Scalars &running) {
    Scalar dy = tap / window[1].size * window[0].dilation;
    Scalar dx = tap % window[1].size * window[1].dilation;
    SmallVector<Address> sources;
    for (const Pixel &pixel : pixels) {
      Scalar y = pixel.y + dy;
      Scalar x = pixel.x + dx;
      Scalar inside = (y >= 0) & (y < window[0].inputSize);
      inside = inside & (x >= 0);
      inside = inside & (x < window[1].inputSize);
      sources.push_back(
          {kernel.choose(inside, input, padding),
           select(inside, getInputOffset(pixel.image, y, x, block), 0)});
    }
    return accumulate(kernel, tile, running, sources, getWeights(block, tap),
                      layer.depth);
  };
  return buildLoop(0, kernel.getIndex(layer.getTaps()), 1, sums, convolveTap);
}

void DenseKernel::computeTile(Scalar firstRow, Scalar lastRow,
                              Scalar firstBlock, int64_t count) {
  Scalars rows{firstRow};
  for (int64_t row = 1; row < tile.rows; ++row)
    rows.push_back(min(firstRow + row, lastRow));

  Pixel first;
  Scalar isInside;
  if (!window.empty()) {
    const WindowAxis &across = window[1];
    first = locate(firstRow);
    Scalar lastStart = first.x + (tile.rows - 1) * across.stride;
    isInside =
        (first.x >= 0) & (lastStart < across.getStart(across.outputSize));
    int64_t reach =
        across.getReach() + llvm::divideCeilSigned(packedDepth - layer.depth,
                                                   layer.groups * layer.depth);
    isInside = isInside & (lastStart + reach <= across.inputSize);
    // Rows of padding cannot be skipped if the initial sums count them.
    if (layer.takesBytes) {
      isInside = isInside & (first.y >= 0);
      isInside =
          isInside & (first.y + window[0].getReach() <= window[0].inputSize);
    }
  }

  buildLoop(0, kernel.getIndex(count), 1, [&](Scalar i) {
    Scalar block = firstBlock + i;
    Scalar channel = getFirstChannel(block);
    Scalars initial = getInitialSums(channel);
    Scalars sums = initial;
    if (tile.depthLanes > 1)
      llvm::fill(sums, kernel.spread(sums[0].like(0), tile.depthLanes));
    if (window.empty()) {
      sums = layer.scales ? multiplyInBlocks(sums, rows, block)
                          : multiply(sums, rows, block);
    } else {
      sums = kernel.buildChoice(
          isInside, [&] { return convolveInside(sums, first, block); },
          [&] {
            auto pixels = llvm::map_to_vector(
                rows, [&](Scalar row) { return locate(row); });
            return convolveAtBorder(sums, pixels, block);
          });
    }
    if (tile.depthLanes > 1)
      for (auto [sum, start] : llvm::zip_equal(sums, initial))
        sum = start + foldLanes(sum, std::plus<>());
    if (int64_t gain = tile.getGain(); gain > 1)
      for (Scalar &sum : sums)
        sum = sum.isFloat() ? sum * (1.0 / static_cast<double>(gain))
                            : sum >> llvm::countr_zero<uint64_t>(gain);

    storeTile(kernel, group, sums, tile.vectors, tile.width, channel,
              [&](Scalar row, const Lanes &lanes) -> Position {
                return {{min(firstRow + row, lastRow)}, {lanes}};
              });
  });
}

void DenseKernel::computeRows(Scalar begin, Scalar end) {
  Scalar last = end - 1;
  buildLoop(begin, end, tile.rows, [&](Scalar row) {
    computeTile(row, last, kernel.getIndex(0), blocks);
  });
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

DispatchOp DenseKernel::generate() {
  int64_t tileCost = layer.getTaps() * layer.depth * tile.rows * tile.vectors;
  int64_t bandRows =
      tile.rows * (areWeightsLarge ? tilesPerBlock
                                   : llvm::divideCeilSigned(workgroupCost,
                                                            blocks * tileCost));
  Scalar begin = kernel.getWorkgroup(1) * bandRows;
  Scalar end = min(begin + bandRows, kernel.pass(hostRows));
  auto computeBand = [&] {
    if (areWeightsLarge)
      buildLoop(begin, end, tile.rows, [&](Scalar row) {
        computeTile(row, end - 1, kernel.getWorkgroup(0), 1);
      });
    else
      computeRows(begin, end);
  };
  auto computeSingleRows = [&] {
    llvm::SaveAndRestore<int64_t> single(tile.rows, 1);
    computeBand();
  };
  if (mayHaveOneRow(layer))
    kernel.buildIf(end - begin <= std::max<int64_t>(tile.rows / 3, 1),
                   computeSingleRows, computeBand);
  else
    computeBand();
  return kernel.dispatch(
      {Scalar::getIndex(kernel.host, areWeightsLarge ? blocks : 1),
       divideRoundingUp(hostRows, bandRows)});
}

DispatchOp tflower::generateDenseKernel(Kernel &kernel, const Group &group) {
  return DenseKernel(kernel, group).generate();
}

void tflower::computeDenseRows(Kernel &kernel, const Group &group, Scalar begin,
                               Scalar end) {
  DenseKernel(kernel, group).computeRows(begin, end);
}
