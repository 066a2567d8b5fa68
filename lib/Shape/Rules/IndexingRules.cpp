//===- IndexingRules.cpp - Shapes of ops whose indices are data -----------===//

#include "ShapeRules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// LiteRT takes any index that is not negative if an axis before it is empty.
static GatherPlan planGather(ArrayRef<Extent> input, int64_t batches,
                             int64_t axis) {
  Extent lines = product(input.take_front(axis));
  return {batches, axis, select(isEqual(lines, 0), INT32_MAX, input[axis])};
}

static void requireInside(const Extent &index, const Extent &limit,
                          const Extent &size, ShapeAnalysis &shapes) {
  shapes.require(both(isAtLeast(index, 0), isLess(index, limit)),
                 "index {} is outside its axis, of size {}", {index, size});
}

/// Checks the known indices of a gather, and follows its elements. Checked
/// here, they are checked even if the op is never lowered.
static void inferGathered(Value input, Value indices, Value result,
                          ShapeAnalysis &shapes) {
  GatherPlan plan = shapes.getPlan<GatherPlan>(result);
  for (const Extent &index :
       shapes.getTrackedContents(indices).value_or(Shape()))
    if (index.followsFromInputSizes())
      requireInside(index, plan.limit, shapes.getShape(input)[plan.axis],
                    shapes);
  int64_t indexAxes = shapes.getRank(indices) - plan.batches;
  inferContents(
      result, shapes, [&](const Position &position) -> std::optional<Extent> {
        ArrayRef<int64_t> all = position;
        Position entry(all.take_front(plan.batches));
        llvm::append_range(entry, all.slice(plan.axis, indexAxes));
        std::optional<Extent> index = getElementAt(indices, entry, shapes);
        if (!index)
          return std::nullopt;
        Shape source(all.take_front(plan.axis));
        source.push_back(*index);
        llvm::append_range(source, all.drop_front(plan.axis + indexAxes));
        return findElementAt(input, source, shapes);
      });
}

static LogicalResult inferGather(GatherOp op, ShapeAnalysis &shapes) {
  Shape input = shapes.getShape(op.getInput());
  Shape indices = shapes.getShape(op.getIndices());
  FailureOr<int64_t> axis =
      shapes.getAxis(op.getAxis(), shapes.getRank(op.getInput()));
  if (failed(axis))
    return failure();
  int64_t indexRank = shapes.getRank(op.getIndices());
  int64_t batches = op.getBatchDims() + (op.getBatchDims() < 0 ? indexRank : 0);
  if (batches < 0 || batches > std::min(*axis, indexRank))
    return shapes.emitError() << "batch_dims " << op.getBatchDims()
                              << " does not fit the axis and the indices";

  Shape shape(ArrayRef<Extent>(input).take_front(*axis));
  for (int64_t i = 0; i < batches; ++i)
    shape[i] = shapes.requireEqual(
        input[i], indices[i], "the input has batch size {} and the indices {}");
  llvm::append_range(shape, ArrayRef(indices).drop_front(batches));
  llvm::append_range(shape, ArrayRef(input).drop_front(*axis + 1));
  shapes.require(either(isLess(0, input[*axis]), isEqual(product(shape), 0)),
                 "cannot gather from an empty axis");
  GatherPlan plan = planGather(input, batches, *axis);
  shapes.setShape(op, shape);
  shapes.setPlan(op, plan);
  inferGathered(op.getInput(), op.getIndices(), op, shapes);
  return success();
}

static void requireSomethingToRead(Value input, Value result,
                                   ShapeAnalysis &shapes) {
  shapes.require(either(isLess(0, product(shapes.getShape(input))),
                        isEqual(product(shapes.getShape(result)), 0)),
                 "cannot gather from an empty tensor");
}

FailureOr<int64_t> tflower::getIndexDepth(Value indices, int64_t rank,
                                          ShapeAnalysis &shapes) {
  std::optional<int64_t> depth = shapes.getShape(indices).back().getConstant();
  if (!depth)
    return shapes.emitError()
           << "the last axis of the indices needs a static size";
  if (*depth > rank)
    return shapes.emitError()
           << "indexes " << *depth << " axes at rank " << rank;
  return *depth;
}

std::optional<Shape> tflower::getKnownPositions(Value indices, int64_t depth,
                                                ArrayRef<Extent> sizes,
                                                ShapeAnalysis &shapes) {
  std::optional<Shape> known = getKnownContents(indices, shapes);
  if (!known || depth == 0 || product(sizes).getConstant().value_or(0) == 0)
    return std::nullopt;
  for (auto [i, index] : llvm::enumerate(*known))
    requireInside(index, sizes[i % depth], sizes[i % depth], shapes);
  return known;
}

