//===- IndexingRules.cpp - Shapes of ops whose indices are data -----------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// LiteRT takes any index that is not negative if the slices are empty.
static GatherPlan planGather(Shape input, int64_t batches, int64_t axis) {
  Extent size = input[axis];
  input.erase(input.begin() + axis);
  return {batches, axis, select(isEqual(product(input), 0), INT32_MAX, size)};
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
  // Checked here, known indices are checked even if nothing uses the result.
  for (const Extent &index :
       shapes.getTrackedContents(op.getIndices()).value_or(Shape()))
    if (index.followsFromInputSizes())
      shapes.require(both(isAtLeast(index, 0), isLess(index, plan.limit)),
                     "index {} is outside its axis, of size {}",
                     {index, input[*axis]});
  shapes.setShape(op, shape);
  shapes.setPlan(op, plan);

  if (batches != 0)
    return success();
  inferContents(op, shapes, [&](Position position) -> std::optional<Extent> {
    std::optional<Extent> index = getElementAt(
        op.getIndices(), ArrayRef(position).slice(*axis, indexRank), shapes);
    if (!index || !index->getConstant())
      return std::nullopt;
    auto *first = position.begin() + *axis;
    position.insert(position.erase(first, first + indexRank),
                    *index->getConstant());
    return getElementAt(op.getInput(), position, shapes);
  });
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
  return success();
}

static LogicalResult inferEmbeddingLookup(EmbeddingLookupOp op,
                                          ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  shapes.setPlan(op, planGather(shape, 0, 0));
  shape.front() = shapes.getShape(op.getLookup()).front();
  shapes.setShape(op, shape);
  requireSomethingToRead(op.getInput(), op, shapes);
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
  return inferSameShape(op, shapes);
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
  return requireShape(op.getInput(), updates, "the updates", shapes);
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
  if (shapes.getRank(op.getInput()) == 0)
    return success();
  return requireShape(op.getInput(), indices[0], "the values", shapes);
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
  return setSegmented(op, shapes.getUnknownSize(op, 0), shapes);
}

static LogicalResult inferUnsortedSegment(Operation *op,
                                          ShapeAnalysis &shapes) {
  Shape count = shapes.getElements(op->getOperand(2), 1, "num_segments");
  shapes.requireNonNegative(count, "num_segments");
  return setSegmented(op, count.front(), shapes);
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
  rules.add<UnsortedSegmentMaxOp, UnsortedSegmentMinOp, UnsortedSegmentProdOp,
            UnsortedSegmentSumOp>(inferUnsortedSegment);
  rules.add<GatherOp>(inferGather);
}
