//===- Accumulate.cpp - The inner loop of a matrix product ----------------===//

#include "Accumulate.h"
#include "Instructions.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// The most steps in one turn of the loop.
constexpr int64_t maxUnrolledSteps = 4;

/// The inputs of one step, of which `count` exist, for every channel.
static Scalar loadStep(Kernel &kernel, const Tile &tile, const Buffer &row,
                       Scalar offset, int64_t count, Type type,
                       const ProductInstruction *instruction) {
  if (tile.stepDepth == 1)
    return kernel.spread(kernel.load(row, offset).to(type), tile.width);
  auto addBias = [&](Scalar inputs) {
    return instruction ? inputs ^ instruction->inputBias : inputs;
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
  const ProductInstruction *instruction =
      products == 4   ? kernel.unit.byteProduct
      : products == 2 ? kernel.unit.pairProduct
                      : nullptr;
  auto step = [&](Scalar k, Scalars running, int64_t count) {
    Scalar offset = weights.offset + k * tile.getChannels();
    int64_t length = tile.width * tile.stepDepth;
    Scalars columns;
    for (int64_t v = 0; v < tile.vectors; ++v)
      columns.push_back(
          kernel.load(weights.buffer, offset + v * length, length).to(type));
    Scalar *sum = running.begin();
    for (const Address &row : rows) {
      Scalar value = loadStep(kernel, tile, row.buffer, row.offset + k, count,
                              type, instruction);
      for (const Scalar &column : columns) {
        *sum = instruction ? addDotProducts(*instruction, *sum, value, column)
                           : kernel.multiplyAdd(value, column, *sum);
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
