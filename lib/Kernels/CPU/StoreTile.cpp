//===- StoreTile.cpp - Runs a group's maps on a layer's registers ---------===//

#include "Generators.h"
#include "Kernels/Emission/Intrinsics.h"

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

/// Some neighbouring lanes of `registers`, or a scalar if that is one.
static Scalar cut(ArrayRef<Scalar> registers, int64_t first, int64_t count) {
  int64_t lanes = cast<VectorType>(registers[0].getType()).getNumElements();
  Scalar part =
      shuffle(registers[first / lanes], registers[(first + count - 1) / lanes],
              count, [&](int64_t i) { return first % lanes + i; });
  return count > 1 ? part : foldLanes(part, std::plus<>());
}

/// Where vectors of `width` start, to cover `length` elements.
static SmallVector<int64_t> listStarts(int64_t length, int64_t width) {
  SmallVector<int64_t> starts;
  for (int64_t start = 0; start < length; start += width)
    starts.push_back(std::min(start, length - width));
  return starts;
}

void tflower::storeDenseTile(Kernel &kernel, const Group &group,
                             const Tile &tile, ArrayRef<Scalar> sums,
                             Scalar firstRow, Scalar lastRow,
                             Scalar firstColumn) {
  int64_t columns = tile.getChannels();
  int64_t width = tile.getOutputWidth(kernel.unit);
  auto storeByRows = [&](bool isRare) {
    Scalars values;
    for (int64_t row : llvm::seq(tile.rows))
      for (int64_t column : listStarts(columns, width))
        values.push_back(tile.depthLanes == 1
                             ? sums[values.size()]
                             : cut(sums, row * columns + column, width));
    storeTile(
        kernel, group, values, columns, width, firstColumn,
        [&](Scalar row, const Lanes &lanes) -> Position {
          return {{min(firstRow + row, lastRow)}, {lanes}};
        },
        isRare);
  };
  // A tile that has all channels is one run in memory.
  int64_t total = tile.rows * columns;
  int64_t lanes = kernel.unit.getFilledLanes(std::min(total, tile.getLanes()));
  if (tile.depthLanes == 1 || columns != group.layer->channels ||
      lanes <= width || !group.suitsBlocks(columns) ||
      total / lanes * group.countInstructions() >
          getMaxRepeatedOps(kernel.unit))
    return storeByRows(false);
  auto storeAsRun = [&] {
    RowBlock block{firstRow, tile.rows, columns};
    SmallVector<Position> positions;
    Scalars values;
    for (int64_t start : listStarts(total, lanes)) {
      positions.push_back(Position::within(block, start));
      values.push_back(cut(sums, start, lanes));
    }
    Evaluator(kernel, group, lanes).storeAll(positions, values);
  };
  kernel.buildIf(firstRow + tile.rows - 1 <= lastRow, storeAsRun,
                 [&] { storeByRows(true); });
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
