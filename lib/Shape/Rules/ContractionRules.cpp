//===- ContractionRules.cpp - Shapes of matrix products -------------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static LogicalResult inferFullyConnected(FullyConnectedOp op,
                                         ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op.getInput());
  Shape filter = shapes.getShape(op.getFilter());
  const Extent &units = filter[0];
  const Extent &depth = filter[1];
  shapes.require(isLess(0, depth), "the weights have no columns");
  requireBias(op.getBias(), units, shapes);

  if (op.getKeepNumDims()) {
    shapes.requireEqual(shape.back(), depth,
                        "the input has depth {} and the weights {}");
    shape.back() = units;
  } else {
    // LiteRT ignores what is left of a last row.
    shape = {floorDiv(product(shape), depth), units};
  }
  shapes.setShape(op, shape);
  return success();
}

static LogicalResult inferBatchMatMul(BatchMatMulOp op, ShapeAnalysis &shapes) {
  Shape x = shapes.getShape(op.getX());
  Shape y = shapes.getShape(op.getY());
  Extent columns = y.pop_back_val();
  Extent yDepth = y.pop_back_val();
  Extent xDepth = x.pop_back_val();
  Extent rows = x.pop_back_val();
  if (op.getAdjX())
    std::swap(rows, xDepth);
  if (op.getAdjY())
    std::swap(columns, yDepth);
  Extent depth = shapes.requireEqual(xDepth, yDepth,
                                     "cannot multiply {} columns by {} rows");
  Shape shape = shapes.requireBroadcastable(x, y);
  shape.append({rows, columns});
  shapes.setShape(op, shape);
  shapes.setPlan(op, ValuesPlan{{depth}});
  return success();
}

void tflower::addContractionRules(ShapeRules &rules) {
  rules.add<BatchMatMulOp>(inferBatchMatMul,
                           {ShapeRules::atLeast(2), ShapeRules::atLeast(2)});
  rules.add<FullyConnectedOp>(inferFullyConnected, {ShapeRules::atLeast(1), 2});
}
