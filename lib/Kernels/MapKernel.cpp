//===- MapKernel.cpp - Elementwise ops, slices, resizes and joins ---------===//

#include "Generators.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// How many elements a workgroup computes.
constexpr int64_t chunk = 1 << 13;

/// Whether the op does not care which indices an offset stands for.
static bool ignoresIndices(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map)
    return !isa<tensor::ExtractSliceOp>(op);
  return !map.hasIndexSemantics() && !hasControlFlow(op) &&
         llvm::all_of(map.getIndexingMapsArray(), [&](AffineMap indices) {
           return indices == map.getIndexingMapsArray().back() ||
                  indices.isConstant();
         });
}

/// Covers the elements from `begin` to `end` with whole vectors, and then what
/// is left. `store` gets an index and a width.
static void coverRun(Kernel &kernel, const Group &group, Scalar begin,
                     Scalar end, function_ref<void(Scalar, int64_t)> store) {
  int64_t lanes =
      hasControlFlow(group.result.getDefiningOp()) ? 1 : kernel.unit.getLanes();
  Scalar rest = (end - begin) % lanes;
  std::optional<int64_t> length = getConstantIntValue(Value(end - begin));
  if (length.value_or(lanes) >= lanes)
    buildLoop(begin, end - rest, lanes, [&](Scalar i) { store(i, lanes); });
  if (lanes == 1)
    return;
  if (!length)
    buildLoop(end - rest, end, 1, [&](Scalar i) { store(i, 1); });
  else if (*length % lanes != 0)
    store(end - std::min(*length, lanes), std::min(*length, lanes));
}

static void storeRun(Kernel &kernel, const Group &group, Scalar begin,
                     Scalar end, function_ref<Position(Lanes)> locate) {
  coverRun(kernel, group, begin, end, [&](Scalar index, int64_t width) {
    Evaluator(kernel, group, width).store(locate({index, width > 1}));
  });
}

/// Joins along the last axis, and computes each part on the way.
static Value generateJoin(Kernel &kernel, const Group &group,
                          tensor::ConcatOp concat, KernelLibrary &library) {
  int64_t last = concat.getRank() - 1;
  Scalar rows = Scalar::getIndex(kernel.host, 1);
  Scalar length = Scalar::getIndex(kernel.host, 0);
  for (int64_t axis : llvm::seq(last))
    rows = rows * kernel.getHostSize(concat, axis);
  for (Value part : concat.getInputs())
    length = length + kernel.getHostSize(part, last);
  Scalar band = max(chunk / max(length, 1), 1);

  Scalar begin = kernel.getWorkgroup(0) * kernel.pass(band);
  Scalar end = begin + kernel.pass(band);
  buildLoop(begin, min(end, kernel.pass(rows)), 1, [&](Scalar row) {
    Scalar offset = row * kernel.pass(length);
    for (Value part : concat.getInputs()) {
      Scalar size = kernel.getSize(part, last);
      coverRun(kernel, group, kernel.getIndex(0), size,
               [&](Scalar index, int64_t width) {
                 Scalar value =
                     Evaluator(kernel, group, width)
                         .evaluate(part, {{row}, {{index, width > 1}}});
                 kernel.store(kernel.getOutput(), offset + index,
                              kernel.spread(value, width));
               });
      offset = offset + size;
    }
  });
  return kernel.dispatch({(rows + band - 1) / band}, library);
}

static Value generateFlat(Kernel &kernel, const Group &group,
                          KernelLibrary &library) {
  Scalar count = kernel.getHostElementCount(group.result);
  Scalar chunks = divideRoundingUp(count, chunk);
  Scalar begin = getConstantIntValue(Value(chunks)) == 1
                     ? kernel.getIndex(0)
                     : kernel.getWorkgroup(0) * chunk;
  storeRun(kernel, group, begin, min(begin + chunk, kernel.pass(count)),
           [](const Lanes &offset) { return Position{offset, {}}; });
  return kernel.dispatch({chunks}, library);
}

/// A workgroup takes some rows, or a part of a long one. Its loops cover the
/// last two axes, so it divides only to find its indices on the others.
static Value generateByRows(Kernel &kernel, const Group &group,
                            KernelLibrary &library) {
  Value result = group.result;
  auto rank = static_cast<int64_t>(getShape(result).size());
  // Trailing axes of size 1 would leave one lane to each vector.
  int64_t last = rank - 1;
  while (last > 0 && getShape(result)[last] == 1)
    --last;
  auto getHostSize = [&](int64_t axis) {
    return axis < 0 ? Scalar::getIndex(kernel.host, 1)
                    : kernel.getHostSize(result, axis);
  };
  Scalar length = getHostSize(last);
  Scalar parts = max(divideRoundingUp(length, chunk), 1);
  Scalar bandRows = max(chunk / max(length, 1), 1);
  Scalar bands = (getHostSize(last - 1) + bandRows - 1) / bandRows;

  Scalar workgroups = Scalar::getIndex(kernel.host, 1);
  Scalar rest = kernel.getWorkgroup(0);
  auto takeIndex = [&](Scalar hostCount) {
    workgroups = workgroups * hostCount;
    Scalar index = rest.apply<arith::RemUIOp>(kernel.pass(hostCount));
    rest = rest.apply<arith::DivUIOp>(kernel.pass(hostCount));
    return index;
  };
  Scalar begin = takeIndex(parts) * chunk;
  Scalar end = min(begin + chunk, kernel.pass(length));
  Scalar firstRow = takeIndex(bands) * kernel.pass(bandRows);
  Position position{{}, SmallVector<Lanes, 4>(rank, {kernel.getIndex(0)})};
  for (int64_t axis = last - 2; axis >= 0; --axis)
    position.trailing[axis] = {takeIndex(getHostSize(axis))};

  Scalar endRow =
      min(firstRow + kernel.pass(bandRows), kernel.pass(getHostSize(last - 1)));
  buildLoop(firstRow, endRow, 1, [&](Scalar row) {
    if (last > 0)
      position.trailing[last - 1] = {row};
    storeRun(kernel, group, begin, end, [&](const Lanes &index) {
      position.trailing[last] = index;
      return position;
    });
  });
  return kernel.dispatch({workgroups}, library);
}

Value tflower::generateMapKernel(const Group &group, const VectorUnit &unit,
                                 KernelLibrary &library) {
  Kernel kernel("map", group.result, unit);
  if (auto concat = group.result.getDefiningOp<tensor::ConcatOp>())
    return generateJoin(kernel, group, concat, library);
  if (getShape(group.result).empty() ||
      llvm::all_of(group.inlined, ignoresIndices))
    return generateFlat(kernel, group, library);
  return generateByRows(kernel, group, library);
}
