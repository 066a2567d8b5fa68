//===- StackedRows.cpp - Depthwise products of integers -------------------===//

#include "StackedRows.h"
#include "Instructions.h"

using namespace mlir;
using namespace mlir::tflower;

StackedRows::StackedRows(Kernel &kernel, const Layer &layer, int64_t width)
    : kernel(kernel), layer(layer),
      instruction(*layer.getInstruction(kernel.unit)), width(width),
      steps(llvm::divideCeilSigned(layer.window[0].size, instruction.products)),
      type(kernel.getIntegerType(32 / instruction.products)),
      input(kernel.bind(layer.input)),
      weights(
          kernel.bind(arith::ConstantOp::create(kernel.host, packWeights()))) {}

/// As [step][column][channel], with the rows of a step in one word.
TypedAttr StackedRows::packWeights() const {
  int64_t length = layer.window[1].size * layer.channels;
  unsigned bits = type.getIntOrFloatBitWidth();
  SmallVector<int32_t> words(steps * length);
  int64_t position = 0;
  for (const APInt &weight : layer.getConstantWeights().getValues<APInt>()) {
    int64_t row = position / length;
    words[row / instruction.products * length + position++ % length] |=
        static_cast<int32_t>(weight.sext(bits).getZExtValue()
                             << row % instruction.products * bits);
  }
  return kernel.getI32TensorAttr(words);
}

/// The rows that a step lacks get any value, since their weights are 0.
Scalar StackedRows::loadColumn(ArrayRef<Scalar> rows, int64_t column) {
  Scalars parts;
  for (const Scalar &row : rows)
    parts.push_back(
        kernel.load(input, row + column * layer.channels, width).to(type));
  if (parts.size() == 1)
    return parts[0].unsignedTo(kernel.getI32Type());
  if (instruction.products == 4) {
    auto join = [&](Scalar first, Scalar second) {
      return shuffle(first, second, 2 * width, [](int64_t i) { return i; });
    };
    Scalar lower = join(parts[0], parts[1]);
    parts = {lower, parts.size() == 2 ? lower : join(parts[2], parts.back())};
  }
  auto last = static_cast<int64_t>(rows.size()) - 1;
  int64_t products = instruction.products;
  Scalar stacked =
      shuffle(parts[0], parts[1], width * products, [&](int64_t i) {
        return std::min(i % products, last) * width + i / products;
      });
  return reinterpret(stacked, kernel.getI32Type());
}

/// With a zero point, the last of the `sums` is what that adds to each other.
Scalars StackedRows::addStep(const Pixels &pixels, Scalar step, int64_t rows,
                             Scalars sums) {
  // A row in the padding reads another, and has its weights masked.
  auto [first, end] = pixels.taps;
  Type i32 = kernel.getI32Type();
  unsigned bits = type.getIntOrFloatBitWidth();
  Scalar mask = Scalar::get(kernel, i32, 0);
  Scalars offsets;
  for (int64_t i : llvm::seq(rows)) {
    Scalar row = step * instruction.products + i;
    Scalar isInside = row >= first;
    isInside = isInside & (row < end);
    int64_t ones =
        APInt::getBitsSet(32, i * bits, (i + 1) * bits).getSExtValue();
    mask = select(isInside, mask | ones, mask);
    offsets.push_back(pixels.locateRow(select(isInside, row, first)));
  }
  mask = kernel.spread(mask, width);
  Scalars taps;
  int64_t columns = layer.window[1].size;
  for (int64_t kx : llvm::seq(columns)) {
    Scalar offset = (step * columns + kx) * layer.channels + pixels.channel;
    taps.push_back(
        reinterpret(kernel.load(weights, offset, width) & mask, type));
  }

  auto add = [&](Scalar &sum, Scalar words, Scalar tap) {
    sum = addDotProducts(instruction, sum, reinterpret(words, type), tap);
  };
  APInt zeroPoints =
      APInt::getSplat(32, APInt(8, static_cast<uint8_t>(layer.zeroPoint)));
  Scalar padding =
      kernel.spread(Scalar::get(kernel, i32, zeroPoints.getSExtValue()), width);
  if (layer.zeroPoint != 0)
    for (const Scalar &tap : taps)
      add(sums.back(), padding, tap);
  Scalar hasRows = first < end;
  for (const auto &entry : pixels.uses) {
    int64_t column = entry.first;
    Scalar words = kernel.buildChoice(
        pixels.isColumnInside(column) & hasRows,
        [&] { return Scalars{loadColumn(offsets, column)}; },
        [&] { return Scalars{padding}; })[0];
    for (auto [pixel, kx] : entry.second)
      add(sums[pixel], words, taps[kx]);
  }
  return sums;
}

Scalars StackedRows::multiply(const Pixels &pixels, Scalar start) {
  constexpr int64_t maxUnrolledSteps = 2;
  int64_t products = instruction.products;
  Scalars sums(pixels.count, start);
  if (layer.zeroPoint != 0)
    sums.push_back(start.like(0));
  if (steps > maxUnrolledSteps) {
    Scalar begin = pixels.taps.first / products;
    sums = buildLoop(begin, divideRoundingUp(pixels.taps.second, products), 1,
                     sums, [&](Scalar step, const Scalars &running) {
                       return addStep(pixels, step, products, running);
                     });
  } else {
    for (int64_t step : llvm::seq(steps))
      sums = addStep(pixels, kernel.getIndex(step),
                     std::min(layer.window[0].size - step * products, products),
                     sums);
  }
  if (layer.zeroPoint != 0) {
    Scalar excess = sums.pop_back_val();
    for (Scalar &sum : sums)
      sum = sum - excess;
  }
  return sums;
}