static LogicalResult inferGatherNd(GatherNdOp op, ShapeAnalysis &shapes) {
  Shape input = shapes.getShape(op.getInput());
  FailureOr<int64_t> depth =
      getIndexDepth(op.getIndices(), shapes.getRank(op.getInput()), shapes);
  if (failed(depth))
    return failure();
  Shape shape = shapes.getShape(op.getIndices());
  shape.pop_back();
  llvm::append_range(shape, ArrayRef(input).drop_front(*depth));
  shapes.setShape(op, shape);
  requireSomethingToRead(op.getInput(), op, shapes);
  if (!getKnownPositions(op.getIndices(), *depth, input, shapes))
    return success();
  size_t entryAxes = shapes.getRank(op.getIndices()) - 1;
  inferContents(op, shapes, [&](const Position &position) {
    Position entry(position.begin(), position.begin() + entryAxes);
    entry.push_back(0);
    Shape source;
    for (; entry.back() < *depth; ++entry.back())
      source.push_back(*getElementAt(op.getIndices(), entry, shapes));
    llvm::append_range(source, ArrayRef(position).drop_front(entryAxes));
    return findElementAt(op.getInput(), source, shapes);
  });
  return success();
}

static LogicalResult inferEmbeddingLookup(EmbeddingLookupOp op,
                                          ShapeAnalysis &shapes) {
  // LiteRT starts each row at a whole byte, where the file does not.
  if (isTensorOf(op.getInput().getType(), "qint4 qint4/axis") &&
      holdsFloats(op)) {
    Shape shape = shapes.getShape(op.getInput());
    Extent row = product(ArrayRef(shape).drop_front());
    shapes.require(isEqual(floorDiv(row, 2) * 2, row),
                   "a row of an int4 table needs an even length, not {}", row);
  }
  Shape shape = shapes.getShape(op.getInput());
  shapes.setPlan(op, planGather(shape, 0, 0));
  shape.front() = shapes.getShape(op.getLookup()).front();
  shapes.setShape(op, shape);
  requireSomethingToRead(op.getInput(), op, shapes);
  if (haveSameDataType({op.getInput(), op.getOutput()}))
    inferGathered(op.getInput(), op.getLookup(), op, shapes);
  return success();
}

static LogicalResult inferReverseSequence(ReverseSequenceOp op,
                                          ShapeAnalysis &shapes) {
  int64_t rank = shapes.getRank(op.getInput());
  FailureOr<int64_t> along = shapes.getAxis(op.getSeqDim(), rank);
  FailureOr<int64_t> batch = shapes.getAxis(op.getBatchDim(), rank);
  if (failed(along) || failed(batch))
    return failure();
  shapes.require(*along != *batch, "seq_dim and batch_dim are the same");
  shapes.requireEqual(shapes.getShape(op.getSeqLengths()).front(),
                      shapes.getShape(op.getInput())[*batch],
                      "there are {} lengths for {} sequences");
  shapes.setPlan(op, AxesPlan{{*along, *batch}});
  return inferSameShape(op, shapes);
}

static LogicalResult inferDynamicUpdateSlice(DynamicUpdateSliceOp op,
                                             ShapeAnalysis &shapes) {
  Shape input = shapes.getShape(op.getInput());
  Shape update = shapes.getShape(op.getUpdate());
  if (input.size() != update.size())
    return shapes.emitError() << "the input has rank " << input.size()
                              << " and the update " << update.size();
  Shape starts = shapes.getElements(
      op.getStartIndices(), shapes.getRank(op.getInput()), "start_indices");
  for (auto [start, size, length] : llvm::zip_equal(starts, input, update)) {
    shapes.require(isAtLeast(size, length),
                   "an update of size {} does not fit into {}", {length, size});
    start = max(min(start, size - length), 0);
  }
  shapes.setPlan(op, ValuesPlan{starts});
  shapes.setShape(op, input);
  inferContents(
      op, shapes, [&](const Position &position) -> std::optional<Extent> {
        Shape source;
        Extent isCovered = 1;
        for (auto [index, start, length] :
             llvm::zip_equal(position, starts, update)) {
          source.push_back(index - start);
          isCovered = both(isCovered, both(isAtLeast(source.back(), 0),
                                           isLess(source.back(), length)));
        }
        std::optional<Extent> old =
            getElementAt(op.getInput(), position, shapes);
        if (!old || isCovered == 0)
          return old;
        std::optional<Extent> given =
            findElementAt(op.getUpdate(), source, shapes);
        return given ? select(isCovered, *given, *old) : given;
      });
  return success();
}

