//===- BatchedKernel.cpp - Matrix products of two computed operands -------===//
//
// As in attention, no size need be static, and the right operand is used too
// few times to be worth packing. A workgroup computes one band of rows.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

DispatchOp tflower::generateBatchedKernel(Kernel &kernel, const Group &group) {
  const Layer &layer = *group.layer;
  Type type = layer.getSumType();
  Buffer left = kernel.bind(layer.input);
  Buffer right = kernel.bind(layer.weights);
  Scalar height = kernel.getSize(layer.sums, 1);
  Scalar length = kernel.getSize(layer.sums, 2);
  Scalar depth = kernel.getSize(layer.input, 2);
  constexpr int64_t tileRows = 6;

  // The last rows repeat the last one of the matrix.
  Scalar hostBands =
      max(divideRoundingUp(kernel.getHostSize(layer.sums, 1), tileRows), 1);
  Scalar matrix =
      kernel.getWorkgroup(0).apply<arith::DivUIOp>(kernel.pass(hostBands));
  Scalar firstRow =
      (kernel.getWorkgroup(0) - matrix * kernel.pass(hostBands)) * tileRows;
  auto getRow = [&](Scalar row) {
    return matrix * height + min(firstRow + row, height - 1);
  };
  Scalars rows;
  for (int64_t row = 0; row < tileRows; ++row)
    rows.push_back(getRow(kernel.getIndex(row)));

  // A vector that would pass the end overlaps the one before it.
  auto computeTile = [&](Scalar column, int64_t vectors, int64_t width) {
    auto fit = [&](Scalar first) { return min(first, length - width); };
    Scalars starts;
    for (int64_t v = 0; v < vectors; ++v)
      starts.push_back(fit(column + v * width));
    auto step = [&](Scalar k, Scalars running) {
      Scalar offset = (matrix * depth + k) * length;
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
    Scalars sums(tileRows * vectors,
                 kernel.spread(Scalar::get(kernel, type, 0), width));
    storeTile(kernel, group, buildLoop(0, depth, 1, sums, step), vectors, width,
              column, [&](Scalar row, const Lanes &lanes) -> Position {
                return {{getRow(row)}, {{fit(lanes.value), lanes.isRamp}}};
              });
  };
  auto computeBand = [&](int64_t vectors, int64_t width) {
    buildLoop(0, length, vectors * width,
              [&](Scalar column) { computeTile(column, vectors, width); });
  };

  if (std::optional<int64_t> known = getConstantIntValue(Value(length))) {
    int64_t width = std::min<int64_t>(
        llvm::bit_floor(static_cast<uint64_t>(*known)), kernel.unit.getLanes());
    computeBand(*known > width ? 2 : 1, width);
  } else {
    kernel.buildIf(
        length >= kernel.unit.getLanes(),
        [&] { computeBand(2, kernel.unit.getLanes()); },
        [&] { computeBand(1, 1); });
  }
  Scalar matrices = kernel.getHostSize(layer.sums, 0);
  return kernel.dispatch(
      {matrices *
       divideRoundingUp(kernel.getHostSize(layer.sums, 1), tileRows)});
}
