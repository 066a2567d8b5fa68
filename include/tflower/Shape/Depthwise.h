//===- Depthwise.h - The depth of a depthwise convolution -------*- C++ -*-===//

#ifndef TFLOWER_SHAPE_DEPTHWISE_H
#define TFLOWER_SHAPE_DEPTHWISE_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace mlir::tflower {

/// What a dynamic input depth has to be for `op` to give `channels` channels.
/// LiteRT ignores the stored multiplier, so one that does not fit counts as 1.
inline int64_t getExpectedDepth(Operation *op, int64_t channels) {
  auto stored = op->getAttrOfType<IntegerAttr>("depth_multiplier");
  int64_t multiplier = stored ? stored.getInt() : 1;
  return multiplier > 0 && channels % multiplier == 0 ? channels / multiplier
                                                      : channels;
}

} // namespace mlir::tflower

#endif // TFLOWER_SHAPE_DEPTHWISE_H
