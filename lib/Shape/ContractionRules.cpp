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
    Extent count = product(shape);
    shapes.require(isEqual(floorMod(count, depth), 0),
                   "cannot cut {} input elements into rows of {}",
                   {count, depth});
    shape = {floorDiv(count, depth), units};
  }
  shapes.setShape(op, shape);
  return success();
}

void tflower::addContractionRules(ShapeRules &rules) {
  rules.add<FullyConnectedOp>(inferFullyConnected, {ShapeRules::atLeast(1), 2});
}
