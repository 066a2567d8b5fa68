//===- Generators.h - The shapes that a kernel can have ---------*- C++ -*-===//
//
// Each generator returns the dispatch that is to replace the group's result.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_GENERATORS_H
#define TFLOWER_LIB_KERNELS_GENERATORS_H

#include "Chains.h"
#include "Evaluator.h"

namespace mlir::tflower {

/// About how many vector instructions a workgroup should run: enough to hide
/// the cost of starting it, and few enough to share a layer among threads.
constexpr int64_t workgroupCost = 1 << 15;

/// For matrix products and dense convolutions.
Dispatch generateDenseKernel(const Group &group, const VectorUnit &unit);
/// Some rows of such a layer, which has one for each pixel.
void computeDenseRows(Kernel &kernel, const Group &group, Scalar begin,
                      Scalar end);

/// Whether a dense layer is quicker with Winograd's algorithm.
bool suitsWinograd(const Layer &layer, const VectorUnit &unit);
Dispatch generateWinogradKernel(const Group &group, const VectorUnit &unit);

/// For depthwise convolutions and pools.
Dispatch generateChannelwiseKernel(const Group &group, const VectorUnit &unit);
/// A line is a row of an image, counted through the batch. This says where one
/// of the input is stored.
using LineFinder = function_ref<Scalar(Scalar)>;
void computeChannelwiseLine(Kernel &kernel, const Group &group, Scalar image,
                            Scalar y, LineFinder findLine);

/// `threads` is how many the device has, on the host.
Dispatch generateChainKernel(const Chain &chain, const VectorUnit &unit,
                             Value threads);

Dispatch generateBatchedKernel(const Group &group, const VectorUnit &unit);

Dispatch generateReductionKernel(const Group &group, const VectorUnit &unit);

/// For a group that ends with a transpose in blocks.
Dispatch generateTransposeKernel(const Group &group, const VectorUnit &unit);

/// For any other group without a layer or a reduction.
Dispatch generateMapKernel(const Group &group, const VectorUnit &unit);

/// Whether a group is a plain float matrix product, which IREE tiles for a GPU.
bool isLeftToIREE(const Group &group);
/// For any other group on a GPU.
Dispatch generateThreadKernel(const Group &group, const VectorUnit &unit,
                              Value hiddenZero);

/// One step of a reduction.
Scalar combine(linalg::ReduceOp op, Scalar a, Scalar b);

/// Covers the elements from `begin` to `end` with whole vectors, and then what
/// is left. `store` gets an index and a width.
void coverRun(Kernel &kernel, const Group &group, Scalar begin, Scalar end,
              function_ref<void(Scalar, int64_t)> store);

/// Stores what a layer has computed in registers: rows of `vectors` each.
/// `locate` gives the position of some columns in a row. With `isRare`, short
/// code matters more than quick code.
void storeTile(Kernel &kernel, const Group &group, ArrayRef<Scalar> values,
               int64_t vectors, int64_t width, Scalar firstColumn,
               function_ref<Position(Scalar, Lanes)> locate,
               bool isRare = false);

/// One spatial axis of a layer, inside its kernel.
struct WindowAxis : Layer::Axis {
  /// `axis` is 0 for the height and 1 for the width.
  WindowAxis(Kernel &kernel, const Layer &layer, int64_t axis)
      : Layer::Axis(layer.window[axis]),
        inputSize(kernel.getSize(layer.input, axis + 1)),
        outputSize(kernel.getSize(layer.result, axis + 1)),
        padding(kernel.pass(Scalar::getIndex(kernel.host, padBefore))) {}

  /// Where the window of an output starts. It may be in the padding.
  Scalar getStart(Scalar output) const { return output * stride - padding; }
  /// The first tap inside the input, and the one after the last.
  std::pair<Scalar, Scalar> getTaps(Scalar start) const {
    Scalar first = divideRoundingUp(max(-start, 0), dilation);
    return {first,
            min(divideRoundingUp(max(inputSize - start, 0), dilation), size)};
  }

  Scalar inputSize, outputSize, padding;
};

/// The position of a vector of channels in the result of a layer with a window.
Position locatePixel(const Group &group, const WindowAxis &down,
                     const WindowAxis &across, Scalar image, Scalar y, Scalar x,
                     Lanes lanes);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GENERATORS_H
