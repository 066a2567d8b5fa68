//===- Chains.h - Layers that share a kernel, band by band ------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_CHAINS_H
#define TFLOWER_LIB_KERNELS_CHAINS_H

#include "Fusion.h"

namespace mlir::tflower {

/// A depthwise convolution or a pool, with the dense layer before it, the
/// pointwise one after it, or both. Nothing else reads what lies between them.
struct Chain {
  const Group *before = nullptr;
  const Group *middle = nullptr;
  const Group *after = nullptr;
  /// The results that are never stored whole, and the views of them.
  SmallVector<Value> inner;

  const Group &getLast() const { return after ? *after : *middle; }
};

/// No group is in two chains.
std::vector<Chain> findChains(ArrayRef<Group> groups, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_CHAINS_H
