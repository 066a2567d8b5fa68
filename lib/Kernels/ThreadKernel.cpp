//===- ThreadKernel.cpp - Kernels for a GPU -------------------------------===//
//
// Each thread computes one element of a group's result, and neighbouring
// threads neighbouring elements. With dynamic sizes that is what IREE would do
// too, but it fails on many of these groups, and miscompiles some.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "tflower/Dialect/IREEDialects.h"

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t workgroupThreads = 64;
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
      Scalar first = channel * layer.weightStrides[0];
      return sumProducts(kernel, layer, running, kernel.getIndex(layer.depth),
                         (pixel * layer.groups + group) * layer.depth,
                         first + tap * (layer.depth * layer.weightStrides[1]),
                         layer.weightStrides[1]);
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
  Type type = getElementTypeOrSelf(layer.result);
  Scalar initial = layer.kind == Layer::Kind::MaxPool
                       ? Scalar::getLowest(kernel, type)
                       : Scalar::get(kernel, type, 0);
  Scalar length = kernel.getSize(
      layer.result, static_cast<int64_t>(getShape(layer.result).size()) - 1);
  Scalar row = index / length;
  Scalar channel = index - row * length;
  if (!layer.window.empty())
    return computeWindow(kernel, layer, initial, row, channel);
  if (layer.kind == Layer::Kind::Dense)
    return sumProducts(kernel, layer, initial, kernel.getIndex(layer.depth),
                       row * layer.depth, channel * layer.weightStrides[0],
                       layer.weightStrides[1]);
  Scalar depth = kernel.getSize(layer.input, 2);
  Scalar matrix = row / kernel.getSize(layer.result, 1);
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
  linalg::ReduceOp op = group.reduction;
  Value input = op.getInputs()[0];
  int64_t axis = op.getDimensions()[0];
  Scalar count = kernel.getSize(input, axis);
  Scalar stride = kernel.pass(kernel.getHostElementCount(input, axis + 1));
  Scalar first = index + index / stride * (count - 1) * stride;
  Scalar initial =
      kernel.pass(op.getInits()[0].getDefiningOp<linalg::FillOp>().value());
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

bool tflower::isLeftToIREE(const Group &group) {
  return group.layer && group.layer->window.empty() &&
         getElementTypeOrSelf(group.layer->result).isF32() &&
         llvm::all_of(group.inlined, [](Operation *op) {
           auto map = dyn_cast<linalg::LinalgOp>(op);
           return !isa<tensor::ExtractSliceOp>(op) &&
                  (!map ||
                   (!map.hasIndexSemantics() &&
                    map.getBlock()->getOps<tensor::ExtractOp>().empty()));
         });
}

Dispatch tflower::generateThreadKernel(const Group &group,
                                       const VectorUnit &unit,
                                       Value hiddenZero) {
  Kernel kernel("threads", group.result, unit, hiddenZero);
  auto getOpaque = [&](StringRef dialect, const Twine &text) {
    return OpaqueAttr::get(kernel.getStringAttr(dialect), text.str(),
                           kernel.getNoneType());
  };
  Scalar thread(kernel,
                createOpaque(kernel, "gpu.thread_id", {}, kernel.getIndexType(),
                             {{"dimension", getOpaque("gpu", "dim<x>")}})
                    ->getResult(0));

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
  Dispatch dispatch =
      kernel.dispatch({max(workgroups + turns - 1, 0) / max(turns, 1)});
  Attribute translation =
      getOpaque("iree_codegen", "translation_info<pipeline = "
                                "#iree_codegen.no_pipeline workgroup_size = [" +
                                    Twine(workgroupThreads) + ", 1, 1]>");
  (*dispatch.function)->setAttr("translation_info", translation);
  for (Dispatch &helper : dispatch.helpers)
    (*helper.function)->setAttr("translation_info", translation);
  return dispatch;
}
