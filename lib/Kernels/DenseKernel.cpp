//===- DenseKernel.cpp - Matrix products and dense convolutions -----------===//
//
// The output is a matrix with a row for each pixel. A tile of a few rows by a
// few vectors of channels stays in registers while the kernel walks the depth:
// it loads one vector of packed weights per column, and broadcasts one input
// per row.
//
// On x86, integers go two at a time: a pair of int16 inputs times a pair of
// weights, and summed, is one instruction.
//
// Edges need no masks. The last rows repeat the matrix's last row, and the last
// block of channels overlaps the one before it.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// Weights that one workgroup walks again and again should stay in L2.
constexpr int64_t cachedWeightBytes = 192 << 10;

namespace {
struct Tile {
  int64_t rows = 1, vectors = 1, width = 1;

  int64_t getChannels() const { return vectors * width; }
};

class DenseKernel {
public:
  DenseKernel(const Group &group, const VectorUnit &unit);
  Value generate(KernelLibrary &library);

private:
  /// Where each row of a tile reads its inputs.
  struct Source {
    Buffer buffer;
    Scalar offset;
  };
  /// An output pixel, as the start of its image and of its window.
  struct Pixel {
    Scalar image, y, x;
  };

  Value packWeights();
  /// Works for numbers and for scalars.
  template <typename Index>
  Index getFirstChannel(Index block) const {
    int64_t last = groupChannels - tile.getChannels();
    auto overlap = [&](Index channel) {
      if constexpr (std::is_same_v<Index, Scalar>)
        return groupChannels % tile.getChannels() ? min(channel, last)
                                                  : channel;
      else
        return std::min(channel, last);
    };
    if (layer.groups == 1)
      return overlap(block * tile.getChannels());
    Index first = block / groupBlocks * groupChannels;
    return first + overlap(block % groupBlocks * tile.getChannels());
  }

  void computeTile(Scalar firstRow, Scalar firstBlock, Scalar endBlock);
  Scalars accumulate(Scalars sums, ArrayRef<Source> sources,
                     Scalar weightOffset, int64_t depth);
  Scalars convolveInside(Scalars sums, const Pixel &first, Scalar block);
  Scalars convolveAtBorder(Scalars sums, ArrayRef<Pixel> pixels, Scalar block);
  Pixel locate(Scalar row);
  Scalar getInputOffset(Scalar image, Scalar y, Scalar x, Scalar block);
  Scalar getWeightOffset(Scalar block, Scalar tap) {
    return (block * layer.getTaps() + tap) * (packedDepth * tile.getChannels());
  }
  Scalar broadcastInputs(const Source &source, Scalar k, int64_t count);
  Buffer bindZeros();

  const Group &group;
  const Layer &layer;
  Kernel kernel;
  Scalar hostRows;
  Tile tile;
  int64_t groupChannels, groupBlocks, blocks;
  /// How many steps of the depth one instruction covers, and the depth rounded
  /// up to that.
  int64_t stepDepth, packedDepth;
  Buffer input, weights;
  SmallVector<WindowAxis, 2> window;
};
} // namespace

