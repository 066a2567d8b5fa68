//===- ChannelwiseKernel.cpp - Depthwise convolutions and pools -----------===//
//
// A workgroup computes one row of the output, with channels in the lanes.
// Neighbouring pixels are computed together and share their loads. Rows of
// padding are skipped and columns masked, so there is no padded copy.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "Instructions.h"
#include "StackedRows.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// How many pixels of a line go together. The last tile overlaps the one before
/// it, so the best count for a static length wastes few.
static int64_t chooseTile(int64_t length) {
  constexpr int64_t usual = 5, most = 8, overheadInPixels = 2;
  if (ShapedType::isDynamic(length))
    return usual;
  auto getCost = [&](int64_t pixels) {
    return llvm::divideCeilSigned(length, pixels) * (pixels + overheadInPixels);
  };
  int64_t best = 1;
  for (int64_t pixels = 2; pixels <= std::min(length, most); ++pixels)
    if (getCost(pixels) < getCost(best))
      best = pixels;
  return best;
}

namespace {
class ChannelwiseKernel {
public:
  ChannelwiseKernel(Kernel &kernel, const Group &group, LineFinder findLine)
      : group(group), layer(*group.layer), kernel(kernel), findLine(findLine),
        down(kernel, layer, 0), across(kernel, layer, 1),
        input(kernel.bind(layer.input)), width(chooseWidth()),
        addend(stacksRows() ? this->group.takeAddend() : nullptr) {}

  void computeLines(Scalar lineImage, Scalar top, Scalar end);

private:
  /// Folds the taps of one row of the window into the running values. It gets
  /// the offsets of the row's first input and first weight.
  using RowFolder = function_ref<Scalars(Scalars, Scalar, Scalar)>;

  int64_t chooseWidth() const;
  Scalar locateRow(Scalar row, Scalar x);
  /// `fold` gives the values of the pixels, for a vector of channels.
  void storePixels(Scalar x, int64_t count, bool mayOverhang, bool isRare,
                   function_ref<Scalars(Scalar)> fold);
  void computePixels(Scalar x, int64_t count, bool mayOverhang,
                     RowFolder foldRow);
  ColumnUses getUses(int64_t count) const;
  void computeStacked(Scalar x, int64_t count);
  void computeTile(Scalar x, int64_t count, bool isInside);
  void computeWide(Scalar x);
  Scalar getNeutral();
  bool stacksRows() const {
    return layer.canStackRows(kernel.unit) && layer.getInstruction(kernel.unit);
  }
  /// Whether an integer product is the sum of a pair, with 0 as the second.
  bool multipliesPairs() const {
    return layer.kind == Layer::Kind::Depthwise && kernel.unit.pairProduct &&
           width == kernel.unit.getFilledLanes(width) &&
           layer.hasNarrowFactors();
  }
  Scalar loadWeight(Scalar offset);
  Scalar fold(Scalar running, Scalar value, Scalar weight);

  Group group;
  const Layer &layer;
  Kernel &kernel;
  LineFinder findLine;
  WindowAxis down, across;
  Buffer input;
  int64_t width;
  OpOperand *addend;
  /// The row being computed.
  Scalar image, y;
};
} // namespace

int64_t ChannelwiseKernel::chooseWidth() const {
  if (stacksRows())
    return kernel.unit.getFilledLanes(layer.channels);
  // With one pixel at a time, each float sum would wait for its last step.
  constexpr int64_t registersForOnePixel = 4;
  int64_t lanes = kernel.unit.getLanes();
  if (layer.getSumType().isF32() &&
      (across.size > maxUnrolledTaps || getShape(layer.sums)[2] == 1))
    lanes *=
        std::clamp<int64_t>(layer.channels / lanes, 1, registersForOnePixel);
  return std::min(layer.channels, lanes);
}

Scalar ChannelwiseKernel::loadWeight(Scalar offset) {
  if (layer.kind != Layer::Kind::Depthwise)
    return {};
  Scalar weight = kernel.load(kernel.bind(layer.weights), offset, width)
                      .to(layer.getSumType());
  return multipliesPairs() ? weight & UINT16_MAX : weight;
}

