//===- TileProduct.h - Multiplies through workgroup memory ------*- C++ -*-===//
//
// A workgroup walks the depth in steps. Its threads fetch the next step of both
// factors into registers while they multiply the present one, each for a few
// rows and columns of the tile.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_GPU_TILEPRODUCT_H
#define TFLOWER_LIB_KERNELS_GPU_TILEPRODUCT_H

#include "Factors.h"

namespace mlir::tflower {

struct TileShape {
  /// How many threads stand side by side, and how many one above the other.
  int64_t columnThreads, rowThreads;
  /// What each thread sums. Both are spread over the tile.
  int64_t threadRows, threadQuads;
  /// How many quads of the depth are in workgroup memory at a time.
  int64_t stepQuads;

  /// Any further threads sum other parts of the depth for the same tile. Each
  /// then has one quad in a row.
  int64_t getSlices() const {
    return workgroupThreads / (columnThreads * rowThreads);
  }
  int64_t getHeight() const { return rowThreads * threadRows; }
  int64_t getWidth() const { return columnThreads * threadQuads * quad; }
  /// The distance in memory between quads of the depth, for so many lines. The
  /// gap keeps neighbouring threads out of each other's banks.
  int64_t getPitch(int64_t lines) const {
    return lines + (stepQuads < 8 ? 2 : 1);
  }
  /// How many elements of workgroup memory the two factors take.
  int64_t countElements() const {
    return (getPitch(getHeight()) + getPitch(getWidth())) * stepQuads * quad;
  }
};

/// One tile of a product, whose corner is at `top` and `left` in `matrix`.
class TileProduct {
public:
  TileProduct(GPUKernel &kernel, Factors &factors, const TileShape &shape,
              const Buffer &memory, Scalar matrix, Scalar top, Scalar left);

  /// A thread's quads of sums, row by row.
  Scalars getZeros();
  Scalars multiply();
  /// Stores what the group makes of the sums.
  void store(const Group &group, ArrayRef<Scalar> sums);

  /// The parts of `multiply`. The first two bring a step of the weights from
  /// `k` on to the workgroup. The last takes the quad of each of a thread's
  /// rows, for a quad of the step's depth, from `loadInput`.
  SmallVector<Scalars> fetchWeights(Scalar k);
  void storeWeights(ArrayRef<Scalars> fetched);
  Scalars addStep(ArrayRef<Scalar> sums,
                  function_ref<Scalar(Scalar, int64_t)> loadInput);

  /// The place of the thread.
  Scalar slice, threadRow, threadQuad;

private:
  /// The line and the quad along it that the thread fetches in each of its
  /// turns, for a block of so many.
  SmallVector<std::pair<Scalar, Scalar>> share(int64_t lines, int64_t quads);
  /// Adds up the slices, and gives each quad of the tile to one thread.
  void mergeSlices(const Group &group, ArrayRef<Scalar> sums);
  Scalar locateInput(Scalar depthQuad, Scalar row);
  /// The weights are blocks of 4 by 4, and a quad is a `line` of one.
  Scalar locateWeights(Scalar depthQuad, Scalar line, Scalar columnQuad);

  GPUKernel &kernel;
  Factors &factors;
  TileShape shape;
  Buffer memory;
  Scalar thread, matrix, top, left;
  SmallVector<std::pair<Scalar, Scalar>> weightShares;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GPU_TILEPRODUCT_H