/// Picks the tile that takes the fewest cycles per row, on a core that starts
/// two loads and two multiply-adds in each.
static Tile chooseTile(int64_t channels, std::optional<int64_t> rowCount,
                       bool isFloat, const VectorUnit &unit) {
  // Each row holds an address in a general register.
  constexpr int64_t maxRows = 8;
  constexpr int64_t sumsToHideLatency = 10;
  int64_t width = std::min(channels, unit.getLanes());
  Tile best;
  double bestCost = HUGE_VAL;
  for (int64_t vectors = 1; vectors <= std::min<int64_t>(channels / width, 8);
       ++vectors) {
    int64_t free = unit.registers - (unit.hasFma && isFloat ? 1 : 2);
    int64_t rows = std::min({free / vectors - 1, maxRows,
                             std::max<int64_t>(rowCount.value_or(maxRows), 1)});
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

DenseKernel::DenseKernel(const Group &group, const VectorUnit &unit)
    : group(group), layer(*group.layer),
      kernel(layer.window.empty() ? "matmul" : "convolution", group.result,
             unit),
      hostRows(Scalar::getIndex(kernel.host, 1)),
      groupChannels(layer.channels / layer.groups) {
  for (int64_t axis : llvm::seq<int64_t>(layer.window.empty() ? 1 : 3))
    hostRows = hostRows * kernel.getHostSize(layer.result, axis);
  bool isFloat = getElementTypeOrSelf(layer.result).isF32();
  stepDepth =
      !isFloat && unit.multipliesPairs && groupChannels >= unit.getLanes() ? 2
                                                                           : 1;
  packedDepth = llvm::divideCeilSigned(layer.depth, stepDepth) * stepDepth;
  tile = chooseTile(groupChannels, getConstantIntValue(Value(hostRows)),
                    isFloat, unit);
  groupBlocks = llvm::divideCeilSigned(groupChannels, tile.getChannels());
  blocks = layer.groups * groupBlocks;

  input = kernel.bind(layer.input);
  weights = kernel.bind(packWeights());
  for (int64_t axis : llvm::seq<int64_t>(layer.window.size()))
    window.emplace_back(kernel, layer, axis);
}

/// The weights as [block][tap][step][channel in block][depth in step].
Value DenseKernel::packWeights() {
  int64_t columns = tile.getChannels();
  int64_t steps = packedDepth / stepDepth;
  int64_t total = blocks * layer.getTaps() * packedDepth * columns;
  auto getDepth = [&](auto index) {
    return index / (columns * stepDepth) % steps * stepDepth +
           index % stepDepth;
  };
  auto getSource = [&](auto index, auto k) {
    auto run = index / (columns * packedDepth);
    auto channel =
        getFirstChannel(run / layer.getTaps()) + index / stepDepth % columns;
    return channel * layer.weightStrides[0] +
           (run % layer.getTaps() * layer.depth + k) * layer.weightStrides[1];
  };

  ImplicitLocOpBuilder &host = kernel.host;
  Type type = getElementTypeOrSelf(layer.weights);
  DenseElementsAttr known;
  if (matchPattern(layer.weights, m_Constant(&known))) {
    size_t size = type.getIntOrFloatBitWidth() / 8;
    const char *bytes = known.getRawData().data();
    std::vector<char> packed(total * size, 0);
    for (int64_t i = 0; i < total; ++i)
      if (int64_t k = getDepth(i); k < layer.depth)
        std::memcpy(&packed[i * size],
                    bytes + (known.isSplat() ? 0 : getSource(i, k) * size),
                    size);
    return arith::ConstantOp::create(
        host, DenseElementsAttr::getFromRawBuffer(
                  RankedTensorType::get(total, type), packed));
  }

  int64_t rank = cast<ShapedType>(layer.weights.getType()).getRank();
  Value flat = tensor::CollapseShapeOp::create(
      host, layer.weights,
      ReassociationIndices(llvm::to_vector(llvm::seq(rank))));
  return buildGenerate(host, {host.getIndexAttr(total)}, type, [&](Scalars i) {
    Scalar k = getDepth(i[0]);
    return select(k < layer.depth,
                  extract(host, flat, getSource(i[0], min(k, layer.depth - 1))),
                  0);
  });
}

/// What a tap in the padding reads instead of the input.
Buffer DenseKernel::bindZeros() {
  // A last element that differs keeps IREE from filling the buffer in each
  // call.
  std::vector<char> bytes(
      (layer.depth + 1) * input.elementType.getIntOrFloatBitWidth() / 8, 0);
  bytes.back() = 1;
  return kernel.bind(arith::ConstantOp::create(
      kernel.host,
      DenseElementsAttr::getFromRawBuffer(
          RankedTensorType::get(layer.depth + 1, input.elementType), bytes)));
}

/// The `count` inputs of one step, in every lane.
Scalar DenseKernel::broadcastInputs(const Source &source, Scalar k,
                                    int64_t count) {
  Scalar inputs = kernel.load(source.buffer, source.offset + k, count);
  if (stepDepth == 1)
    return kernel.spread(inputs.to(getElementTypeOrSelf(layer.result)),
                         tile.width);
  Type i32 = kernel.getI32Type();
  inputs = inputs.to(kernel.getI16Type());
  Value pair =
      count == 1
          ? Value(inputs.unsignedTo(i32))
          : vector::BitCastOp::create(kernel, VectorType::get(1, i32), inputs);
  Value pairs = vector::BroadcastOp::create(
      kernel, VectorType::get(tile.width, i32), pair);
  return {
      kernel,
      vector::BitCastOp::create(
          kernel, VectorType::get(2 * tile.width, kernel.getI16Type()), pairs)};
}

Scalars DenseKernel::accumulate(Scalars sums, ArrayRef<Source> sources,
                                Scalar weightOffset, int64_t depth) {
  auto step = [&](Scalar k, Scalars running, int64_t count) {
    Scalar offset = weightOffset + k * tile.getChannels();
    int64_t length = tile.width * stepDepth;
    Scalars columns;
    for (int64_t v = 0; v < tile.vectors; ++v)
      columns.push_back(kernel.load(weights, offset + v * length, length)
                            .to(stepDepth == 1
                                    ? getElementTypeOrSelf(layer.result)
                                    : kernel.getI16Type()));
    Scalar *sum = running.begin();
    for (const Source &source : sources) {
      Scalar value = broadcastInputs(source, k, count);
      for (const Scalar &column : columns) {
        *sum = stepDepth == 1 ? kernel.multiplyAdd(value, column, *sum)
                              : *sum + kernel.multiplyPairs(value, column);
        ++sum;
      }
    }
    return running;
  };
  int64_t whole = depth - depth % stepDepth;
  sums = buildLoop(0, kernel.getIndex(whole), stepDepth, sums,
                   [&](Scalar k, const Scalars &running) {
                     return step(k, running, stepDepth);
                   });
  return whole < depth ? step(kernel.getIndex(whole), sums, 1) : sums;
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

/// For a tile of neighbours whose windows touch no padding at either side.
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
      SmallVector<Source> sources;
      for (int64_t row = 0; row < tile.rows; ++row)
        sources.push_back(
            {input, offset + row * across.stride * layer.groups * layer.depth});
      return accumulate(running, sources,
                        getWeightOffset(block, ky * across.size + kx),
                        run * layer.depth);
    };
    return buildLoop(0, kernel.getIndex(across.size), run, above, convolveRun);
  };
  auto [begin, end] = window[0].getTaps(first.y);
  return buildLoop(begin, end, 1, sums, convolveRow);
}

