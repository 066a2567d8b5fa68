//===- MapKernel.cpp - Elementwise ops, slices, resizes and joins ---------===//

#include "Generators.h"
#include "Kernels/Emission/Intrinsics.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// How many elements a workgroup computes.
constexpr int64_t chunk = 1 << 13;

/// The tables that a group reads, if it does little else.
static SmallVector<Value> getPlainLookups(const Group &group) {
  constexpr int64_t fewOps = 8;
  SmallVector<Value> tables;
  if (group.countInstructions() > fewOps)
    return tables;
  for (Operation *op : group.getInlined())
    if (auto map = dyn_cast<linalg::GenericOp>(op);
        map && !map.hasIndexSemantics())
      for (tensor::ExtractOp read : map.getOps<tensor::ExtractOp>())
        tables.push_back(read.getTensor());
  return tables;
}

static int64_t chooseWidth(const Group &group, const VectorUnit &unit,
                           std::optional<int64_t> length) {
  if (group.hasControlFlow())
    return 1;
  SmallVector<Value> tables = getPlainLookups(group);
  int64_t bytes = unit.bits / 8;
  bool onlyReadsTables = true;
  group.op->walk([&](tensor::ExtractOp read) {
    onlyReadsTables &= fitsRegisters(read.getTensor(), bytes, unit);
  });
  if (!tables.empty() && onlyReadsTables && length.value_or(bytes) >= bytes)
    return bytes;
  // Taking vectors apart for a table in memory costs more than they save.
  auto fitsLanes = [&](Value table) {
    return fitsRegisters(table, unit.getLanes(), unit);
  };
  return llvm::all_of(tables, fitsLanes) ? unit.getLanes() : 1;
}

void tflower::coverRun(Kernel &kernel, const Group &group, Scalar begin,
                       Scalar end, function_ref<void(Scalar, int64_t)> store) {
  std::optional<int64_t> length = getConstantIntValue(Value(end - begin));
  int64_t lanes = chooseWidth(group, kernel.unit, length);
  if (!length && lanes > 1) {
    Scalar last = end - lanes;
    Scalar middle = select(last >= begin, end, begin);
    buildLoop(begin, middle, lanes,
              [&](Scalar i) { store(min(i, last), lanes); });
    buildLoop(middle, end, 1, [&](Scalar i) { store(i, 1); });
    return;
  }
  if (length.value_or(lanes) >= lanes)
    buildLoop(begin, end - (end - begin) % lanes, lanes,
              [&](Scalar i) { store(i, lanes); });
  if (length && *length % lanes != 0)
    store(end - std::min(*length, lanes), std::min(*length, lanes));
}

/// A workgroup takes some rows, or a part of a long one. Its loops cover the
/// axis `last` and the one before it, so it divides only to find its indices on
/// the others. `computeRow` gets a row, and where its part begins and ends.
static DispatchOp
dispatchByRows(Kernel &kernel, Value result, int64_t last, bool cutsRows,
               function_ref<void(Position, Scalar, Scalar)> computeRow) {
  auto rank = static_cast<int64_t>(getShape(result).size());
  auto getHostSize = [&](int64_t axis) {
    return axis < 0 ? Scalar::getIndex(kernel.host, 1)
                    : kernel.getHostSize(result, axis);
  };
  Scalar length = getHostSize(last);
  Scalar parts =
      cutsRows ? max(divideRoundingUp(length, chunk), 1) : length.like(1);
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
    computeRow(position, begin, end);
  });
  return kernel.dispatch({workgroups});
}

/// Stores the group's result for some elements of one part of its join.
static void storePart(Kernel &kernel, const Group &group, Value part,
                      const Position &from, const Position &to, int64_t width) {
  Evaluator evaluator(kernel, group, width);
  evaluator.store(to, evaluator.evaluate(part, from));
}

