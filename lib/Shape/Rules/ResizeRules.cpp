//===- ResizeRules.cpp - Shapes of resized images -------------------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static LogicalResult inferResize(Operation *op, ShapeAnalysis &shapes) {
  Shape shape = shapes.getShape(op->getOperand(0));
  Shape size = shapes.getElements(op->getOperand(1), 2, "the size");
  shapes.requireNonNegative(size, "the size");
  Shape input = shape;
  llvm::copy(size, shape.begin() + 1);
  for (int64_t axis : {1, 2})
    if (!divideExactly(shape[axis], input[axis]))
      shapes.require(either(isLess(0, input[axis]), isEqual(product(shape), 0)),
                     "cannot resize an empty image to {} by {}", size);
  shapes.setShape(op->getResult(0), shape);
  return success();
}

static LogicalResult inferResizeBilinear(ResizeBilinearOp op,
                                         ShapeAnalysis &shapes) {
  // LiteRT rejects the pair only where it knows the size before the run.
  if (op.getAlignCorners() && op.getHalfPixelCenters() &&
      matchPattern(op.getSize(), m_Constant()))
    return shapes.emitError()
           << "align_corners and half_pixel_centers exclude each other";
  return inferResize(op, shapes);
}

void tflower::addResizeRules(ShapeRules &rules) {
  rules.add<ResizeNearestNeighborOp>(inferResize, {4});
  rules.add<ResizeBilinearOp>(inferResizeBilinear, {4});
}
