//===- ReductionKernel.cpp - Sums and extremes along one axis -------------===//
//
// Lanes always run along the last axis. If that is the one being folded, they
// are folded too at the end of each row. A softmax or a norm goes on with the
// row while it is in the cache. Rows of a few elements share their vectors, and
// are folded into a lane each.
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
  /// Gives a lane for each row.
  Scalar foldBlock(const RowBlock &block);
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
  Scalar foldVectors(Scalar total, Scalar row, Scalar begin, Scalar end,
                     int64_t width);

  Kernel &kernel;
  const Group &group;
  layer::ReduceOp op;
  DenseMap<Value, Scalar> known;
  Value input;
  int64_t axis;
  Scalar length;
};
} // namespace

/// The last vector overlaps the one before it, and a sum skips those lanes.
Scalar Reducer::foldVectors(Scalar total, Scalar row, Scalar begin, Scalar end,
                            int64_t width) {
  auto foldWhole = [&](Scalar column, Scalars running) -> Scalars {
    return {fold(running[0], row, column, width)};
  };
  auto foldOverlapping = [&](Scalar wanted, Scalars running) -> Scalars {
    Scalar column = min(wanted, end - width);
    Scalar more = fold(running[0], row, column, width);
    if (op.getFold() != layer::Fold::Sum)
      return {more};
    auto numbers = llvm::to_vector_of<int32_t>(llvm::seq(width));
    Scalar lanes(kernel, arith::ConstantOp::create(
                             kernel, kernel.getI32VectorAttr(numbers)));
    Scalar seen = (wanted - column).to(kernel.getI32Type());
    return {select(lanes < kernel.spread(seen, width), running[0], more)};
  };
  // A dynamic length gets one loop for both kinds, which is less code.
  Scalar middle = getConstantIntValue(Value(end)) ? end - end % width : begin;
  total = buildLoop(begin, middle, width, total, foldWhole)[0];
  return buildLoop(middle, end, width, total, foldOverlapping)[0];
}

Scalar Reducer::foldRow(Scalar row) {
  // Several registers at a time hide the latency of each step.
  constexpr int64_t registers = 4;
  std::optional<int64_t> fixed = getConstantIntValue(Value(length));
  int64_t lanes = kernel.unit.getLanes();
  int64_t width = kernel.unit.getFilledLanes(fixed.value_or(lanes));
  auto merge = [&](Scalar a, Scalar b) { return combine(a, b); };
  auto foldPlainly = [&](int64_t step, Scalar end) {
    return buildLoop(0, end, step, getInitial(step),
                     [&](Scalar column, Scalars running) -> Scalars {
                       return {fold(running[0], row, column, step)};
                     });
  };
  if (!width)
    return foldPlainly(1, length)[0];
  auto foldInVectors = [&]() -> Scalars {
    Scalar middle = length - length % (registers * width);
    Scalar total =
        foldLanesTo(foldPlainly(registers * width, middle)[0], width, merge);
    return {foldLanes(foldVectors(total, row, middle, length, width), merge)};
  };
  return kernel.buildChoice(length >= width, foldInVectors,
                            [&] { return foldPlainly(1, length); })[0];
}

Scalar Reducer::foldBlock(const RowBlock &block) {
  Evaluator evaluator(kernel, group, block.count, known);
  Scalars vectors;
  for (int64_t i : llvm::seq(block.length))
    vectors.push_back(kernel.spread(
        evaluator.evaluate(input, Position::within(block, i * block.count)),
        block.count));
  auto merge = [&](Scalar a, Scalar b) { return combine(a, b); };
  return combine(getInitial(block.count),
                 foldRuns(vectors, block.length, merge)[0]);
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

/// The length of the rows that a group folds, if a vector should take several.
static std::optional<int64_t> getShortLength(const Group &group, Value whole) {
  // An odd factor of the length takes about its square in shuffles.
  constexpr int64_t maxLength = 16, maxOddFactor = 7, maxInstructions = 2400;
  int64_t length = getShape(whole).back();
  bool foldsThem = llvm::all_of(group.rowReductions, [&](layer::ReduceOp op) {
    return getShape(op.getInput()).back() == length;
  });
  if (length > 1 && length <= maxLength &&
      length / (length & -length) <= maxOddFactor && foldsThem &&
      length * group.countInstructions() <= maxInstructions &&
      group.suitsBlocks(length))
    return length;
  return std::nullopt;
}

static void computeBlock(Kernel &kernel, const Group &group,
                         const RowBlock &block) {
  if (group.reduction)
    return kernel.store(
        kernel.bind(group.result), block.first,
        Reducer(kernel, group, group.reduction).foldBlock(block));
  DenseMap<Value, Scalar> known;
  for (layer::ReduceOp op : group.rowReductions) {
    Scalar totals = Reducer(kernel, group, op, known).foldBlock(block);
    known[op] = totals;
  }
  auto positions = llvm::map_to_vector(llvm::seq(block.length), [&](int64_t i) {
    return Position::within(block, i * block.count);
  });
  Evaluator(kernel, group, block.count, known).storeAll(positions);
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

  auto computeRow = [&](Scalar row) {
    if (!op)
      normalizeRow(kernel, group, row, kernel.getSize(whole, last));
    else if (axis == last)
      kernel.store(kernel.bind(group.result), row,
                   Reducer(kernel, group, op).foldRow(row));
    else
      Reducer(kernel, group, op).foldColumns(row, kernel.pass(rowsPerIndex));
  };
  int64_t lanes = kernel.unit.getLanes();
  std::optional<int64_t> length =
      axis == last && lanes > 1 ? getShortLength(group, whole) : std::nullopt;
  if (!length)
    return kernel.dispatchInBands(resultRows, band, computeRow);
  Scalar rows = kernel.pass(resultRows);
  return kernel.dispatchInBands(
      divideRoundingUp(resultRows, lanes), divideRoundingUp(band, lanes),
      [&](Scalar block) {
        kernel.buildIf(
            rows >= lanes,
            [&] {
              computeBlock(kernel, group,
                           {min(block * lanes, rows - lanes), lanes, *length});
            },
            [&] { buildLoop(0, rows, 1, computeRow); });
      });
}
