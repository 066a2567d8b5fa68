//===- SliceRules.cpp - Shapes of ops that take regular parts -------------===//

#include "ShapeRules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static SlicePlan getWhole(const Shape &input) {
  return {Shape(input.size(), 0), input, Shape(input.size(), 1), std::nullopt};
}

/// `shape` is the plan's lengths, give or take axes of size 1.
static void setSlice(Value result, Value input, const SlicePlan &plan,
                     const Shape &shape, ShapeAnalysis &shapes) {
  shapes.setShape(result, shape);
  shapes.setPlan(result, plan);

  auto lengths = getConstants(plan.lengths);
  if (!lengths || plan.openAxis)
    return;
  int64_t next = 0;
  inferContents(result, shapes, [&](const Position &) {
    Shape source;
    for (auto [axis, index] :
         llvm::enumerate(delinearize(next++, computeSuffixProduct(*lengths))))
      source.push_back(plan.starts[axis] + index * plan.strides[axis]);
    return findElementAt(input, source, shapes);
  });
}

static LogicalResult inferSlice(SliceOp op, ShapeAnalysis &shapes) {
  Shape input = shapes.getShape(op.getInput());
  SlicePlan plan = getWhole(input);
  int64_t rank = shapes.getRank(op.getInput());
  plan.starts = shapes.getElements(op.getBegin(), rank, "begin");
  plan.lengths = shapes.getElements(op.getSize(), rank, "size");
  for (auto [size, start, length] :
       llvm::zip_equal(input, plan.starts, plan.lengths)) {
    length = select(isEqual(length, -1), size - start, length);
    Extent fits = both(both(isAtLeast(start, 0), isAtLeast(length, 0)),
                       isAtLeast(size, start + length));
    shapes.require(fits, "cannot take {} elements from index {} of {}",
                   {length, start, size});
  }
  setSlice(op, op.getInput(), plan, plan.lengths, shapes);
  return success();
}

/// Counts a negative index from the end, and clamps it to where a walk in the
/// given direction can start or stop.
static Extent clampIndex(const Extent &index, const Extent &size,
                         const Extent &forwards) {
  Extent shift = isNot(forwards);
  return select(isAtLeast(index, 0), min(index, size - shift),
                max(index + size, -shift));
}

/// How many steps of `stride` start within `distance`.
static Extent countSteps(const Extent &distance, const Extent &stride) {
  return max(ceilDiv(distance, stride), 0);
}

static LogicalResult inferStridedSlice(StridedSliceOp op,
                                       ShapeAnalysis &shapes) {
  FailureOr<Shape> begins = shapes.getElements(op.getBegin(), "begin");
  if (failed(begins))
    return failure();
  auto count = static_cast<int64_t>(begins->size());
  if (count > 31)
    return shapes.emitError() << "begin has " << count << " elements";
  Shape ends = shapes.getElements(op.getEnd(), count, "end");
  Shape strides = shapes.getElements(op.getStrides(), count, "strides");

  // An ellipsis beats a new axis, which beats the other masks.
  auto used = llvm::maskTrailingOnes<uint32_t>(count);
  uint32_t ellipses = op.getEllipsisMask() & used;
  uint32_t newAxes = op.getNewAxisMask() & used & ~ellipses;
  if (llvm::popcount(ellipses) > 1)
    return shapes.emitError() << "has more than one ellipsis";
  int64_t rank = shapes.getRank(op.getInput());
  int64_t indexedAxes = count - llvm::popcount(ellipses | newAxes);
  if (indexedAxes > rank)
    return shapes.emitError()
           << "indexes " << indexedAxes << " axes at rank " << rank;

  Shape input = shapes.getShape(op.getInput());
  SlicePlan plan = getWhole(input);
  Shape shape;
  int64_t axis = 0;
  for (int64_t i = 0; i < count; ++i) {
    auto has = [&](uint32_t mask) { return (mask >> i & 1) != 0; };
    if (has(ellipses)) {
      llvm::append_range(shape,
                         ArrayRef(input).slice(axis, rank - indexedAxes));
      axis += rank - indexedAxes;
      continue;
    }
    if (has(newAxes)) {
      shape.push_back(1);
      continue;
    }

    const Extent &size = input[axis];
    const Extent &stride = strides[i];
    shapes.require(isNot(isEqual(stride, 0)), "a stride is zero");
    Extent forwards = isLess(0, stride);
    Extent start = has(op.getBeginMask())
                       ? select(forwards, 0, size - 1)
                       : clampIndex((*begins)[i], size, forwards);
    plan.starts[axis] = start;

    if (has(op.getShrinkAxisMask())) {
      // LiteRT leaves its output unwritten here; an error is more use.
      shapes.require(both(isAtLeast(start, 0), isLess(start, size)),
                     "index {} is outside an axis of size {}",
                     {(*begins)[i], size});
      if (!has(op.getBeginMask()) && isProven(isAtLeast((*begins)[i], 0)) &&
          isProven(forwards))
        plan.starts[axis] = (*begins)[i];
      plan.lengths[axis++] = 1;
      continue;
    }

    Extent edge = select(forwards, size, -1);
    Extent length;
    if (op.getOffset()) {
      length = countSteps(ends[i], stride);
      Extent available = countSteps(edge - start, stride);
      // LiteRT writes what there is and stops, which makes sense only if no
      // earlier axis has a second row.
      if (product(shape) == 1 && !plan.openAxis &&
          !isProven(isAtLeast(available, length)))
        plan.openAxis = axis;
      else
        shapes.require(isAtLeast(available, length),
                       "cannot take {} elements from index {} of {}",
                       {length, start, size});
    } else {
      Extent end =
          has(op.getEndMask()) ? edge : clampIndex(ends[i], size, forwards);
      length = countSteps(end - start, stride);
    }
    plan.strides[axis] = stride;
    plan.lengths[axis++] = length;
    shape.push_back(length);
  }
  llvm::append_range(shape, ArrayRef(input).drop_front(axis));
  setSlice(op, op.getInput(), plan, shape, shapes);
  return success();
}

