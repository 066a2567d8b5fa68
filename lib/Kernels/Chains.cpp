//===- Chains.cpp - Layers that share a kernel, band by band --------------===//

#include "Chains.h"
#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

/// Whether bands of it are many, and need few rows of their neighbours.
static bool suitsBands(const Layer &layer) {
  constexpr int64_t minHeight = 8, maxReach = 5;
  if (layer.window.empty() || layer.kind == Layer::Kind::Dense)
    return false;
  int64_t height = getShape(layer.result)[1];
  return (ShapedType::isDynamic(height) || height >= minHeight) &&
         layer.window[0].getReach() <= maxReach &&
         layer.window[0].stride <= maxReach;
}

/// Each band walks all the weights. With more of them, a layer also spends too
/// long on each pixel for the cache to matter.
static bool canNeighbour(const Group &group, const VectorUnit &unit) {
  constexpr int64_t maxWeights = 48 << 10;
  return group.layer && group.layer->kind == Layer::Kind::Dense &&
         !suitsWinograd(*group.layer, unit) &&
         llvm::product_of(getShape(group.layer->weights)) <= maxWeights;
}

/// The tensors from `source` up to the op of `layer`, or none if anything else
/// reads one of them.
static SmallVector<Value> findPrivatePath(Value source, const Layer &layer) {
  Operation *target = skipReshapes(layer.result).getDefiningOp();
  SmallVector<Value> path;
  for (Value tensor = target->getOperand(0);;
       tensor = tensor.getDefiningOp()->getOperand(0)) {
    if (!tensor.hasOneUse() || tensor.getParentBlock() != target->getBlock())
      return {};
    path.push_back(tensor);
    if (tensor == source)
      return path;
  }
}

std::vector<Chain> tflower::findChains(ArrayRef<Group> groups,
                                       const VectorUnit &unit) {
  DenseMap<Value, const Group *> writers, readers;
  for (const Group &group : groups) {
    if (!canNeighbour(group, unit))
      continue;
    writers[group.result] = &group;
    if (group.layer->window.empty())
      readers[group.layer->getStoredInput()] = &group;
  }

  DenseSet<const Group *> taken;
  std::vector<Chain> chains;
  for (const Group &group : groups) {
    if (!group.layer || !suitsBands(*group.layer))
      continue;
    const Layer &layer = *group.layer;
    Chain chain;
    chain.middle = &group;
    auto link = [&](const Group &from, const Group &to) {
      SmallVector<Value> path = findPrivatePath(from.result, *to.layer);
      llvm::append_range(chain.inner, path);
      return !path.empty();
    };
    const Group *after = readers.lookup(group.result);
    if (after && !taken.contains(after) &&
        after->layer->depth == layer.channels && link(group, *after))
      chain.after = after;
    // A pointwise layer that does not widen saves more after its own window.
    const Group *before = writers.lookup(layer.getStoredInput());
    if (before && before->layer->channels == layer.channels &&
        (!before->layer->window.empty() ||
         before->layer->depth < layer.channels) &&
        link(*before, group))
      taken.insert(chain.before = before);
    // Integers save too little in half a chain to pay for compiling it.
    if (chain.before ||
        (chain.after && getElementTypeOrSelf(layer.result).isF32()))
      chains.push_back(std::move(chain));
  }
  return chains;
}