static DispatchOp generateJoinOfColumns(Kernel &kernel, const Group &group) {
  tensor::ConcatOp join = group.join;
  int64_t last = join.getRank() - 1;
  auto joinRow = [&](Position from) {
    Position to = from;
    Scalar offset = kernel.getIndex(0);
    for (Value part : join.getInputs()) {
      Scalar size = kernel.getSize(part, last);
      coverRun(kernel, group, kernel.getIndex(0), size,
               [&](Scalar index, int64_t width) {
                 from.trailing.back() = {index, width > 1};
                 to.trailing.back() = {offset + index, width > 1};
                 storePart(kernel, group, part, from, to, width);
               });
      offset = offset + size;
    }
  };
  auto usesIndices = [](Operation *op) {
    auto map = dyn_cast<linalg::LinalgOp>(op);
    return map && map.hasIndexSemantics();
  };
  if (llvm::any_of(group.getInlined(), usesIndices))
    return dispatchByRows(
        kernel, join, last, /*cutsRows=*/false,
        [&](const Position &row, Scalar, Scalar) { joinRow(row); });
  Scalar rows = kernel.getHostElementCount(join, 0, last);
  Scalar band = max(chunk / max(kernel.getHostSize(join, last), 1), 1);
  return kernel.dispatchInBands(
      rows, band, [&](Scalar row) { joinRow({{row}, {Lanes()}}); });
}

/// The result is a sequence of periods, each with a run from every part. Runs
/// are of elements, or of rows if the inlined ops need indices.
static DispatchOp generateJoinOfRuns(Kernel &kernel, const Group &group) {
  tensor::ConcatOp join = group.join;
  auto axis = static_cast<int64_t>(join.getDim());
  bool isFlat = llvm::all_of(group.getInlined(), ignoresIndices);
  int64_t rank = join.getRank() - (isFlat ? 0 : 1);
  Scalar total = kernel.getHostElementCount(join, 0, rank);
  Scalar length = kernel.getHostElementCount(join, rank, join.getRank());
  Scalar band = max(chunk / max(length, 1), 1);
  Scalar period =
      kernel.pass(max(kernel.getHostElementCount(join, axis, rank), 1));

  Scalar begin = kernel.getWorkgroup(0) * kernel.pass(band);
  Scalar end = begin + kernel.pass(band);
  end = min(end, kernel.pass(total));
  Scalar firstTurn = begin / period;
  buildLoop(firstTurn, (end + period - 1) / period, 1, [&](Scalar turn) {
    Scalar start = turn * period;
    for (Value part : join.getInputs()) {
      Scalar size = kernel.pass(kernel.getHostElementCount(part, axis, rank));
      Scalar shift = turn * size - start;
      Scalar first = max(begin, start);
      start = start + size;
      Scalar stop = max(min(end, start), first);
      if (isFlat) {
        coverRun(kernel, group, first, stop, [&](Scalar i, int64_t width) {
          storePart(kernel, group, part, {{i + shift, width > 1}, {}},
                    {{i, width > 1}, {}}, width);
        });
        continue;
      }
      buildLoop(first, stop, 1, [&](Scalar row) {
        coverRun(kernel, group, kernel.getIndex(0), kernel.pass(length),
                 [&](Scalar i, int64_t width) {
                   storePart(kernel, group, part,
                             {{row + shift}, {{i, width > 1}}},
                             {{row}, {{i, width > 1}}}, width);
                 });
      });
    }
  });
  return kernel.dispatch({(total + band - 1) / band});
}

/// Whether a map's operand has only a value for each index of its last axis.
static bool isPerChannel(OpOperand &use, int64_t channels) {
  auto map = dyn_cast<linalg::GenericOp>(use.getOwner());
  if (!map || map.isScalar(&use) || isAligned(use))
    return false;
  auto getLast = [](AffineMap indices) {
    return indices.getResults().take_back();
  };
  ArrayRef<int64_t> shape = getShape(use.get());
  return shape.take_back() == ArrayRef(channels) &&
         llvm::count(shape, 1) + 1 == llvm::size(shape) &&
         getLast(map.getMatchingIndexingMap(&use)) ==
             getLast(map.getIndexingMapsArray().back());
}

