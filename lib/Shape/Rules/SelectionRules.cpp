//===- SelectionRules.cpp - Shapes of ops that pick by value --------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static LogicalResult inferWhere(WhereOp op, ShapeAnalysis &shapes) {
  Value condition = op.getCondition();
  Shape positions;
  bool isConstant = !holdsFloats(condition);
  bool isFollowed = forEachElement(
      condition, shapes, [&](const Extent &element, const Position &position) {
        isConstant &= element.getConstant().has_value();
        if (element != 0)
          llvm::append_range(positions, position);
      });
  isConstant &= isFollowed;
  int64_t rank = shapes.getRank(condition);
  auto count = static_cast<int64_t>(positions.size()) / rank;
  shapes.setShape(op,
                  {isConstant ? count : shapes.getUnknownSize(op, 0), rank});
  if (isConstant)
    shapes.setContents(op, positions);
  return success();
}

static LogicalResult inferUnique(UniqueOp op, ShapeAnalysis &shapes) {
  shapes.setShape(op.getOutput(), {shapes.getUnknownSize(op.getOutput(), 0)});
  shapes.setShape(op.getIdx(), shapes.getShape(op.getInput()));
  return success();
}

static LogicalResult inferTopK(TopKV2Op op, ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  Extent k = shapes.getElements(op.getK(), 1, "k")[0];
  shapes.require(both(isAtLeast(k, 0), isAtLeast(shape.back(), k)),
                 "cannot take the largest {} of {} elements",
                 {k, shape.back()});
  shape.back() = k;
  shapes.setShape(op.getValues(), shape);
  shapes.setShape(op.getIndices(), shape);

  // The terms of a sorted list grow with the square of its length.
  constexpr size_t maxSorted = 8;
  std::optional<Shape> sizes = getKnownContents(op.getInput(), shapes);
  if (!sizes || shape.size() != 1 || sizes->size() > maxSorted ||
      holdsFloats(op.getInput()))
    return success();
  for (auto *first = sizes->begin(); first != sizes->end(); ++first)
    for (auto *later = first + 1; later != sizes->end(); ++later)
      std::tie(*first, *later) =
          std::pair(max(*first, *later), min(*first, *later));
  inferContents(op.getValues(), shapes, [&](const Position &position) {
    return (*sizes)[position[0]];
  });
  return success();
}

void tflower::addSelectionRules(ShapeRules &rules) {
  rules.add<WhereOp>(inferWhere, ShapeRules::atLeast(1));
  rules.add<UniqueOp>(inferUnique, {1});
  rules.add<TopKV2Op>(inferTopK, ShapeRules::atLeast(1));
}
