//===- IndexingRules.cpp - Shapes of ops whose indices are data -----------===//

#include "ShapeRules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// LiteRT takes any index that is not negative if the slices are empty.
static GatherPlan planGather(Shape input, int64_t batches, int64_t axis) {
  Extent size = input[axis];
  input.erase(input.begin() + axis);
  return {batches, axis, select(isEqual(product(input), 0), INT32_MAX, size)};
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

/// How many leading axes of a tensor of `rank` each position in `indices` has.
static FailureOr<int64_t> getIndexDepth(Value indices, int64_t rank,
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

/// The positions in `indices`, one after the other, if they follow from the
/// input sizes. It checks them against the leading `sizes`.
static std::optional<Shape> getKnownPositions(Value indices, int64_t depth,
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
    Position entry(ArrayRef(position).take_front(entryAxes));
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

static LogicalResult requireShape(Value tensor, ArrayRef<Extent> wanted,
                                  const Twine &what, ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(tensor);
  if (shape.size() != wanted.size())
    return shapes.emitError() << what << " have rank " << shape.size()
                              << " instead of " << wanted.size();
  for (auto [size, other] : llvm::zip_equal(shape, wanted))
    shapes.requireEqual(size, other, what + " have size {} instead of {}");
  return success();
}

/// Follows the elements of a scatter. Each starts as `initial`, and is combined
/// with those of `updates` that are sent to it. The `positions` have `depth`
/// indices for each slice of the updates, which may be one element for all.
static void inferScattered(Value result, Value updates,
                           ArrayRef<Extent> positions, int64_t depth,
                           const Extent &initial, Combiner combine,
                           ShapeAnalysis &shapes) {
  std::optional<Shape> values = shapes.getTrackedContents(updates);
  if (!values || values->empty() || holdsFloats(result))
    return;
  SmallVector<int64_t> sizes = getStaticShape(shapes.getShape(result));
  inferContents(result, shapes, [&](const Position &position) {
    ArrayRef<int64_t> inner = ArrayRef(sizes).drop_front(depth);
    int64_t offset = linearize(ArrayRef(position).drop_front(depth),
                               computeSuffixProduct(inner));
    Extent total = initial;
    for (size_t slice = 0; slice < positions.size() / depth; ++slice) {
      Extent isHere = 1;
      for (auto [index, own] :
           llvm::zip(positions.slice(slice * depth, depth), position))
        isHere = both(isHere, isEqual(index, own));
      const Extent &value =
          (*values)[(slice * computeProduct(inner) + offset) % values->size()];
      total = select(isHere, combine(total, value), total);
    }
    return total;
  });
}

static LogicalResult inferScatterNd(ScatterNdOp op, ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = getGivenShape(op.getShape(), shapes);
  if (failed(shape))
    return failure();
  FailureOr<int64_t> depth = getIndexDepth(
      op.getIndices(), static_cast<int64_t>(shape->size()), shapes);
  if (failed(depth))
    return failure();
  Shape updates = shapes.getShape(op.getIndices());
  updates.pop_back();
  llvm::append_range(updates, ArrayRef(*shape).drop_front(*depth));
  shapes.setShape(op, *shape);
  if (failed(requireShape(op.getInput(), updates, "the updates", shapes)))
    return failure();
  bool isBoolean = op.getType().getElementType().isInteger(1);
  if (auto known = getKnownPositions(op.getIndices(), *depth, *shape, shapes))
    inferScattered(op, op.getInput(), *known, *depth, 0,
                   isBoolean ? Combiner(either) : Combiner(operator+), shapes);
  return success();
}

static LogicalResult inferSparseToDense(SparseToDenseOp op,
                                        ShapeAnalysis &shapes) {
  FailureOr<Shape> shape = getGivenShape(op.getOutputShape(), shapes);
  if (failed(shape))
    return failure();
  Shape indices = shapes.getShape(op.getSparseIndices());
  indices.resize(2, 1);
  shapes.requireEqual(indices[1], static_cast<int64_t>(shape->size()),
                      "the indices have {} axes and the output {}");
  requireScalar(op.getDefaultValue(), "the default value", shapes);
  shapes.setShape(op, *shape);
  if (shapes.getRank(op.getInput()) != 0 &&
      failed(requireShape(op.getInput(), indices[0], "the values", shapes)))
    return failure();
  auto depth = static_cast<int64_t>(shape->size());
  auto known = getKnownPositions(op.getSparseIndices(), depth, *shape, shapes);
  auto rest = shapes.getTrackedContents(op.getDefaultValue());
  if (known && rest && rest->size() == 1)
    inferScattered(
        op, op.getInput(), *known, depth, rest->front(),
        [](const Extent &, const Extent &latest) { return latest; }, shapes);
  return success();
}

/// The ids cover the leading axes of the input, which give way to `count`.
static LogicalResult setSegmented(Operation *op, const Extent &count,
                                  ShapeAnalysis &shapes) {
  Shape input = shapes.getShape(op->getOperand(0));
  size_t covered =
      std::min<size_t>(shapes.getRank(op->getOperand(1)), input.size());
  Shape shape{count};
  llvm::append_range(shape, ArrayRef(input).drop_front(covered));
  shapes.setShape(op->getResult(0), shape);
  return requireShape(op->getOperand(1), ArrayRef(input).take_front(covered),
                      "the ids", shapes);
}

static LogicalResult inferSegmentSum(SegmentSumOp op, ShapeAnalysis &shapes) {
  std::optional<Shape> ids = getKnownContents(op.getSegmentIds(), shapes);
  if (!ids || !getConstants(*ids))
    return setSegmented(op, shapes.getUnknownSize(op, 0), shapes);
  Extent last = -1;
  for (const Extent &id : *ids) {
    shapes.require(both(isAtLeast(id, max(last, 0)), isAtLeast(last + 1, id)),
                   "the ids do not rise from 0 in steps of 0 or 1");
    last = id;
  }
  if (failed(setSegmented(op, last + 1, shapes)))
    return failure();
  inferScattered(op, op.getInput(), *ids, 1, 0, operator+, shapes);
  return success();
}

static auto unsortedSegmentRule(int64_t initial, Combiner combine) {
  return [=](Operation *op, ShapeAnalysis &shapes) {
    Shape count = shapes.getElements(op->getOperand(2), 1, "num_segments");
    shapes.requireNonNegative(count, "num_segments");
    if (failed(setSegmented(op, count.front(), shapes)))
      return failure();
    std::optional<Shape> ids = getKnownContents(op->getOperand(1), shapes);
    if (!ids)
      return success();
    for (const Extent &id : *ids)
      shapes.require(isLess(id, count.front()),
                     "id {} is not below num_segments, {}",
                     {id, count.front()});
    inferScattered(op->getResult(0), op->getOperand(0), *ids, 1, initial,
                   combine, shapes);
    return success();
  };
}

void tflower::addIndexingRules(ShapeRules &rules) {
  ShapeRules::Ranks any = ShapeRules::anyRank();
  ShapeRules::Ranks some = ShapeRules::atLeast(1);
  rules.add<GatherNdOp>(inferGatherNd, {some, some});
  rules.add<EmbeddingLookupOp>(inferEmbeddingLookup, {1, some});
  rules.add<ReverseSequenceOp>(inferReverseSequence, {any, 1});
  rules.add<DynamicUpdateSliceOp>(inferDynamicUpdateSlice);
  rules.add<ScatterNdOp>(inferScatterNd, some);
  rules.add<SparseToDenseOp>(inferSparseToDense, {{0, 2}, 1});
  rules.add<SegmentSumOp>(inferSegmentSum, {some, 1});
  rules.add<UnsortedSegmentMaxOp>(unsortedSegmentRule(INT32_MIN, max));
  rules.add<UnsortedSegmentMinOp>(unsortedSegmentRule(INT32_MAX, min));
  rules.add<UnsortedSegmentProdOp>(unsortedSegmentRule(1, operator*));
  rules.add<UnsortedSegmentSumOp>(unsortedSegmentRule(0, operator+));
  rules.add<GatherOp>(inferGather);
}
