//===- Queries.cpp - Questions about tfl IR -------------------------------===//

#include "tflower/Dialect/TFL/TFLOps.h"

using namespace mlir;

bool TFL::containsTFL(Operation *op) {
  auto visit = [](Operation *nested) {
    return isa_and_present<TFLDialect>(nested->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(visit).wasInterrupted();
}
