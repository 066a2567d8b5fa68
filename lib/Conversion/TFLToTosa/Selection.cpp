//===- Selection.cpp - Lowers ops that pick by value ----------------------===//

#include "Algorithms.h"
#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Tensor lowerWhere(WhereOp op, Emitter &e) {
  Tensor x = e[op.getCondition()];
  Tensor offsets =
      compact(e.reshape(e.convert(x, e.getI1Type()), {product(x.shape)}), e)
          .indices;
  Scalars sizes;
  for (const Extent &size : x.shape)
    sizes.push_back(e.getIndex(max(size, 1)));
  return e.generate(
      {offsets.shape[0], x.getRank()}, e.getI64Type(), [&](Scalars i) {
        Scalar rest = e.extract(offsets, i[0]).toIndex();
        for (int64_t axis = x.getRank() - 1; axis > 0; --axis) {
          Scalar outer = select(i[1] < axis, rest / sizes[axis], rest);
          rest = select(isEqual(i[1], axis), rest % sizes[axis], outer);
        }
        return rest.to(e.getI64Type());
      });
}

/// The elements of each row of `x` at the row's `indices`.
static Tensor takeAlongRows(const Tensor &x, const Tensor &indices,
                            Emitter &e) {
  return e.generate(indices.shape, x.getElementType(), [&](Scalars i) {
    i.back() = e.extract(indices, i).toIndex();
    return e.extract(x, i);
  });
}

static Tensors lowerUnique(UniqueOp op, Emitter &e) {
  Tensor x = widen(op.getInput(), e);
  Type i32 = e.getI32Type();
  // The sort is stable, so a value's run starts with its first appearance.
  Tensor order = sortIndices(x, /*descending=*/false, x.shape[0], e);
  Tensor sorted = takeAlongRows(x, order, e);
  Scalar last = e.getIndex(x.shape[0] - 1);
  Tensor firsts = e.map(x, i32, [&](Scalars value) {
    auto isReached = [&](Scalar rank) {
      return isNot(isBefore(e.extract(sorted, rank), value[0]));
    };
    return e.extract(order, buildSearch(0, last, isReached));
  });
  Tensor isFirst = e.generate(x.shape, e.getI1Type(), [&](Scalars i) {
    return isEqual(e.extract(firsts, i).toIndex(), i[0]);
  });
  Compaction distinct = compact(isFirst, e);
  return {takeAlongRows(e[op.getInput()], distinct.indices, e),
          narrow(takeAlongRows(distinct.counts, firsts, e), op.getIdx(), e)};
}

static Tensors lowerTopK(TopKV2Op op, Emitter &e) {
  Tensor indices = sortIndices(widen(op.getInput(), e), /*descending=*/true,
                               e.getShape(op.getValues()).back(), e);
  return {takeAlongRows(e[op.getInput()], indices, e),
          narrow(indices, op.getIndices(), e)};
}

void tflower::addSelectionLowerings(Lowerings &lowerings) {
  lowerings.add<WhereOp>(lowerWhere);
  lowerings.add<UniqueOp>(lowerUnique);
  lowerings.add<TopKV2Op>(lowerTopK);
}
