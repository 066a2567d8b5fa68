//===- ChannelwiseKernel.cpp - Depthwise convolutions and pools -----------===//
//
// A workgroup computes one row of the output, with channels in the lanes. Away
// from the sides, neighbouring pixels are computed together and share their
// loads. At the borders the loops over the taps are cut short, so there is no
// padded copy of the input.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// A wider window is not unrolled.
constexpr int64_t maxUnrolledTaps = 7;

namespace {
class ChannelwiseKernel {
public:
  ChannelwiseKernel(const Group &group, const VectorUnit &unit)
      : group(group), layer(*group.layer),
        kernel(layer.kind == Layer::Kind::Depthwise ? "depthwise" : "pool",
               group.result, unit),
        down(kernel, layer, 0), across(kernel, layer, 1),
        input(kernel.bind(layer.input)),
        width(std::min(layer.channels, unit.getLanes())) {}

  Value generate(KernelLibrary &library);

private:
  /// Folds the taps of one row of the window into the running values. It gets
  /// the offsets of the row's first input and first weight.
  using RowFolder = function_ref<Scalars(Scalars, Scalar, Scalar)>;

  void computePixels(Scalar x, int64_t count, RowFolder foldRow);
  void computeInside(Scalar x, int64_t count);
  void computeAtBorder(Scalar x);
  Scalar loadWeight(Scalar offset);
  Scalar fold(Scalar running, Scalar value, Scalar weight);

  const Group &group;
  const Layer &layer;
  Kernel kernel;
  WindowAxis down, across;
  Buffer input;
  int64_t width;
  /// The workgroup's row.
  Scalar line, image, y;
};
} // namespace

Scalar ChannelwiseKernel::loadWeight(Scalar offset) {
  if (layer.kind != Layer::Kind::Depthwise)
    return {};
  return kernel.load(kernel.bind(layer.weights), offset, width)
      .to(getElementTypeOrSelf(layer.result));
}

Scalar ChannelwiseKernel::fold(Scalar running, Scalar value, Scalar weight) {
  value = value.to(getElementTypeOrSelf(layer.result));
  if (layer.kind == Layer::Kind::Depthwise)
    return kernel.multiplyAdd(value, weight, running);
  return layer.kind == Layer::Kind::MaxPool ? max(running, value)
                                            : running + value;
}

void ChannelwiseKernel::computePixels(Scalar x, int64_t count,
                                      RowFolder foldRow) {
  Scalar top = down.getStart(y);
  Scalar left = across.getStart(x);
  auto taps = down.getTaps(top);
  Type type = getElementTypeOrSelf(layer.result);
  Scalar neutral = kernel.spread(layer.kind == Layer::Kind::MaxPool
                                     ? Scalar::getLowest(kernel, type)
                                     : Scalar::get(kernel, type, 0),
                                 width);

  buildLoop(0, kernel.getIndex(layer.channels), width, [&](Scalar channel) {
    // The last vector overlaps the one before it.
    if (layer.channels % width != 0)
      channel = min(channel, layer.channels - width);
    Scalars values = buildLoop(
        taps.first, taps.second, 1, Scalars(count, neutral),
        [&](Scalar ky, const Scalars &running) {
          Scalar row = image * down.inputSize + top;
          row = row + ky * down.dilation;
          Scalar pixel = row * across.inputSize + left;
          Scalar inputOffset = pixel * layer.channels + channel;
          return foldRow(running, inputOffset,
                         ky * (across.size * layer.channels) + channel);
        });
    storeTile(kernel, group, values, 1, width,
              [&](Scalar pixel, int64_t) -> Position {
                Lanes lanes{channel, /*isRamp=*/true};
                if (llvm::any_of(group.inlined,
                                 llvm::IsaPred<tensor::ExpandShapeOp,
                                               tensor::CollapseShapeOp>))
                  return {{line * across.outputSize + x + pixel}, {lanes}};
                return {{}, {{image}, {y}, {x + pixel}, lanes}};
              });
  });
}

void ChannelwiseKernel::computeInside(Scalar x, int64_t count) {
  computePixels(x, count, [&](Scalars running, Scalar first, Scalar weights) {
    Scalars taps;
    for (int64_t kx = 0; kx < across.size; ++kx)
      taps.push_back(loadWeight(weights + kx * layer.channels));
    // Each input is loaded once, and used up before the next.
    std::map<int64_t, SmallVector<std::pair<int64_t, int64_t>>> uses;
    for (int64_t pixel = 0; pixel < count; ++pixel)
      for (int64_t kx = 0; kx < across.size; ++kx)
        uses[pixel * across.stride + kx * across.dilation].push_back(
            {pixel, kx});
    for (const auto &[column, users] : uses) {
      Scalar value = kernel.load(input, first + column * layer.channels, width);
      for (auto [pixel, kx] : users)
        running[pixel] = fold(running[pixel], value, taps[kx]);
    }
    return running;
  });
}

void ChannelwiseKernel::computeAtBorder(Scalar x) {
  auto taps = across.getTaps(across.getStart(x));
  computePixels(x, 1, [&](const Scalars &above, Scalar first, Scalar weights) {
    return buildLoop(
        taps.first, taps.second, 1, above,
        [&](Scalar kx, Scalars running) -> Scalars {
          Scalar value = kernel.load(
              input, first + kx * (across.dilation * layer.channels), width);
          return {fold(running[0], value,
                       loadWeight(weights + kx * layer.channels))};
        });
  });
}

Value ChannelwiseKernel::generate(KernelLibrary &library) {
  line = kernel.getWorkgroup(0);
  image = line.apply<arith::DivUIOp>(down.outputSize);
  y = line - image * down.outputSize;

  // The pixels from `begin` on whose windows are inside, if they fill a tile.
  constexpr int64_t tile = 4;
  Scalar begin =
      min(divideRoundingUp(across.padding, across.stride), across.outputSize);
  Scalar inside = kernel.getIndex(0);
  if (across.size <= maxUnrolledTaps) {
    Scalar room =
        across.inputSize + across.padding + (across.stride - across.getReach());
    inside = min(max(room, 0) / across.stride, across.outputSize) - begin;
    inside = select(inside < tile, 0, inside);
    buildLoop(0, inside, tile, [&](Scalar i) {
      computeInside(begin + min(i, inside - tile), tile);
    });
  }
  buildLoop(0, across.outputSize - inside, 1, [&](Scalar i) {
    computeAtBorder(select(i < begin, i, i + inside));
  });

  Scalar images = kernel.getHostSize(layer.result, 0);
  return kernel.dispatch({images * kernel.getHostSize(layer.result, 1)},
                         library);
}

Value tflower::generateChannelwiseKernel(const Group &group,
                                         const VectorUnit &unit,
                                         KernelLibrary &library) {
  return ChannelwiseKernel(group, unit).generate(library);
}
