//===- SuppressionRules.cpp - Shapes of chosen boxes ----------------------===//

#include "ShapeRules.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static LogicalResult inferSuppression(Operation *op, ShapeAnalysis &shapes) {
  Shape boxes = shapes.getShape(op->getOperand(0));
  shapes.requireEqual(boxes[1], 4, "a box has {} coordinates instead of {}");
  shapes.requireEqual(boxes[0], shapes.getShape(op->getOperand(1))[0],
                      "there are {} boxes and {} scores");
  Shape most = shapes.getElements(op->getOperand(2), 1, "max_output_size");
  shapes.requireNonNegative(most, "max_output_size");
  for (Value operand : op->getOperands().drop_front(3))
    requireScalar(operand, "a threshold", shapes);
  for (Value result : op->getResults().drop_back())
    shapes.setShape(result, most);
  shapes.setShape(op->getResults().back(), {});
  return success();
}

static LogicalResult inferDetection(DetectionPostProcessOp op,
                                    ShapeAnalysis &shapes) {
  Shape encodings = shapes.getShape(op.getEncodings());
  Shape scores = shapes.getShape(op.getScores());
  Shape anchors = shapes.getShape(op.getAnchors());
  for (const Extent &batch : {encodings[0], scores[0]})
    shapes.requireEqual(batch, 1, "the batch size is {} instead of {}");
  shapes.require(isAtLeast(encodings[2], 4), "a box has {} coordinates",
                 encodings[2]);
  shapes.requireEqual(anchors[1], 4,
                      "an anchor has {} coordinates instead of {}");
  shapes.requireEqual(encodings[1], scores[1],
                      "there are {} boxes and {} rows of scores");
  shapes.require(isAtLeast(anchors[0], encodings[1]),
                 "there are {} anchors for {} boxes",
                 {anchors[0], encodings[1]});
  shapes.require(either(isEqual(scores[2], op.getNumClasses()),
                        isEqual(scores[2] - 1, op.getNumClasses())),
                 "there are {} scores for {} classes",
                 {scores[2], op.getNumClasses()});
  float overlap = op.getNmsIouThreshold().convertToFloat();
  shapes.require(overlap > 0 && overlap <= 1,
                 "nms_iou_threshold is outside (0, 1]");

  Extent rows = Extent(op.getMaxDetections()) * op.getMaxClassesPerDetection();
  shapes.setShape(op.getBoxes(), {1, rows, 4});
  shapes.setShape(op.getClasses(), {1, rows});
  shapes.setShape(op.getBestScores(), {1, rows});
  shapes.setShape(op.getCount(), {1});
  return success();
}

void tflower::addSuppressionRules(ShapeRules &rules) {
  rules.add<NonMaxSuppressionV4Op, NonMaxSuppressionV5Op>(inferSuppression,
                                                          {2, 1});
  rules.add<DetectionPostProcessOp>(inferDetection, {3, 3, 2});
}
