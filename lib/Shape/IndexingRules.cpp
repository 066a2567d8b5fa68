//===- IndexingRules.cpp - Shapes of ops whose indices are data -----------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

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

  Shape shape(ArrayRef(input).take_front(*axis));
  for (int64_t i = 0; i < batches; ++i)
    shape[i] = shapes.requireEqual(
        input[i], indices[i], "the input has batch size {} and the indices {}");
  llvm::append_range(shape, ArrayRef(indices).drop_front(batches));
  llvm::append_range(shape, ArrayRef(input).drop_front(*axis + 1));
  shapes.require(either(isLess(0, input[*axis]), isEqual(product(shape), 0)),
                 "cannot gather from an empty axis");
  shapes.setShape(op, shape);
  shapes.setPlan(op, AxesPlan{{batches, *axis}});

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

void tflower::addIndexingRules(ShapeRules &rules) {
  rules.add<GatherOp>(inferGather);
}