/// The tensors with a value for each of a few channels, such as the means of
/// an image's colours, if only those keep a group from being flat.
static SetVector<Value> findPerChannel(const Group &group, int64_t lanes) {
  int64_t channels = getShape(group.result).back();
  if (channels < 2 || channels >= lanes)
    return {};
  SetVector<Value> found;
  for (Operation *op : group.getInlined()) {
    for (OpOperand &use : op->getOpOperands())
      if (isPerChannel(use, channels))
        found.insert(use.get());
    if (!ignoresIndicesBut(
            op, [&](OpOperand &use) { return isPerChannel(use, channels); }))
      return {};
  }
  auto isReadSo = [&](OpOperand &use) {
    return !group.op->isAncestor(use.getOwner()) || isPerChannel(use, channels);
  };
  return llvm::all_of(found,
                      [&](Value tensor) {
                        return llvm::all_of(tensor.getUses(), isReadSo);
                      })
             ? found
             : SetVector<Value>();
}

/// Vectors span several rows, and read each of `perChannel` from a copy that
/// repeats it.
static DispatchOp generateFlat(Kernel &kernel, const Group &group,
                               ArrayRef<Value> perChannel = {}) {
  auto getChannels = [&] { return getShape(group.result).back(); };
  SmallVector<Buffer> copies;
  for (Value tensor : perChannel) {
    int64_t length = getChannels() + kernel.unit.bits / 8;
    copies.push_back(kernel.allocate(length, getElementTypeOrSelf(tensor)));
    buildLoop(0, kernel.getIndex(length), 1, [&](Scalar i) {
      kernel.store(copies.back(), i,
                   Evaluator(kernel, group, 1)
                       .evaluate(tensor, {{i % getChannels()}, {}}));
    });
  }
  Scalar count = kernel.getHostElementCount(group.result);
  Scalar chunks = divideRoundingUp(count, chunk);
  Scalar begin = getConstantIntValue(Value(chunks)) == 1
                     ? kernel.getIndex(0)
                     : kernel.getWorkgroup(0) * chunk;
  coverRun(
      kernel, group, begin, min(begin + chunk, kernel.pass(count)),
      [&](Scalar offset, int64_t width) {
        DenseMap<Value, Scalar> known;
        for (auto [tensor, copy] : llvm::zip_equal(perChannel, copies))
          known[tensor] = kernel.load(
              copy, offset.apply<arith::RemUIOp>(getChannels()), width);
        Evaluator(kernel, group, width, known).store({{offset, width > 1}, {}});
      });
  return kernel.dispatch({chunks});
}

static DispatchOp generateByRows(Kernel &kernel, const Group &group) {
  int64_t last = getInnerAxis(group.result);
  return dispatchByRows(
      kernel, group.result, last, /*cutsRows=*/true,
      [&](Position position, Scalar begin, Scalar end) {
        coverRun(kernel, group, begin, end, [&](Scalar index, int64_t width) {
          position.trailing[last] = {index, width > 1};
          Evaluator(kernel, group, width).store(position);
        });
      });
}

DispatchOp tflower::generateMapKernel(Kernel &kernel, const Group &group) {
  if (tensor::ConcatOp join = group.join)
    return static_cast<int64_t>(join.getDim()) == join.getRank() - 1
               ? generateJoinOfColumns(kernel, group)
               : generateJoinOfRuns(kernel, group);
  if (getShape(group.result).empty() ||
      llvm::all_of(group.getInlined(), ignoresIndices))
    return generateFlat(kernel, group);
  SetVector<Value> perChannel = findPerChannel(group, kernel.unit.getLanes());
  return perChannel.empty()
             ? generateByRows(kernel, group)
             : generateFlat(kernel, group, perChannel.getArrayRef());
}
