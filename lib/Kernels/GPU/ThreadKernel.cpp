//===- ThreadKernel.cpp - Kernels for a GPU -------------------------------===//
//
// Each thread computes one element of a group's result, and neighbouring
// threads neighbouring elements. With dynamic sizes that is what IREE would do
// too, but it fails on many of these groups, and miscompiles some.
//
//===----------------------------------------------------------------------===//

#include "ThreadKernel.h"
#include "Kernels/Emission/Evaluator.h"
#include "Kernels/Emission/Folds.h"

using namespace mlir;
using namespace mlir::tflower;

/// The least that a Vulkan device allows.
constexpr int64_t maxWorkgroups = 65535;

static Scalar sumProducts(Kernel &kernel, const Layer &layer, Scalar initial,
                          Scalar depth, Scalar firstInput, Scalar firstWeight,
                          const Operand &weightStride) {
  auto load = [&](Value tensor, Scalar offset) {
    return kernel.load(kernel.bind(tensor), offset).to(initial.getType());
  };
  return buildLoop(0, depth, 1, initial, [&](Scalar k, Scalars sum) -> Scalars {
    Scalar input = load(layer.input, firstInput + k);
    return {sum[0] +
            input * load(layer.weights, firstWeight + k * weightStride)};
  })[0];
}

static Scalar computeWindow(Kernel &kernel, const Layer &layer, Scalar initial,
                            Scalar row, Scalar channel) {
  WindowAxis down(kernel, layer, 0), across(kernel, layer, 1);
  Scalar line = row / across.outputSize;
  Scalar top = down.getStart(line % down.outputSize);
  Scalar left = across.getStart(row % across.outputSize);
  Scalar image = line / down.outputSize * down.inputSize;

  auto foldTap = [&](Scalar running, Scalar pixel, Scalar tap) {
    if (layer.kind == Layer::Kind::Dense) {
      Scalar group = channel / (layer.channels / layer.groups);
      Scalar first = channel * layer.getWeightStrides()[0];
      return sumProducts(kernel, layer, running, kernel.getIndex(layer.depth),
                         (pixel * layer.groups + group) * layer.depth,
                         first +
                             tap * (layer.depth * layer.getWeightStrides()[1]),
                         layer.getWeightStrides()[1]);
    }
    Scalar offset = pixel * layer.channels + channel;
    if (layer.kind == Layer::Kind::Depthwise)
      return sumProducts(kernel, layer, running, kernel.getIndex(1), offset,
                         tap * layer.channels + channel, 1);
    Scalar value =
        kernel.load(kernel.bind(layer.input), offset).to(running.getType());
    return layer.kind == Layer::Kind::MaxPool ? max(running, value)
                                              : running + value;
  };
  std::pair<Scalar, Scalar> rows = down.getTaps(top);
  std::pair<Scalar, Scalar> columns = across.getTaps(left);
  auto foldRow = [&](Scalar ky, const Scalars &above) {
    Scalar start = (image + top + ky * down.dilation) * across.inputSize + left;
    return buildLoop(columns.first, columns.second, 1, above,
                     [&](Scalar kx, Scalars running) -> Scalars {
                       Scalar pixel = start + kx * across.dilation;
                       return {
                           foldTap(running[0], pixel, ky * across.size + kx)};
                     });
  };
  return buildLoop(rows.first, rows.second, 1, initial, foldRow)[0];
}

static Scalar computeLayer(Kernel &kernel, const Layer &layer, Scalar index) {
  Type type = layer.getSumType();
  Scalar initial = layer.kind == Layer::Kind::MaxPool
                       ? Scalar::getLowest(kernel, type)
                       : Scalar::get(kernel, type, 0);
  Scalar length = kernel.getSize(
      layer.sums, static_cast<int64_t>(getShape(layer.sums).size()) - 1);
  Scalar row = index / length;
  Scalar channel = index - row * length;
  if (!layer.window.empty())
    return computeWindow(kernel, layer, initial, row, channel);
  if (layer.kind == Layer::Kind::Dense)
    return sumProducts(kernel, layer, initial, kernel.getIndex(layer.depth),
                       row * layer.depth, channel * layer.getWeightStrides()[0],
                       layer.getWeightStrides()[1]);
  Scalar depth = kernel.getSize(layer.input, 2);
  Scalar matrix = row / kernel.getSize(layer.sums, 1);
  return sumProducts(kernel, layer, initial, depth, row * depth,
                     matrix * depth * length + channel, length);
}

/// Gives the element of a join from the part that holds it, among `parts`.
static Scalar readParts(Kernel &kernel, const Group &group, ValueRange parts,
                        Scalar turn, Scalar offset) {
  tensor::ConcatOp join = group.join;
  Scalar size = kernel.pass(kernel.getHostElementCount(
      parts.front(), static_cast<int64_t>(join.getDim())));
  auto readFirst = [&]() -> Scalars {
    return {Evaluator(kernel, group, 1)
                .evaluate(parts.front(), {{turn * size + offset}, {}})};
  };
  if (parts.size() == 1)
    return readFirst()[0];
  return kernel.buildChoice(offset < size, readFirst, [&]() -> Scalars {
    return {readParts(kernel, group, parts.drop_front(), turn, offset - size)};
  })[0];
}

static Scalar computeReduction(Kernel &kernel, const Group &group,
                               Scalar index) {
  layer::ReduceOp op = group.reduction;
  Value input = op.getInput();
  int64_t axis = op.getAxis();
  Scalar count = kernel.getSize(input, axis);
  Scalar stride = kernel.pass(kernel.getHostElementCount(input, axis + 1));
  Scalar first = index + index / stride * (count - 1) * stride;
  Scalar initial = kernel.pass(op.getInitial());
  return buildLoop(
      0, count, 1, initial, [&](Scalar k, Scalars total) -> Scalars {
        return {combine(op, total[0],
                        Evaluator(kernel, group, 1)
                            .evaluate(input, {{first + k * stride}, {}}))};
      })[0];
}

static void computeElement(Kernel &kernel, const Group &group, Scalar index) {
  if (group.reduction)
    return kernel.store(kernel.bind(group.result), index,
                        computeReduction(kernel, group, index));
  Scalar leading;
  if (group.layer) {
    leading = computeLayer(kernel, *group.layer, index);
  } else if (tensor::ConcatOp join = group.join) {
    Scalar period = kernel.pass(
        kernel.getHostElementCount(join, static_cast<int64_t>(join.getDim())));
    Scalar turn = index / period;
    leading =
        readParts(kernel, group, join.getInputs(), turn, index - turn * period);
  }
  Evaluator(kernel, group, 1).store({{index}, {}}, leading);
}

DispatchOp tflower::generateThreadKernel(Kernel &kernel, const Group &group) {
  Scalar thread(kernel, layer::ThreadOp::create(kernel, kernel.getIndexType()));
  Scalar count = kernel.getHostElementCount(group.result);
  Scalar workgroups = divideRoundingUp(count, workgroupThreads);
  Scalar turns = divideRoundingUp(workgroups, maxWorkgroups);
  Scalar first = kernel.getWorkgroup(0) * kernel.pass(turns);
  buildLoop(0, kernel.pass(turns), 1, [&](Scalar turn) {
    Scalar index = (first + turn) * workgroupThreads + thread;
    // With 32-bit indices, one past the end may wrap around.
    Scalar isInside = index >= 0;
    kernel.buildIf(isInside & (index < kernel.pass(count)),
                   [&] { computeElement(kernel, group, index); });
  });
  return kernel.dispatch({max(workgroups + turns - 1, 0) / max(turns, 1)});
}
