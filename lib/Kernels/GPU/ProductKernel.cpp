//===- ProductKernel.cpp - Matrix products and convolutions ---------------===//
//
// Large tiles read the least memory. Where they would be few, small tiles take
// their place, whose threads also split the depth. For dynamic sizes a kernel
// has the code of both, and the host chooses in each call.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "TileProduct.h"

using namespace mlir;
using namespace mlir::tflower;

/// With fewer large tiles than this, most of a big GPU would stand idle.
constexpr int64_t manyTiles = 96;
/// What stands for a size that is not static.
constexpr int64_t largeSize = 1 << 20;

bool tflower::suitsTiles(const Layer &layer) {
  return layer.getSumType().getIntOrFloatBitWidth() == 32 &&
         (layer.groups == 1 || layer.channels / layer.groups >= quad);
}

static int64_t getBound(Scalar hostSize) {
  return getConstantIntValue(Value(hostSize)).value_or(largeSize);
}

/// The power of two in [least, most] that is the first to cover `size` in
/// quads.
static int64_t coverQuads(int64_t size, int64_t least, int64_t most) {
  return std::clamp(
      static_cast<int64_t>(llvm::PowerOf2Ceil(llvm::divideCeil(size, quad))),
      least, most);
}

/// 128 rows, and up to 64 columns.
static TileShape getLargeTile(int64_t columns, int64_t depth) {
  int64_t across = coverQuads(columns, 1, 8);
  bool isWide =
      5 * llvm::alignTo(columns, 64) <= 6 * llvm::alignTo(columns, 32);
  return {across, workgroupThreads / across, across, isWide ? 2 : 1,
          coverQuads(depth, 1, 4)};
}

static TileShape getSmallTile(int64_t rows, int64_t columns, int64_t depth) {
  if (rows <= 4 && depth >= 128)
    return {4, 1, rows, 1, 32};
  int64_t across = coverQuads(columns, 4, 8);
  return {across, 32 / across, 4, 1, coverQuads(depth, 4, 16)};
}

namespace {
class ProductKernel {
public:
  ProductKernel(GPUKernel &kernel, const Group &group)
      : kernel(kernel), group(group), factors(kernel, *group.layer) {}
  DispatchOp generate();

private:
  Scalar countTiles(const TileShape &shape);
  void computeTile(const TileShape &shape, Scalar tile);

  GPUKernel &kernel;
  const Group &group;
  Factors factors;
  Buffer memory;
};
} // namespace

Scalar ProductKernel::countTiles(const TileShape &shape) {
  Scalar count = divideRoundingUp(factors.hostRows, shape.getHeight());
  count = count * divideRoundingUp(factors.hostColumns, shape.getWidth());
  return count * factors.hostMatrices;
}

void ProductKernel::computeTile(const TileShape &shape, Scalar tile) {
  // Tiles that read the same rows run together.
  auto [line, across] =
      divide(tile, divideRoundingUp(kernel.pass(factors.hostColumns),
                                    shape.getWidth()));
  Scalar matrix = kernel.getIndex(0);
  if (getBound(factors.hostMatrices) > 1)
    std::tie(matrix, line) =
        divide(line, divideRoundingUp(kernel.pass(factors.hostRows),
                                      shape.getHeight()));
  Scalar top = line * shape.getHeight();
  Scalar left = across * shape.getWidth();
  TileProduct product(kernel, factors, shape, memory, matrix, top, left);
  product.store(group, product.multiply());
}

DispatchOp ProductKernel::generate() {
  int64_t rows = getBound(factors.hostRows);
  int64_t columns = getBound(factors.hostColumns);
  int64_t depth = getBound(factors.hostDepth);
  TileShape large = getLargeTile(columns, depth);
  TileShape small = getSmallTile(rows, columns, depth);
  Scalar count = countTiles(large);
  Scalar isLarge = count >= manyTiles;
  isLarge = isLarge & (factors.hostRows > large.getHeight() / 4);
  if (depth <= quad * quad || rows <= large.getHeight() / 4)
    isLarge = isLarge.like(depth <= quad * quad);

  int64_t elements = std::max({large.countElements(), small.countElements(),
                               workgroupThreads * small.threadRows * quad});
  memory = kernel.allocateInWorkgroup(elements, group.layer->getSumType());
  count = select(isLarge, count, countTiles(small));
  return kernel.dispatchWorkgroups(count, [&](Scalar tile) {
    kernel.buildIf(
        kernel.pass(isLarge.toIndex()) > 0, [&] { computeTile(large, tile); },
        [&] { computeTile(small, tile); });
  });
}

DispatchOp tflower::generateProductKernel(GPUKernel &kernel,
                                          const Group &group) {
  return ProductKernel(kernel, group).generate();
}