Scalars DenseKernel::convolveAtBorder(Scalars sums, ArrayRef<Pixel> pixels,
                                      Scalar block) {
  Buffer zeros = bindZeros();
  auto convolveTap = [&](Scalar tap, const Scalars &running) {
    Scalar dy = tap / window[1].size * window[0].dilation;
    Scalar dx = tap % window[1].size * window[1].dilation;
    SmallVector<Source> sources;
    for (const Pixel &pixel : pixels) {
      Scalar y = pixel.y + dy;
      Scalar x = pixel.x + dx;
      Scalar inside = (y >= 0) & (y < window[0].inputSize);
      inside = inside & (x >= 0);
      inside = inside & (x < window[1].inputSize);
      Value memref =
          arith::SelectOp::create(kernel, inside, input.memref, zeros.memref);
      sources.push_back(
          {{memref, input.elementType},
           select(inside, getInputOffset(pixel.image, y, x, block), 0)});
    }
    return accumulate(running, sources, getWeightOffset(block, tap),
                      layer.depth);
  };
  return buildLoop(0, kernel.getIndex(layer.getTaps()), 1, sums, convolveTap);
}

void DenseKernel::computeTile(Scalar firstRow, Scalar firstBlock,
                              Scalar endBlock) {
  Scalar lastRow = kernel.pass(hostRows) - 1;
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
    isInside = isInside & (lastStart + across.getReach() <= across.inputSize);
  }

  buildLoop(firstBlock, endBlock, 1, [&](Scalar block) {
    Scalars sums(tile.rows * tile.vectors,
                 kernel.spread(
                     Scalar::get(kernel, getElementTypeOrSelf(layer.result), 0),
                     tile.width));
    if (window.empty()) {
      auto sources = llvm::map_to_vector(
          rows, [&](Scalar row) { return Source{input, row * layer.depth}; });
      sums =
          accumulate(sums, sources, getWeightOffset(block, kernel.getIndex(0)),
                     layer.depth);
    } else {
      sums = kernel.buildIf(
          isInside, [&] { return convolveInside(sums, first, block); },
          [&] {
            auto pixels = llvm::map_to_vector(
                rows, [&](Scalar row) { return locate(row); });
            return convolveAtBorder(sums, pixels, block);
          });
    }

    Scalar channel = getFirstChannel(block);
    storeTile(kernel, group, sums, tile.vectors, tile.width,
              [&](Scalar row, int64_t v) -> Position {
                return {{min(firstRow + row, lastRow)},
                        {{channel + v * tile.width, /*isRamp=*/true}}};
              });
  });
}

Value DenseKernel::generate(KernelLibrary &library) {
  int64_t length = layer.getTaps() * layer.depth;
  int64_t blockBytes = length * tile.getChannels() *
                       weights.elementType.getIntOrFloatBitWidth() / 8;
  int64_t panels = llvm::divideCeilSigned(
      blocks, std::max<int64_t>(cachedWeightBytes / blockBytes, 1));
  int64_t panelBlocks = llvm::divideCeilSigned(blocks, panels);
  int64_t tileCost = panelBlocks * length * tile.rows * tile.vectors;
  int64_t bandRows =
      tile.rows * llvm::divideCeilSigned(workgroupCost, tileCost);

  Scalar firstBlock =
      panels == 1 ? kernel.getIndex(0) : kernel.getWorkgroup(1) * panelBlocks;
  Scalar endBlock = min(firstBlock + panelBlocks, blocks);
  Scalar begin = kernel.getWorkgroup(0) * bandRows;
  buildLoop(begin, min(begin + bandRows, kernel.pass(hostRows)), tile.rows,
            [&](Scalar row) { computeTile(row, firstBlock, endBlock); });
  return kernel.dispatch({divideRoundingUp(hostRows, bandRows),
                          Scalar::getIndex(kernel.host, panels)},
                         library);
}

Value tflower::generateDenseKernel(const Group &group, const VectorUnit &unit,
                                   KernelLibrary &library) {
  return DenseKernel(group, unit).generate(library);
}
