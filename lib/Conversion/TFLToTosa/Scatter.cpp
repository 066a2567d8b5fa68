//===- Scatter.cpp - Lowers ops that write to computed positions ----------===//

#include "Algorithms.h"
#include "Lowerings.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// The offset that each position in `indices` has within the leading `sizes`.
static Tensor getKeys(const Tensor &indices, ArrayRef<Extent> sizes,
                      Emitter &e) {
  requirePositions(indices, sizes, e);
  int64_t depth = *indices.shape.back().getConstant();
  Tensor rows =
      e.reshape(indices, {product(ArrayRef(indices.shape).drop_back()), depth});
  Sizes limits = e.getSizes(sizes.take_front(depth));
  return e.generate({rows.shape[0]}, e.getI32Type(), [&](Scalars i) {
    Scalar key = e.getIndex(0);
    for (auto [axis, limit] : llvm::enumerate(limits))
      key = key * Scalar::getIndex(e, limit) +
            e.extract(rows, {i[0], e.getIndex(static_cast<int64_t>(axis))})
                .toIndex();
    return key.to(e.getI32Type());
  });
}

static Scalar add(Scalar a, Scalar b) {
  return a.getType().isInteger(1) ? a | b : a + b;
}

static Tensor lowerScatterNd(ScatterNdOp op, Emitter &e) {
  Shape shape = e.getShape(op);
  Tensor indices = e[op.getIndices()];
  int64_t depth = *indices.shape.back().getConstant();
  Tensor keys = getKeys(indices, shape, e);
  Tensor updates =
      e.reshape(e[op.getInput()],
                {keys.shape[0], product(ArrayRef(shape).drop_front(depth))});
  return e.reshape(scatterRows(keys, updates,
                               product(ArrayRef(shape).take_front(depth)),
                               e.getZero(updates.getElementType()), add, e),
                   shape);
}

static Tensor lowerSparseToDense(SparseToDenseOp op, Emitter &e) {
  Shape shape = e.getShape(op);
  Tensor indices = e[op.getSparseIndices()];
  Extent count = indices.shape.empty() ? 1 : indices.shape[0];
  Tensor keys =
      getKeys(e.reshape(indices, {count, static_cast<int64_t>(shape.size())}),
              shape, e);
  Tensor values =
      e.reshape(e.broadcastTo(e[op.getInput()], {count}), {count, 1});
  return e.reshape(scatterRows(
                       keys, values, product(shape),
                       e.getOnlyElement(e[op.getDefaultValue()]),
                       [](Scalar, Scalar latest) { return latest; }, e),
                   shape);
}

static Tensor combineSegments(Operation *op, const Extent &count,
                              Scalar initial,
                              function_ref<Scalar(Scalar, Scalar)> combine,
                              Emitter &e) {
  Tensor ids = e[op->getOperand(1)];
  Shape shape = e.getShape(op->getResult(0));
  shape.front() = count;
  Tensor rows =
      e.reshape(e[op->getOperand(0)],
                {product(ids.shape), product(ArrayRef(shape).drop_front())});
  return e.reshape(scatterRows(e.reshape(ids, {rows.shape[0]}), rows, count,
                               initial, combine, e),
                   shape);
}

static Tensor lowerSegmentSum(SegmentSumOp op, Emitter &e) {
  // LiteRT wants the ids to start at 0 and to skip none, which also bounds the
  // size of the result.
  Tensor ids = e[op.getSegmentIds()];
  Tensor padded = e.pad(ids, {{1}, {0}}, e.like(ids, -1));
  Tensor fits = e.generate(ids.shape, e.getI1Type(), [&](Scalars i) {
    Scalar id = e.extract(padded, i[0] + 1);
    Scalar previous = e.extract(padded, i[0]);
    return (id >= max(previous, 0)) & (id <= previous + 1);
  });
  e.requireEach(
      fits, [](Scalar holds) { return holds; },
      "the ids do not rise from 0 in steps of 0 or 1");

  Scalar length = e.getIndex(ids.shape[0]);
  Value count = clamp(e.extract(padded, length).toIndex() + 1, 0, length);
  Tensor sized =
      e.withOwnShape(tensor::EmptyOp::create(e, Sizes{count}, e.getI32Type()));
  return combineSegments(op, sized.shape[0],
                         e.getZero(getStorageType(op.getType())), add, e);
}

static auto unsortedSegments(Scalar (*getInitial)(ImplicitLocOpBuilder &, Type),
                             Scalar (*combine)(const Operand &,
                                               const Operand &)) {
  return [=](Operation *op, Emitter &e) {
    Value result = op->getResult(0);
    Extent count = e.getShape(result).front();
    Scalar limit = e.getIndex(count);
    e.requireEach(
        e[op->getOperand(1)], [&](Scalar id) { return id.toIndex() < limit; },
        "an id is not below num_segments");
    return combineSegments(
        op, count, getInitial(e, getStorageType(result.getType())), combine, e);
  };
}

template <int Number>
static Scalar getNumber(ImplicitLocOpBuilder &b, Type type) {
  return Scalar::get(b, type, Number);
}

void tflower::addScatterLowerings(Lowerings &lowerings) {
  lowerings.add<ScatterNdOp>(lowerScatterNd);
  lowerings.add<SparseToDenseOp>(lowerSparseToDense);
  lowerings.add<SegmentSumOp>(lowerSegmentSum);
  lowerings.add<UnsortedSegmentSumOp>(
      unsortedSegments(getNumber<0>, operator+));
  lowerings.add<UnsortedSegmentProdOp>(
      unsortedSegments(getNumber<1>, operator*));
  lowerings.add<UnsortedSegmentMaxOp>(unsortedSegments(Scalar::getLowest, max));
  lowerings.add<UnsortedSegmentMinOp>(
      unsortedSegments(Scalar::getHighest, min));
}
