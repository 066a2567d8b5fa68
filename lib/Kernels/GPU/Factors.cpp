//===- Factors.cpp - Reads the factors of a product -----------------------===//

#include "Factors.h"

using namespace mlir;
using namespace mlir::tflower;

bool tflower::isWholeQuads(Scalar count) {
  return getConstantIntValue(Value(count)).value_or(1) % quad == 0;
}

/// Null unless all of the weights are integers of four bits.
static DenseElementsAttr packQuadsOfNibbles(DenseElementsAttr weights) {
  auto fits = [](char byte) {
    return llvm::isInt<4>(static_cast<int8_t>(byte));
  };
  if (!weights || weights.isSplat() || !weights.getElementType().isInteger(8) ||
      !llvm::all_of(weights.getRawData(), fits))
    return {};
  std::vector<char> pairs(weights.size() / 2);
  ArrayRef<char> bytes = weights.getRawData();
  for (auto [i, pair] : llvm::enumerate(pairs))
    pair =
        static_cast<char>((bytes[2 * i] & 15) | (bytes[2 * i + 1] & 15) << 4);
  Type halves = IntegerType::get(weights.getContext(), 16);
  return DenseElementsAttr::getFromRawBuffer(
      RankedTensorType::get(weights.size() / quad, halves), pairs);
}

Factors::Factors(GPUKernel &kernel, const Layer &layer)
    : layer(layer),
      weightsRunAlongDepth(layer.encoding == layer::Encoding::ChannelsFirst),
      kernel(kernel) {
  if (layer.kind == Layer::Kind::Batched) {
    hostMatrices = kernel.getHostSize(layer.sums, 0);
    hostRows = kernel.getHostSize(layer.sums, 1);
    hostColumns = kernel.getHostSize(layer.sums, 2);
    hostDepth = kernel.getHostSize(layer.input, 2);
    return;
  }
  hostMatrices = Scalar::getIndex(kernel.host, layer.groups);
  hostRows = kernel.getHostElementCount(
      layer.sums, 0, static_cast<int64_t>(getShape(layer.sums).size()) - 1);
  hostColumns = hostRows.like(layer.channels / layer.groups);
  hostDepth = hostRows.like(layer.getTaps() * layer.depth);
  for (auto [axis, unused] : llvm::enumerate(layer.window))
    axes.emplace_back(kernel, layer, axis);
  if (hasWholeQuadsOfWeights())
    if (auto packed = packQuadsOfNibbles(layer.getConstantWeights()))
      nibbles = arith::ConstantOp::create(kernel.host, packed);
}

bool Factors::hasWholeQuadsOfWeights() const {
  return isWholeQuads(weightsRunAlongDepth ? hostDepth : hostColumns);
}

Scalar Factors::fetchQuad(const Buffer &buffer, bool isWhole,
                          function_ref<Place(int64_t)> locateLane) {
  Scalars parts;
  for (int64_t lane : llvm::seq(isWhole ? 1 : quad)) {
    auto [isInside, offset] = locateLane(lane);
    parts.push_back(
        kernel.loadIf(isInside, buffer, offset, isWhole ? quad : 1));
  }
  return kernel.joinLanes(parts);
}

Factors::Row Factors::locateRow(Scalar matrix, Scalar row) {
  Scalar rows = kernel.pass(hostRows);
  row = min(row, rows - 1);
  if (axes.empty())
    return {(matrix * rows + row) * kernel.pass(hostDepth), {}, {}};
  auto [line, x] = divide(row, axes[1].outputSize);
  auto [image, y] = divide(line, axes[0].outputSize);
  Scalar top = axes[0].getStart(y);
  Scalar left = axes[1].getStart(x);
  Scalar pixel = (image * axes[0].inputSize + top) * axes[1].inputSize + left;
  return {(pixel * layer.groups + matrix) * layer.depth, top, left};
}