Scalar ChannelwiseKernel::fold(Scalar running, Scalar value, Scalar weight) {
  value = value.to(layer.getSumType());
  if (multipliesPairs()) {
    Scalar inputs = reinterpret(value, kernel.getI16Type());
    return addDotProducts(*kernel.unit.pairProduct, running, inputs,
                          reinterpret(weight, kernel.getI16Type()));
  }
  if (layer.kind == Layer::Kind::Depthwise)
    return kernel.multiplyAdd(value, weight, running);
  return layer.kind == Layer::Kind::MaxPool ? max(running, value)
                                            : running + value;
}

Scalar ChannelwiseKernel::getNeutral() {
  Type type = layer.getSumType();
  return kernel.spread(layer.kind == Layer::Kind::MaxPool
                           ? Scalar::getLowest(kernel, type)
                           : Scalar::get(kernel, type, 0),
                       width);
}

/// Where the window of pixel `x` starts in a row of the input.
Scalar ChannelwiseKernel::locateRow(Scalar row, Scalar x) {
  row = findLine(row + image * down.inputSize);
  row = row * across.inputSize;
  return (row + across.getStart(x)) * layer.channels;
}

void ChannelwiseKernel::storePixels(Scalar x, int64_t count, bool mayOverhang,
                                    bool isRare,
                                    function_ref<Scalars(Scalar)> fold) {
  Scalar top = down.getStart(y);
  // The loads jump too much for the CPU to see that the next tile's newest rows
  // follow this one's. The lines inside a chain are in the cache already.
  int64_t span = count * across.stride;
  int64_t lineElements =
      cacheLineBytes * 8 / input.elementType.getIntOrFloatBitWidth();
  Scalars ahead;
  bool fetches =
      !input.origin && std::max(down.stride, across.stride) <= maxUnrolledTaps;
  for (int64_t row = 0; fetches && row < std::min(down.stride, down.size);
       ++row)
    ahead.push_back(locateRow(top + (down.getReach() - 1 - row), x) +
                    (span + across.getReach()) * layer.channels);

  buildLoop(0, kernel.getIndex(layer.channels), width, [&](Scalar channel) {
    // The last vector overlaps the one before it.
    if (layer.channels % width != 0)
      channel = min(channel, layer.channels - width);
    for (const Scalar &next : ahead)
      for (int64_t i = 0; i < span * width; i += lineElements)
        kernel.prefetch(input, next + channel * span + i);
    Scalars values = fold(channel);
    // A pixel past the edge goes first, to the place of one that follows.
    std::reverse(values.begin(), values.end());
    auto locate = [&](Scalar i, const Lanes &lanes) {
      Scalar column = x + (count - 1 - i);
      return locatePixel(
          group, down, across, image, y,
          mayOverhang ? min(column, across.outputSize - 1) : column, lanes);
    };
    storeTile(kernel, group, values, width, width, channel, locate, isRare);
  });
}

void ChannelwiseKernel::computePixels(Scalar x, int64_t count, bool mayOverhang,
                                      RowFolder foldRow) {
  Scalar top = down.getStart(y);
  auto taps = down.getTaps(top);
  storePixels(
      x, count, mayOverhang, /*isRare=*/mayOverhang, [&](Scalar channel) {
        return buildLoop(
            taps.first, taps.second, 1, Scalars(count, getNeutral()),
            [&](Scalar ky, const Scalars &running) {
              Scalar inputOffset =
                  locateRow(top + ky * down.dilation, x) + channel;
              return foldRow(running, inputOffset,
                             ky * (across.size * layer.channels) + channel);
            });
      });
}

/// Each input is loaded once, and used up before the next.
ColumnUses ChannelwiseKernel::getUses(int64_t count) const {
  ColumnUses uses;
  for (int64_t pixel = 0; pixel < count; ++pixel)
    for (int64_t kx = 0; kx < across.size; ++kx)
      uses[pixel * across.stride + kx * across.dilation].push_back({pixel, kx});
  return uses;
}

