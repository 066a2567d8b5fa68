//===- StackedRows.h - Depthwise products of integers -----------*- C++ -*-===//
//
// A product instruction sums two or four products in a lane, but a depthwise
// layer has only one for each tap. So a lane gets a channel of as many rows.
// Each column is interleaved once, for all the pixels whose windows hold it.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_CPU_STACKEDROWS_H
#define TFLOWER_LIB_KERNELS_CPU_STACKEDROWS_H

#include "Generators.h"

#include <map>

namespace mlir::tflower {

/// For each input column of a tile, the pixels and the taps that read it.
using ColumnUses = std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>>;

class StackedRows {
public:
  StackedRows(Kernel &kernel, const Layer &layer, int64_t width);

  /// Neighbouring pixels of a line, for a vector of channels.
  struct Pixels {
    int64_t count;
    const ColumnUses &uses;
    Scalar channel;
    /// The first of the window's rows inside the input, and the one after them.
    std::pair<Scalar, Scalar> taps;
    /// The offset of the first column's channels, in such a row.
    function_ref<Scalar(Scalar)> locateRow;
    function_ref<Scalar(int64_t)> isColumnInside;
  };
  /// Each sum begins as `start`.
  Scalars multiply(const Pixels &pixels, Scalar start);

private:
  TypedAttr packWeights() const;
  Scalar loadColumn(ArrayRef<Scalar> rows, int64_t column);
  Scalars addStep(const Pixels &pixels, Scalar step, int64_t rows,
                  Scalars sums);

  Kernel &kernel;
  const Layer &layer;
  const ProductInstruction &instruction;
  int64_t width, steps;
  /// That of the instruction's factors.
  Type type;
  Buffer input, weights;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_CPU_STACKEDROWS_H