Factors::Place Factors::locateInput(const Row &row, Scalar k) {
  Scalar isInside = isWithin(k, kernel.pass(hostDepth));
  if (axes.empty())
    return {isInside, row.offset + k};
  auto [tap, channel] = divide(k, layer.depth);
  auto [down, across] = divide(tap, axes[1].size);
  down = down * axes[0].dilation;
  across = across * axes[1].dilation;
  isInside = isInside & isWithin(row.top + down, axes[0].inputSize);
  isInside = isInside & isWithin(row.left + across, axes[1].inputSize);
  Scalar pixels = down * axes[1].inputSize + across;
  return {isInside,
          row.offset + (pixels * (layer.groups * layer.depth) + channel)};
}

Scalar Factors::fetchInput(const Row &row, Scalar k) {
  bool isWhole =
      axes.empty() ? isWholeQuads(hostDepth) : layer.depth % quad == 0;
  return fetchQuad(kernel.bind(layer.input), isWhole,
                   [&](int64_t lane) { return locateInput(row, k + lane); });
}

Factors::Place Factors::locateWeight(Scalar matrix, Scalar k, Scalar column) {
  Scalar depth = kernel.pass(hostDepth);
  Scalar columns = kernel.pass(hostColumns);
  Scalar isInside = isWithin(k, depth);
  isInside = isInside & isWithin(column, columns);
  if (layer.kind == Layer::Kind::Batched)
    return {isInside, (matrix * depth + k) * columns + column};
  auto [channelStride, depthStride] = layer.getWeightStrides();
  Scalar first = (matrix * columns + column) * channelStride;
  return {isInside, first + k * depthStride};
}

Scalars Factors::fetchWeights(Scalar matrix, Scalar k, Scalar column) {
  auto locateLane = [&](int64_t lane) {
    return weightsRunAlongDepth ? locateWeight(matrix, k + lane, column)
                                : locateWeight(matrix, k, column + lane);
  };
  Scalars fetched;
  if (nibbles) {
    auto [isInside, offset] = locateLane(0);
    fetched.push_back(kernel.loadIf(isInside, kernel.bind(nibbles),
                                    divide(offset, quad).first, 1));
  } else {
    fetched.push_back(fetchQuad(kernel.bind(layer.weights),
                                hasWholeQuadsOfWeights(), locateLane));
  }
  if (!layer.scales)
    return fetched;
  Scalars scales;
  for (int64_t lane : llvm::seq(layer.getBlockDepth() % quad ? quad : 1)) {
    auto [isInside, offset] = locateLane(lane);
    scales.push_back(kernel.loadIf(isInside, kernel.bind(layer.scales),
                                   divide(offset, layer.getBlockDepth()).first,
                                   1));
  }
  return {fetched[0], kernel.spread(kernel.joinLanes(scales), quad)};
}

Scalar Factors::widenWeights(ArrayRef<Scalar> fetched) {
  Scalar weights = fetched[0];
  if (nibbles) {
    Scalar word = weights.to(kernel.getI32Type());
    weights = kernel.joinLanes(
        llvm::map_to_vector(llvm::seq(quad), [&](int64_t lane) {
          return word << (28 - 4 * lane) >> 28;
        }));
  }
  weights = weights.to(layer.getSumType());
  return layer.scales ? weights * fetched[1] : weights;
}

Position Factors::locateSums(Scalar matrix, Scalar row, Lanes column) {
  if (layer.kind == Layer::Kind::Batched)
    row = matrix * kernel.pass(hostRows) + row;
  else
    column.value = matrix * kernel.pass(hostColumns) + column.value;
  return {{row}, {column}};
}

void Factors::storeSums(const Group &group, Scalar matrix, Scalar row,
                        Scalar column, Scalar sums) {
  int64_t width = getQuadWidth(group, isWholeQuads(hostColumns) ? quad : 1);
  Scalars parts{sums};
  if (width == 1)
    parts = llvm::map_to_vector<4>(llvm::seq(quad), [&](int64_t lane) {
      return kernel.getLane(sums, lane);
    });
  kernel.forEachRun(parts, 1, [&](Scalar lane, ArrayRef<Scalar> part) {
    Scalar own = column + lane;
    Scalar isInside = isWithin(row, kernel.pass(hostRows));
    isInside = isInside & isWithin(own, kernel.pass(hostColumns));
    kernel.buildIf(isInside, [&] {
      Evaluator(kernel, group, width)
          .store(locateSums(matrix, row, {own, width > 1}), part[0]);
    });
  });
}
