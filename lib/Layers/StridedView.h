//===- StridedView.h - Where a tensor's elements come from ------*- C++ -*-===//

#ifndef TFLOWER_LIB_LAYERS_STRIDEDVIEW_H
#define TFLOWER_LIB_LAYERS_STRIDEDVIEW_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tflower {

/// A static tensor as the stored one that reshapes, transposes, broadcasts and
/// constant factors make it of.
struct StridedView {
  /// A part of an axis, and how far apart its elements are in `source`.
  struct Run {
    int64_t size, stride;
  };
  using Runs = SmallVector<Run>;

  static StridedView trace(Value tensor);
  /// An operand of a map, as the map's result sees it.
  static StridedView trace(OpOperand &operand);

  /// The runs of each axis of `shape`. None if an axis would end inside a run.
  std::optional<SmallVector<Runs>> split(ArrayRef<int64_t> shape) const;

  Value source;
  /// The outermost comes first, and none has size 1.
  Runs runs;
  double factor = 1;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_LAYERS_STRIDEDVIEW_H
