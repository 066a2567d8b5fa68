//===- ReductionKernel.cpp - Sums and extremes along one axis -------------===//
//
// Lanes always run along the last axis. If that is the one being folded, they
// are folded too at the end of each row. A softmax or a norm goes on with the
// row while it is in the cache.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "Kernels/Emission/Intrinsics.h"

using namespace mlir;
using namespace mlir::tflower;

/// About how many elements a workgroup reads.
constexpr int64_t readsPerWorkgroup = 1 << 12;

namespace {
/// One reduction inside a kernel.
class Reducer {
public:
  /// `known` has the results of the earlier reductions of a row.
  Reducer(Kernel &kernel, const Group &group, layer::ReduceOp op,
          DenseMap<Value, Scalar> known = DenseMap<Value, Scalar>())
      : kernel(kernel), group(group), op(op), known(std::move(known)),
        input(op.getInput()), axis(op.getAxis()),
        length(kernel.getSize(
            input, cast<ShapedType>(input.getType()).getRank() - 1)) {}

  Scalar foldRow(Scalar row);
  void foldColumns(Scalar resultRow, Scalar rowsPerIndex);

private:
  Scalar getInitial(int64_t width) {
    return kernel.spread(kernel.pass(op.getInitial()), width);
  }
  Scalar combine(Scalar a, Scalar b) { return tflower::combine(op, a, b); }
  /// Folds `width` elements of the input into `total`.
  Scalar fold(Scalar total, Scalar row, Scalar column, int64_t width) {
    Position position{{row}, {{column, width > 1}}};
    return combine(
        total,
        kernel.spread(
            Evaluator(kernel, group, width, known).evaluate(input, position),
            width));
  }

  Kernel &kernel;
  const Group &group;
  layer::ReduceOp op;
  DenseMap<Value, Scalar> known;
  Value input;
  int64_t axis;
  Scalar length;
};
} // namespace

Scalar Reducer::foldRow(Scalar row) {
  // Several registers at a time hide the latency of each step.
  std::optional<int64_t> left = getConstantIntValue(Value(length));
  Scalar total = getInitial(1);
  Scalar begin = kernel.getIndex(0);
  for (int64_t width : {4 * kernel.unit.getLanes(), int64_t{4}, int64_t{1}}) {
    if (left.value_or(width) < width)
      continue;
    Scalar end = length - length % width;
    Scalar part =
        buildLoop(begin, end, width, width == 1 ? total : getInitial(width),
                  [&](Scalar column, Scalars running) -> Scalars {
                    return {fold(running[0], row, column, width)};
                  })[0];
    auto merge = [&](Scalar a, Scalar b) { return combine(a, b); };
    total = width == 1 ? part : combine(total, foldLanes(part, merge));
    begin = end;
    if (left)
      *left %= width;
  }
  return total;
}

void Reducer::foldColumns(Scalar resultRow, Scalar rowsPerIndex) {
  Scalar count = kernel.getSize(input, axis);
  Scalar outer = resultRow.apply<arith::DivUIOp>(rowsPerIndex);
  Scalar firstRow = resultRow + outer * (count - 1) * rowsPerIndex;
  Scalar begin = kernel.getIndex(0);
  int64_t lanes = kernel.unit.getLanes();
  std::array<int64_t, 3> widths{4 * lanes, lanes, 1};
  // The columns that fill no register take one pass together.
  if (std::optional<int64_t> columns = getConstantIntValue(Value(length)))
    widths.back() = std::max<int64_t>(*columns % lanes, 1);
  for (int64_t width : widths) {
    Scalar end = length - (length - begin) % width;
    buildLoop(begin, end, width, [&](Scalar column) {
      Scalar total =
          buildLoop(0, count, 1, getInitial(width),
                    [&](Scalar k, Scalars running) -> Scalars {
                      return {fold(running[0], firstRow + k * rowsPerIndex,
                                   column, width)};
                    })[0];
      kernel.store(kernel.bind(group.result), resultRow * length + column,
                   total);
    });
    begin = end;
  }
}

void tflower::normalizeRow(Kernel &kernel, const Group &group, Scalar row,
                           Scalar length) {
  DenseMap<Value, Scalar> known;
  for (layer::ReduceOp op : group.rowReductions) {
    Scalar total = Reducer(kernel, group, op, known).foldRow(row);
    known[op] = total;
  }
  coverRun(kernel, group, kernel.getIndex(0), length,
           [&](Scalar column, int64_t width) {
             Evaluator(kernel, group, width, known)
                 .store({{row}, {{column, width > 1}}});
           });
}

DispatchOp tflower::generateReductionKernel(Kernel &kernel,
                                            const Group &group) {
  layer::ReduceOp op = group.reduction;
  Value whole = op ? op.getInput() : group.result;
  int64_t last = cast<ShapedType>(whole.getType()).getRank() - 1;
  int64_t axis = op ? op.getAxis() : last;

  Scalar one = Scalar::getIndex(kernel.host, 1);
  Scalar resultRows = one;
  Scalar rowsPerIndex = one;
  for (int64_t other : llvm::seq(last)) {
    if (other != axis)
      resultRows = resultRows * kernel.getHostSize(whole, other);
    if (other > axis)
      rowsPerIndex = rowsPerIndex * kernel.getHostSize(whole, other);
  }
  Value read = op ? whole : layer::ReduceOp(group.rowReductions[0]).getInput();
  Scalar rowCost =
      kernel.getHostSize(read, static_cast<int64_t>(getShape(read).size()) - 1);
  rowCost = rowCost * (axis == last ? one : kernel.getHostSize(whole, axis));
  Scalar band = max(readsPerWorkgroup / max(rowCost, 1), 1);

  return kernel.dispatchInBands(resultRows, band, [&](Scalar row) {
    if (!op)
      normalizeRow(kernel, group, row, kernel.getSize(whole, last));
    else if (axis == last)
      kernel.store(kernel.bind(group.result), row,
                   Reducer(kernel, group, op).foldRow(row));
    else
      Reducer(kernel, group, op).foldColumns(row, kernel.pass(rowsPerIndex));
  });
}