static bool areDistinctAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::all_of(axes, [&](int64_t axis) {
    return axis >= 0 && axis < rank && llvm::count(axes, axis) == 1;
  });
}

FailureOr<std::pair<BoxesPlan, Shape>>
tflower::planBoxes(Operation *op, ArrayAttr windowAxes, ArrayAttr droppedAxes,
                   ArrayAttr indexedAxes, int64_t vectorAxis,
                   ShapeAnalysis &shapes) {
  int64_t rank = shapes.getRank(op->getOperand(0));
  Shape batch = shapes.getShape(op->getOperand(1));
  auto indexRank = static_cast<int64_t>(batch.size());
  SmallVector<int64_t> windows = getNumbers(windowAxes);
  SmallVector<int64_t> dropped = getNumbers(droppedAxes);
  BoxesPlan plan{{}, {}, getNumbers(indexedAxes), vectorAxis};
  auto boxRank = static_cast<int64_t>(windows.size()) + indexRank -
                 (vectorAxis < indexRank);
  if (vectorAxis < 0 || vectorAxis > indexRank || !llvm::is_sorted(windows) ||
      !areDistinctAxes(windows, boxRank) || !areDistinctAxes(dropped, rank) ||
      !areDistinctAxes(plan.indexedAxes, rank) ||
      static_cast<int64_t>(windows.size() + dropped.size()) != rank)
    return shapes.emitError() << "its axes do not suit an input of rank "
                              << rank << " and indices of rank " << indexRank;

  batch.push_back(1);
  shapes.requireEqual(batch[vectorAxis],
                      static_cast<int64_t>(plan.indexedAxes.size()),
                      "the indices have {} numbers for {} axes");
  batch.erase(batch.begin() + vectorAxis);
  batch.truncate(boxRank - windows.size());
  const int64_t *next = windows.begin();
  for (int64_t axis : llvm::seq(rank))
    plan.windowAxes.push_back(llvm::is_contained(dropped, axis)
                                  ? std::nullopt
                                  : std::optional(*next++));
  for (int64_t axis : llvm::seq(boxRank))
    if (!llvm::is_contained(windows, axis))
      plan.batchAxes.push_back(axis);
  return std::pair(plan, batch);
}

static LogicalResult inferStablehloGather(StablehloGatherOp op,
                                          ShapeAnalysis &shapes) {
  auto planned =
      planBoxes(op, op.getOffsetDims(), op.getCollapsedSliceDims(),
                op.getStartIndexMap(), op.getIndexVectorDim(), shapes);
  if (failed(planned))
    return failure();
  auto [plan, batch] = *planned;
  Shape input = shapes.getShape(op.getInput());
  SmallVector<int64_t> box = getNumbers(op.getSliceSizes());
  if (box.size() != input.size())
    return shapes.emitError()
           << "has " << box.size() << " slice sizes at rank " << input.size();
  Shape shape(batch.size() + op.getOffsetDims().size());
  for (auto [axis, size] : llvm::zip_equal(plan.batchAxes, batch))
    shape[axis] = size;
  for (auto [axis, length, size] :
       llvm::zip_equal(plan.windowAxes, box, input)) {
    bool isValid = axis ? length >= 0 && length <= INT32_MAX : length == 1;
    shapes.require(isValid ? isAtLeast(size, length) : 0,
                   "cannot take a slice of size {} from {}", {length, size});
    if (axis)
      shape[*axis] = length;
  }
  shapes.setShape(op, shape);
  shapes.setPlan(op, plan);
  return success();
}

static LogicalResult inferSearchSorted(SearchSortedOp op,
                                       ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op.getValues());
  if (shapes.getRank(op.getInput()) == 2) {
    if (shape.size() != 2)
      return shapes.emitError() << "the values have to be a matrix too";
    shapes.requireEqual(shapes.getShape(op.getInput()).front(), shape.front(),
                        "there are {} sorted rows for {} rows of values");
  }
  shapes.setShape(op, shape);
  return success();
}

void tflower::addIndexingRules(ShapeRules &rules) {
  ShapeRules::Ranks any = ShapeRules::anyRank();
  ShapeRules::Ranks some = ShapeRules::atLeast(1);
  rules.add<GatherNdOp>(inferGatherNd, {some, some});
  rules.add<EmbeddingLookupOp>(inferEmbeddingLookup, {1, some});
  rules.add<ReverseSequenceOp>(inferReverseSequence, {any, 1});
  rules.add<DynamicUpdateSliceOp>(inferDynamicUpdateSlice);
  rules.add<GatherOp>(inferGather);
  rules.add<StablehloGatherOp>(inferStablehloGather);
  rules.add<SearchSortedOp>(inferSearchSorted, {ShapeRules::Ranks(1, 2)});
}
