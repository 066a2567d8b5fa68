//===- Factors.h - Reads the factors of a product ---------------*- C++ -*-===//
//
// Any contraction is some products of [rows, depth] and [depth, columns]: one
// for each matrix of a batch, or for each group of channels. A convolution's
// rows are its windows, which are read from the image and never stored.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_GPU_FACTORS_H
#define TFLOWER_LIB_KERNELS_GPU_FACTORS_H

#include "GPUKernel.h"
#include "Kernels/Emission/Evaluator.h"
#include "Kernels/Emission/Folds.h"

namespace mlir::tflower {

class Factors {
public:
  /// The kernel's builder has to stand before all uses.
  Factors(GPUKernel &kernel, const Layer &layer);

  /// Where a row starts in the input, and for a window its corner.
  struct Row {
    Scalar offset, top, left;
  };
  /// A row past the last stands for the last.
  Row locateRow(Scalar matrix, Scalar row);
  /// Whether an element is inside its tensor, and its offset.
  using Place = std::pair<Scalar, Scalar>;
  Place locateInput(const Row &row, Scalar k);
  Place locateWeight(Scalar matrix, Scalar k, Scalar column);

  /// A quad of the row from `k` on, as it is stored. What lies outside is 0.
  Scalar fetchInput(const Row &row, Scalar k);
  /// The same for weights, along the depth or the columns. The result is for
  /// `widenWeights`, which is the first to wait for it.
  Scalars fetchWeights(Scalar matrix, Scalar k, Scalar column);
  Scalar widenWeights(ArrayRef<Scalar> fetched);
  /// Where one of the sums is for the layer's epilogue.
  Position locateSums(Scalar matrix, Scalar row, Lanes column);
  /// Stores what the epilogue makes of a quad of sums, as far as it is inside.
  void storeSums(const Group &group, Scalar matrix, Scalar row, Scalar column,
                 Scalar sums);

  const Layer &layer;
  const bool weightsRunAlongDepth;
  Scalar hostMatrices, hostRows, hostColumns, hostDepth;

private:
  Scalar fetchQuad(const Buffer &buffer, bool isWhole,
                   function_ref<Place(int64_t)> locateLane);
  bool hasWholeQuadsOfWeights() const;

  GPUKernel &kernel;
  SmallVector<WindowAxis, 2> axes;
  /// If the weights are constants of four bits: an int16 for each quad.
  Value nibbles;
};

/// Whether a host value is a constant of whole quads.
bool isWholeQuads(Scalar count);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GPU_FACTORS_H
