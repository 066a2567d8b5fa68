//===- ThreadKernel.cpp - A thread for each element -----------------------===//
//
// Neighbouring threads compute neighbouring elements or quads. With dynamic
// sizes IREE would do the like, but it fails on many groups and miscompiles
// some.
//
//===----------------------------------------------------------------------===//

#include "Factors.h"
#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

/// The position of `width` elements, which are in one row.
static Position locate(Value tensor, Scalar offset, int64_t width) {
  if (width == 1)
    return {{offset}, {}};
  auto [row, column] = divide(offset, getShape(tensor).back());
  return {{row}, {{column, true}}};
}

/// For a contraction that tiles do not suit.
static Scalar sumProducts(GPUKernel &kernel, const Layer &layer, Scalar row,
                          Scalar channel) {
  Factors factors(kernel, layer);
  Scalar matrix = kernel.getIndex(0);
  if (layer.kind == Layer::Kind::Batched)
    std::tie(matrix, row) = divide(row, kernel.pass(factors.hostRows));
  else
    std::tie(matrix, channel) = divide(channel, layer.channels / layer.groups);
  Factors::Row start = factors.locateRow(matrix, row);
  Type type = layer.getSumType();
  auto load = [&](Value tensor, Factors::Place place) {
    return kernel.loadIf(place.first, kernel.bind(tensor), place.second, 1)
        .to(type);
  };
  auto add = [&](Scalar k, Scalars sum) -> Scalars {
    Scalar input = load(layer.input, factors.locateInput(start, k));
    return {sum[0] + input * load(layer.weights,
                                  factors.locateWeight(matrix, k, channel))};
  };
  Scalar zero = Scalar::get(kernel, type, 0);
  return buildLoop(0, kernel.pass(factors.hostDepth), 1, zero, add)[0];
}

/// Gives the elements of a join from the part that holds them, among `parts`.
static Scalar readParts(GPUKernel &kernel, const Group &group, ValueRange parts,
                        Scalar turn, Scalar offset, int64_t width) {
  tensor::ConcatOp join = group.join;
  Value part = parts.front();
  Scalar size = kernel.pass(
      kernel.getHostElementCount(part, static_cast<int64_t>(join.getDim())));
  auto readFirst = [&]() -> Scalars {
    Position position = locate(part, turn * size + offset, width);
    return {kernel.spread(
        Evaluator(kernel, group, width).evaluate(part, position), width)};
  };
  if (parts.size() == 1)
    return readFirst()[0];
  return kernel.buildChoice(offset < size, readFirst, [&]() -> Scalars {
    return {readParts(kernel, group, parts.drop_front(), turn, offset - size,
                      width)};
  })[0];
}

static int64_t chooseWidth(const Group &group) {
  if (group.layer || getShape(group.result).empty())
    return 1;
  int64_t width = getQuadWidth(group, getShape(group.result).back());
  if (tensor::ConcatOp join = group.join)
    for (Value part : join.getInputs())
      width = std::min(width, getQuadWidth(group, getShape(part).back()));
  return width;
}

DispatchOp tflower::generateThreadKernel(GPUKernel &kernel,
                                         const Group &group) {
  int64_t width = chooseWidth(group);
  Scalar count = kernel.getHostElementCount(group.result) / width;
  return kernel.dispatchThreads(count, [&](Scalar item) {
    Scalar offset = item * width;
    Scalar leading;
    if (const std::optional<Layer> &layer = group.layer) {
      auto last = static_cast<int64_t>(getShape(layer->sums).size()) - 1;
      auto [row, channel] = divide(item, kernel.getSize(layer->sums, last));
      leading = sumProducts(kernel, *layer, row, channel);
    } else if (tensor::ConcatOp join = group.join) {
      auto [turn, rest] =
          divide(offset, kernel.pass(kernel.getHostElementCount(
                             join, static_cast<int64_t>(join.getDim()))));
      leading = readParts(kernel, group, join.getInputs(), turn, rest, width);
    }
    Evaluator(kernel, group, width)
        .store(locate(group.result, offset, width), leading);
  });
}
