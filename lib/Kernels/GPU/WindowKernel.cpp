//===- WindowKernel.cpp - Depthwise layers and pools ----------------------===//
//
// A thread computes a quad of channels for a few pixels of a row, and reads
// each cell and weight once for them all.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "Kernels/Emission/Evaluator.h"
#include "Kernels/Emission/Folds.h"

using namespace mlir;
using namespace mlir::tflower;

/// How many pixels a thread computes, if their windows share columns.
static int64_t countOwnPixels(const Layer &layer) {
  constexpr int64_t maxSize = 7, pixels = 4;
  const Layer::Axis &across = layer.window[1];
  return across.size <= maxSize && across.stride < across.size &&
                 across.dilation == 1 && getShape(layer.sums)[2] != 1
             ? pixels
             : 1;
}

/// Folds the windows of the pixels from `x` on.
static Scalars foldWindows(GPUKernel &kernel, const Layer &layer, Scalar line,
                           Scalar x, Scalar channel, int64_t width) {
  WindowAxis down(kernel, layer, 0), across(kernel, layer, 1);
  auto [image, y] = divide(line, down.outputSize);
  Scalar top = down.getStart(y);
  Scalar left = across.getStart(x);
  Scalar firstLine = image * down.inputSize + top;
  Buffer input = kernel.bind(layer.input);
  Type type = layer.getSumType();
  Scalar neutral = layer.kind == Layer::Kind::MaxPool
                       ? Scalar::getLowest(kernel, input.elementType)
                       : Scalar::get(kernel, input.elementType, 0);

  auto read = [&](Scalar ky, Scalar column) {
    Scalar pixel = (firstLine + ky * down.dilation) * across.inputSize + column;
    Scalar offset = pixel * layer.channels + channel;
    return kernel.loadIf(isWithin(column, across.inputSize), input, offset,
                         width, neutral);
  };
  auto foldTap = [&](Scalars &sums, Scalar tap, ArrayRef<Scalar> cells) {
    Scalar weight;
    if (layer.kind == Layer::Kind::Depthwise)
      weight = kernel
                   .load(kernel.bind(layer.weights),
                         tap * layer.channels + channel, width)
                   .to(type);
    for (auto [pixel, sum] : llvm::enumerate(sums)) {
      Scalar cell = cells[pixel * across.stride].to(type);
      if (Value(weight))
        sum = kernel.multiplyAdd(cell, weight, sum);
      else
        sum = layer.kind == Layer::Kind::MaxPool ? max(sum, cell) : sum + cell;
    }
  };
  int64_t pixels = countOwnPixels(layer);
  auto foldRow = [&](Scalar ky, Scalars sums) {
    Scalar firstTap = ky * across.size;
    if (pixels == 1) {
      auto [begin, end] = across.getTaps(left);
      return buildLoop(begin, end, 1, sums, [&](Scalar kx, Scalars running) {
        Scalar cell = read(ky, left + kx * across.dilation);
        foldTap(running, firstTap + kx, cell);
        return running;
      });
    }
    Scalars cells;
    for (int64_t i : llvm::seq((pixels - 1) * across.stride + across.size))
      cells.push_back(read(ky, left + i));
    for (int64_t kx : llvm::seq(across.size))
      foldTap(sums, firstTap + kx, ArrayRef(cells).drop_front(kx));
    return sums;
  };
  auto [begin, end] = down.getTaps(top);
  return buildLoop(begin, end, 1,
                   Scalars(pixels, kernel.spread(neutral.to(type), width)),
                   foldRow);
}

DispatchOp tflower::generateWindowKernel(GPUKernel &kernel,
                                         const Group &group) {
  const Layer &layer = *group.layer;
  int64_t width = getQuadWidth(group, layer.channels);
  int64_t pixels = countOwnPixels(layer);
  Scalar runs = divideRoundingUp(kernel.getHostSize(layer.sums, 2), pixels);
  Scalar count = kernel.getHostElementCount(layer.sums, 0, 2) * runs;
  return kernel.dispatchThreads(
      count * (layer.channels / width), [&](Scalar item) {
        auto [run, part] = divide(item, layer.channels / width);
        auto [line, place] = divide(run, kernel.pass(runs));
        Scalar x = place * pixels;
        Scalar channel = part * width;
        Scalar length = kernel.getSize(layer.sums, 2);
        Scalar first = line * length + x;
        kernel.forEachRun(
            foldWindows(kernel, layer, line, x, channel, width), 1,
            [&](Scalar pixel, ArrayRef<Scalar> sum) {
              kernel.buildIf(x + pixel < length, [&] {
                Evaluator(kernel, group, width)
                    .store({{first + pixel}, {{channel, width > 1}}}, sum[0]);
              });
            });
      });
}
