//===- Lines.h - The part of a tensor that a chain holds --------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_CPU_LINES_H
#define TFLOWER_LIB_KERNELS_CPU_LINES_H

#include "Generators.h"

namespace mlir::tflower {

/// A workgroup's own lines of a tensor inside the chain.
class Lines {
public:
  Lines(Kernel &kernel, Value tensor, Scalar hostWorkgroups, Scalar hostCount,
        Scalar hostLength)
      : kernel(kernel), tensor(tensor) {
    Scalar share =
        (hostCount * hostLength + (cacheLineBytes - 1)) & -cacheLineBytes;
    memory = kernel.allocateShared(hostWorkgroups * share,
                                   getElementTypeOrSelf(tensor));
    start = kernel.getWorkgroup(0) * kernel.pass(share);
  }

  /// The same memory, for another tensor of the same element type.
  Lines lendTo(Value other) const {
    Lines lent = *this;
    lent.tensor = other;
    return lent;
  }

  /// Makes them stand for the tensor from element `offset` on.
  void placeAt(Scalar offset) {
    memory.origin = offset - start;
    kernel.place(tensor, memory);
  }

private:
  Kernel &kernel;
  Value tensor;
  Buffer memory;
  Scalar start;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_CPU_LINES_H
