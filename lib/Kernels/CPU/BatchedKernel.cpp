//===- BatchedKernel.cpp - Matrix products of two computed operands -------===//
//
// As in attention, no size need be static, and the right operand is used too
// few times to be worth packing. A workgroup computes one band of rows.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

void tflower::computeBatchedRows(Kernel &kernel, const Group &group,
                                 Scalar begin, Scalar end) {
  const Layer &layer = *group.layer;
  Type type = layer.getSumType();
  Buffer left = kernel.bind(layer.input);
  Buffer right = kernel.bind(layer.weights);
  Scalar height = kernel.getSize(layer.sums, 1);
  Scalar length = kernel.getSize(layer.sums, 2);
  Scalar depth = kernel.getSize(layer.input, 2);
  Scalar matrix = begin.apply<arith::DivUIOp>(height);

  // A vector that would pass the end overlaps the one before it, and the last
  // rows repeat the last one of the band.
  auto computeTile = [&](Scalar firstRow, Scalar column, int64_t vectors,
                         int64_t width) {
    auto getRow = [&](Scalar row) { return min(firstRow + row, end - 1); };
    Scalars rows;
    for (int64_t row : llvm::seq(batchedTileRows))
      rows.push_back(getRow(kernel.getIndex(row)));
    auto fit = [&](Scalar first) { return min(first, length - width); };
    Scalars starts;
    for (int64_t v = 0; v < vectors; ++v)
      starts.push_back(fit(column + v * width));
    // The CPU does not foresee loads that are a row apart. A long depth is
    // fetched some steps ahead, and a short one for the next columns.
    constexpr int64_t stepsAhead = 16;
    Scalar ahead = length * stepsAhead;
    ahead = select(depth > length, ahead, (vectors + 1) * width);
    ahead = ahead + starts.back();
    auto step = [&](Scalar k, Scalars running) {
      Scalar offset = (matrix * depth + k) * length;
      kernel.prefetch(right, offset + ahead);
      Scalars columns;
      for (const Scalar &start : starts)
        columns.push_back(kernel.load(right, offset + start, width).to(type));
      for (auto [i, row] : llvm::enumerate(rows)) {
        Scalar value =
            kernel.spread(kernel.load(left, row * depth + k).to(type), width);
        for (auto [v, factor] : llvm::enumerate(columns))
          running[i * vectors + v] =
              kernel.multiplyAdd(value, factor, running[i * vectors + v]);
      }
      return running;
    };
    Scalars sums(batchedTileRows * vectors,
                 kernel.spread(Scalar::get(kernel, type, 0), width));
    storeTile(kernel, group, buildLoop(0, depth, 1, sums, step), vectors, width,
              column, [&](Scalar row, const Lanes &lanes) -> Position {
                return {{getRow(row)}, {{fit(lanes.value), lanes.isRamp}}};
              });
  };
  // The right operand's columns stay in the cache for all tiles of the band.
  auto computeColumns = [&](Scalar first, Scalar stop, int64_t vectors,
                            int64_t width) {
    buildLoop(first, stop, vectors * width, [&](Scalar column) {
      buildLoop(begin, end, batchedTileRows,
                [&](Scalar row) { computeTile(row, column, vectors, width); });
    });
  };

  int64_t lanes = kernel.unit.getLanes();
  Scalar zero = kernel.getIndex(0);
  if (std::optional<int64_t> known = getConstantIntValue(Value(length))) {
    int64_t width = std::min<int64_t>(
        llvm::bit_floor(static_cast<uint64_t>(*known)), lanes);
    int64_t most = kernel.unit.registers >= 32 ? 4 : 2;
    int64_t vectors = llvm::divideCeilSigned(*known, width);
    int64_t rest = vectors % most;
    Scalar middle = kernel.getIndex((vectors - rest) * width);
    if (vectors >= most)
      computeColumns(zero, middle, most, width);
    if (rest > 0)
      computeColumns(middle, length, rest, width);
  } else {
    kernel.buildIf(
        length >= lanes, [&] { computeColumns(zero, length, 2, lanes); },
        [&] { computeColumns(zero, length, 1, 1); });
  }
}

DispatchOp tflower::generateBatchedKernel(Kernel &kernel, const Group &group) {
  constexpr int64_t bandRows = 2 * batchedTileRows;
  Value sums = group.layer->sums;
  Scalar hostBands = divideRoundingUp(kernel.getHostSize(sums, 1), bandRows);
  Scalar height = kernel.getSize(sums, 1);
  Scalar first = kernel.getWorkgroup(1) * height;
  Scalar top = kernel.getWorkgroup(0) * bandRows;
  Scalar begin = first + top;
  computeBatchedRows(kernel, group, begin, first + min(top + bandRows, height));
  return kernel.dispatch({hostBands, kernel.getHostSize(sums, 0)});
}