/// Gives each result of `op` the next `lengths[i]` indices of an axis.
static void setParts(Operation *op, Value input, int64_t axis,
                     ArrayRef<Extent> lengths, ShapeAnalysis &shapes) {
  SlicePlan plan = getWhole(shapes.getShape(input));
  for (auto [result, length] : llvm::zip_equal(op->getResults(), lengths)) {
    plan.lengths[axis] = length;
    Shape shape = plan.lengths;
    if (isa<UnpackOp>(op))
      shape.erase(shape.begin() + axis);
    setSlice(result, input, plan, shape, shapes);
    plan.starts[axis] = plan.starts[axis] + length;
  }
}

/// The axis that is cut into `count` parts.
template <typename Axis>
static FailureOr<int64_t> getCutAxis(Operation *op, Value input, Axis axis,
                                     int64_t count, ShapeAnalysis &shapes) {
  if (op->getNumResults() != count)
    return shapes.emitError() << "has " << op->getNumResults()
                              << " results for " << count << " parts";
  return shapes.getAxis(axis, shapes.getRank(input));
}

static LogicalResult inferSplit(SplitOp op, ShapeAnalysis &shapes) {
  int64_t count = op.getNumSplits();
  FailureOr<int64_t> axis =
      getCutAxis(op, op.getInput(), op.getSplitDim(), count, shapes);
  if (failed(axis))
    return failure();
  Extent size = shapes.getShape(op.getInput())[*axis];
  shapes.require(isEqual(floorMod(size, count), 0),
                 "cannot split size {} into {} equal parts", {size, count});
  setParts(op, op.getInput(), *axis, Shape(count, floorDiv(size, count)),
           shapes);
  return success();
}

static LogicalResult inferSplitV(SplitVOp op, ShapeAnalysis &shapes) {
  FailureOr<int64_t> axis = getCutAxis(op, op.getInput(), op.getSplitDim(),
                                       op.getNumSplits(), shapes);
  if (failed(axis))
    return failure();
  Extent size = shapes.getShape(op.getInput())[*axis];
  Shape lengths =
      shapes.getElements(op.getSizeSplits(), op.getNumSplits(), "size_splits");
  Extent stretches = 0;
  Extent rest = size;
  for (const Extent &length : lengths) {
    stretches = stretches + isEqual(length, -1);
    rest = rest - select(isEqual(length, -1), 0, length);
  }
  shapes.require(isAtLeast(1, stretches), "more than one part has size -1");
  shapes.require(
      select(isEqual(stretches, 0), isEqual(rest, 0), isAtLeast(rest, 0)),
      "cannot split size {} into parts that add up to {}", {size, size - rest});
  for (Extent &length : lengths)
    length = select(isEqual(length, -1), rest, length);
  shapes.requireNonNegative(lengths, "the size of a part");
  setParts(op, op.getInput(), *axis, lengths, shapes);
  return success();
}

static LogicalResult inferUnpack(UnpackOp op, ShapeAnalysis &shapes) {
  FailureOr<int64_t> axis =
      getCutAxis(op, op.getInput(), op.getAxis(), op.getNum(), shapes);
  if (failed(axis))
    return failure();
  shapes.requireEqual(shapes.getShape(op.getInput())[*axis], op.getNum(),
                      "cannot unpack size {} into {} tensors");
  setParts(op, op.getInput(), *axis, Shape(op.getNum(), 1), shapes);
  return success();
}

void tflower::addSliceRules(ShapeRules &rules) {
  rules.add<SliceOp>(inferSlice);
  rules.add<StridedSliceOp>(inferStridedSlice,
                            {ShapeRules::anyRank(), 1, 1, 1});
  rules.add<SplitOp>(inferSplit);
  rules.add<SplitVOp>(inferSplitV);
  rules.add<UnpackOp>(inferUnpack);
}
