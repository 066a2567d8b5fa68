//===- Tile.cpp - The inner loop of a matrix product ----------------------===//

#include "Tile.h"
#include "Instructions.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// The most steps in one turn of the loop.
constexpr int64_t maxUnrolledSteps = 4;

// The model is a core that starts two loads and two multiply-adds in a cycle.
Tile Tile::choose(int64_t channels, std::optional<int64_t> rowCount,
                  bool needsTemporary, const VectorUnit &unit) {
  // Each row holds an address in a general register.
  constexpr int64_t maxRows = 8;
  constexpr int64_t sumsToHideLatency = 10;
  int64_t width = std::min(channels, unit.getLanes());
  Tile best;
  double bestCost = HUGE_VAL;
  for (int64_t vectors = 1; vectors <= std::min<int64_t>(channels / width, 8);
       ++vectors) {
    int64_t free = unit.registers - (needsTemporary ? 2 : 1);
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

/// The inputs of one step, of which `count` exist, for every channel.
static Scalar loadStep(Kernel &kernel, const Tile &tile, const Buffer &row,
                       Scalar offset, int64_t count, Type type) {
  if (tile.stepDepth == 1)
    return kernel.spread(kernel.load(row, offset).to(type), tile.width);
  auto addBias = [&](Scalar inputs) {
    return type.isInteger(8) ? inputs ^ getByteBias(kernel.unit) : inputs;
  };
  if (tile.depthLanes > 1)
    return addBias(kernel.load(row, offset, count).to(type));
  Type i32 = kernel.getI32Type();
  Scalar word = Scalar::get(kernel, i32, 0);
  if (count == tile.stepDepth)
    word = {kernel,
            vector::ExtractOp::create(
                kernel,
                reinterpret(kernel.load(row, offset, count).to(type), i32), 0)};
  else
    for (int64_t i = 0; i < count; ++i)
      word = word | (kernel.load(row, offset + i).to(type).unsignedTo(i32)
                     << (i * type.getIntOrFloatBitWidth()));
  return addBias(reinterpret(kernel.spread(word, tile.width), type));
}

Scalars tflower::accumulate(Kernel &kernel, const Tile &tile, Scalars sums,
                            ArrayRef<Address> rows, const Address &weights,
                            int64_t depth,
                            function_ref<void(Scalar)> eachTurn) {
  int64_t products = tile.stepDepth / tile.depthLanes;
  Type type = products == 1 ? getElementTypeOrSelf(sums[0].getType())
                            : kernel.getIntegerType(32 / products);
  auto step = [&](Scalar k, Scalars running, int64_t count) {
    Scalar offset = weights.offset + k * tile.getChannels();
    int64_t length = tile.width * tile.stepDepth;
    Scalars columns;
    for (int64_t v = 0; v < tile.vectors; ++v)
      columns.push_back(
          kernel.load(weights.buffer, offset + v * length, length).to(type));
    Scalar *sum = running.begin();
    for (const Address &row : rows) {
      Scalar value =
          loadStep(kernel, tile, row.buffer, row.offset + k, count, type);
      for (const Scalar &column : columns) {
        *sum = products == 1 ? kernel.multiplyAdd(value, column, *sum)
                             : addDotProducts(*sum, value, column, kernel.unit);
        ++sum;
      }
    }
    return running;
  };
  // Integer steps have more instructions, and take longer to compile.
  int64_t stride = tile.stepDepth;
  if (depth >= 4 * maxUnrolledSteps * tile.stepDepth)
    stride *= sums[0].isFloat() ? maxUnrolledSteps : 2;
  int64_t looped =
      depth > maxUnrolledSteps * tile.stepDepth ? depth - depth % stride : 0;
  sums = buildLoop(0, kernel.getIndex(looped), stride, sums,
                   [&](Scalar k, Scalars running) {
                     if (eachTurn)
                       eachTurn(k);
                     for (int64_t i = 0; i < stride; i += tile.stepDepth)
                       running = step(k + i, running, tile.stepDepth);
                     return running;
                   });
  for (int64_t k = looped; k < depth; k += tile.stepDepth)
    sums = step(kernel.getIndex(k), sums, std::min(depth - k, tile.stepDepth));
  return sums;
}
