//===- StoreTile.cpp - Runs a group's maps on a layer's registers ---------===//

#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

/// About how many ops of the maps a tile may repeat. More would take long to
/// compile, and gain little over a trip through the stack. That trip costs the
/// small tiles of AVX2 a tenth of their time.
static int64_t getMaxRepeatedOps(const VectorUnit &unit) {
  return unit.registers < 32 ? 700 : 130;
}
/// Longer maps need the registers that the tile's other columns are in.
constexpr int64_t maxOpsBesideTile = 16;
/// A tile that rarely runs repeats its maps only if they are this short.
constexpr int64_t maxRareOps = 8;

void tflower::storeTile(Kernel &kernel, const Group &group,
                        ArrayRef<Scalar> values, int64_t columns, int64_t width,
                        Scalar firstColumn,
                        function_ref<Position(Scalar, Lanes)> locate,
                        bool isRare) {
  auto count = static_cast<int64_t>(values.size());
  int64_t vectors = llvm::divideCeilSigned(columns, width);
  int64_t rows = count / vectors;
  int64_t ops = std::max<int64_t>(group.countInstructions(), 1);
  int64_t repeats =
      isRare && ops > maxRareOps
          ? 1
          : std::max<int64_t>(getMaxRepeatedOps(kernel.unit) / ops, 1);

  auto getColumn = [&](Scalar v) {
    Scalar offset = v * width;
    return Lanes{firstColumn +
                     (columns % width ? min(offset, columns - width) : offset),
                 width > 1};
  };
  // One evaluator reads a column's bias and the like only once.
  auto storeColumn = [&](Scalar v, function_ref<Scalar(int64_t)> getValue) {
    Lanes column = getColumn(v);
    SmallVector<Position> positions;
    Scalars sums;
    for (int64_t row : llvm::seq(rows)) {
      positions.push_back(locate(kernel.getIndex(row), column));
      sums.push_back(getValue(row));
    }
    Evaluator(kernel, group, width).storeAll(positions, sums);
  };
  if (count <= repeats && (vectors == 1 || ops <= maxOpsBesideTile)) {
    for (int64_t v : llvm::seq(vectors))
      storeColumn(kernel.getIndex(v),
                  [&](int64_t row) { return values[row * vectors + v]; });
    return;
  }

  Buffer spilled = kernel.allocate(count * width, group.layer->getSumType());
  for (int64_t i : llvm::seq(count))
    kernel.store(spilled, kernel.getIndex(i * width), values[i]);
  buildLoop(0, kernel.getIndex(vectors), 1, [&](Scalar v) {
    auto reload = [&](const Operand &row) {
      return kernel.load(spilled, (v.like(row) * vectors + v) * width, width);
    };
    if (rows <= repeats)
      return storeColumn(v, reload);
    Lanes column = getColumn(v);
    buildLoop(0, kernel.getIndex(rows), 1, [&](Scalar row) {
      Evaluator(kernel, group, width).store(locate(row, column), reload(row));
    });
  });
}

Position tflower::locatePixel(const Group &group, const WindowAxis &down,
                              const WindowAxis &across, Scalar image, Scalar y,
                              Scalar x, Lanes lanes) {
  if (llvm::any_of(
          group.getInlined(),
          llvm::IsaPred<tensor::ExpandShapeOp, tensor::CollapseShapeOp>))
    return {{(image * down.outputSize + y) * across.outputSize + x}, {lanes}};
  return {{}, {{image}, {y}, {x}, lanes}};
}