/// A test for each column costs little here, so borders have no code of their
/// own.
void ChannelwiseKernel::computeStacked(Scalar x, int64_t count) {
  StackedRows rows(kernel, layer, width);
  Scalar top = down.getStart(y);
  Scalar left = across.getStart(x);
  auto taps = down.getTaps(top);
  bool mayOverhang = !getConstantIntValue(Value(across.outputSize));
  storePixels(x, count, mayOverhang, /*isRare=*/false, [&](Scalar channel) {
    auto locate = [&](Scalar ky) {
      return locateRow(top + ky * down.dilation, x) + channel;
    };
    auto isInside = [&](int64_t column) {
      return isWithin(left + column, across.inputSize);
    };
    Scalar start =
        addend
            ? Evaluator(kernel, group, width).evaluateColumns(*addend, channel)
            : getNeutral();
    return rows.multiply(
        {count, getUses(count), channel, taps, locate, isInside},
        kernel.spread(start, width));
  });
}

void ChannelwiseKernel::computeTile(Scalar x, int64_t count, bool isInside) {
  ColumnUses uses = getUses(count);
  Scalar left = across.getStart(x);
  auto foldRow = [&](Scalars running, Scalar first, Scalar weights) {
    Scalars taps;
    for (int64_t kx = 0; kx < across.size; ++kx)
      taps.push_back(loadWeight(weights + kx * layer.channels));
    for (const auto &[column, users] : uses) {
      Scalar offset = first + column * layer.channels;
      auto load = [&]() -> Scalars {
        return {kernel.load(input, offset, width).to(layer.getSumType())};
      };
      Scalar at = left + column;
      Scalar value =
          (isInside
               ? load()
               : kernel.buildChoice(isWithin(at, across.inputSize), load,
                                    [&] { return Scalars{getNeutral()}; }))[0];
      for (auto [pixel, kx] : users)
        running[pixel] = fold(running[pixel], value, taps[kx]);
    }
    return running;
  };
  computePixels(x, count, /*mayOverhang=*/!isInside, foldRow);
}

void ChannelwiseKernel::computeWide(Scalar x) {
  auto taps = across.getTaps(across.getStart(x));
  computePixels(
      x, 1, /*mayOverhang=*/false,
      [&](const Scalars &above, Scalar first, Scalar weights) {
        return buildLoop(
            taps.first, taps.second, 1, above,
            [&](Scalar kx, Scalars running) -> Scalars {
              Scalar value = kernel.load(
                  input, first + kx * (across.dilation * layer.channels),
                  width);
              return {fold(running[0], value,
                           loadWeight(weights + kx * layer.channels))};
            });
      });
}

/// It goes down before across, so that the inputs which lines share stay in L1.
void ChannelwiseKernel::computeLines(Scalar lineImage, Scalar top, Scalar end) {
  image = lineImage;
  bool isWide = across.size > maxUnrolledTaps;
  int64_t tile = isWide ? 1 : chooseTile(getShape(layer.sums)[2]);
  buildLoop(0, across.outputSize, tile, [&](Scalar x) {
    if (!isWide)
      x = max(min(x, across.outputSize - tile), 0);
    buildLoop(top, end, 1, [&](Scalar line) {
      y = line;
      if (isWide)
        return computeWide(x);
      if (stacksRows())
        return computeStacked(x, tile);
      Scalar left = across.getStart(x);
      Scalar isInside = (left >= 0) & (x + tile <= across.outputSize);
      int64_t reach = (tile - 1) * across.stride + across.getReach();
      kernel.buildIf(
          isInside & (left + reach <= across.inputSize),
          [&] { computeTile(x, tile, true); },
          [&] { computeTile(x, tile, false); });
    });
  });
}

void tflower::computeChannelwiseLines(Kernel &kernel, const Group &group,
                                      Scalar image, Scalar top, Scalar end,
                                      LineFinder findLine) {
  ChannelwiseKernel(kernel, group, findLine).computeLines(image, top, end);
}

DispatchOp tflower::generateChannelwiseKernel(Kernel &kernel,
                                              const Group &group) {
  const Layer &layer = *group.layer;
  Scalar line = kernel.getWorkgroup(0);
  Scalar height = kernel.getSize(layer.sums, 1);
  Scalar image = line.apply<arith::DivUIOp>(height);
  Scalar y = line - image * height;
  computeChannelwiseLines(kernel, group, image, y, y + 1,
                          [](Scalar inputLine) { return inputLine; });
  return kernel.dispatch({kernel.getHostElementCount(layer.sums, 0, 2)});
}
