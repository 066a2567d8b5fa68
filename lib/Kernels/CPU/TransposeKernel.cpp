//===- TransposeKernel.cpp - Transposes that move the last axis -----------===//
//
// Square blocks are read along the input's last axis, turned in registers, and
// written along the result's. A strip is a row of such blocks. The last block
// on each axis overlaps the one before it.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// About how many elements a workgroup moves.
constexpr int64_t movesPerWorkgroup = 1 << 13;

/// Each round interleaves the upper half of the rows with the lower.
static Scalars turnBlock(Kernel &kernel, Scalars rows) {
  auto side = static_cast<int64_t>(rows.size());
  for (int64_t round = 1; round < side; round *= 2) {
    Scalars next;
    for (int64_t row : llvm::seq(side)) {
      SmallVector<int64_t> mask;
      for (int64_t lane : llvm::seq(side))
        mask.push_back((row % 2 * side + lane) / 2 + lane % 2 * side);
      next.emplace_back(
          kernel, vector::ShuffleOp::create(kernel, rows[row / 2],
                                            rows[(row + side) / 2], mask));
    }
    rows = next;
  }
  return rows;
}

DispatchOp tflower::generateTransposeKernel(Kernel &kernel,
                                            const Group &group) {
  auto op = group.yielded.getDefiningOp<linalg::TransposeOp>();
  ArrayRef<int64_t> order = op.getPermutation();
  int64_t last = getInnerAxis(group.result);
  int64_t inner = getInnerAxis(op.getInput());
  // The result's axis that is the last of the input.
  int64_t down = llvm::find(order, inner) - order.begin();
  int64_t side = getBlockSide(op, kernel.unit);
  Scalar height = kernel.getSize(group.result, down);
  Scalar length = kernel.getSize(group.result, last);

  // `first` has the indices of the block's first element in the result.
  auto moveBlock = [&](const Scalars &first, int64_t size) {
    Buffer block =
        kernel.allocate(size * size, getElementTypeOrSelf(op.getInput()));
    buildLoop(0, kernel.getIndex(size), 1, [&](Scalar column) {
      Position source{{}, SmallVector<Lanes, 4>(order.size())};
      for (auto [axis, index] : llvm::zip_equal(order, first))
        source.trailing[axis] = {index, axis == inner && size > 1};
      source.trailing[order[last]] = {first[last] + column};
      Scalar value =
          Evaluator(kernel, group, size).evaluate(op.getInput(), source);
      kernel.store(block, column * size, kernel.spread(value, size));
    });
    Scalars columns;
    for (int64_t column : llvm::seq(size))
      columns.push_back(
          kernel.load(block, kernel.getIndex(column * size), size));

    Scalar offset = kernel.getIndex(0);
    Scalar stride = kernel.getIndex(1);
    for (auto [axis, index] : llvm::enumerate(first)) {
      Scalar extent = kernel.getSize(group.result, static_cast<int64_t>(axis));
      offset = offset * extent + index;
      if (static_cast<int64_t>(axis) > down)
        stride = stride * extent;
    }
    for (const Scalar &row : turnBlock(kernel, columns)) {
      kernel.store(kernel.bind(group.result), offset, row);
      offset = offset + stride;
    }
  };

  auto moveStrip = [&](Scalar rest) {
    Scalars first(order.size(), kernel.getIndex(0));
    auto takeIndex = [&](Scalar count) {
      Scalar index = rest.apply<arith::RemUIOp>(count);
      rest = rest.apply<arith::DivUIOp>(count);
      return index;
    };
    Scalar top = takeIndex(divideRoundingUp(height, side)) * side;
    for (int64_t axis : llvm::reverse(llvm::seq(last)))
      if (axis != down)
        first[axis] = takeIndex(kernel.getSize(group.result, axis));
    auto moveRows = [&](Scalar row, int64_t size) {
      first[down] = row;
      buildLoop(0, length, size, [&](Scalar column) {
        first[last] = min(column, length - size);
        moveBlock(first, size);
      });
    };
    kernel.buildIf(
        min(height, length) >= side,
        [&] { moveRows(min(top, height - side), side); },
        [&] {
          buildLoop(top, min(top + side, height), 1,
                    [&](Scalar row) { moveRows(row, 1); });
        });
  };

  Scalar strips =
      divideRoundingUp(kernel.getHostSize(group.result, down), side);
  for (int64_t axis : llvm::seq(last))
    if (axis != down)
      strips = strips * kernel.getHostSize(group.result, axis);
  Scalar stripLength = max(kernel.getHostSize(group.result, last), 1) * side;
  Scalar band = max(movesPerWorkgroup / stripLength, 1);
  return kernel.dispatchInBands(strips, band, moveStrip);
}
