//===- GPUKernel.h - A kernel of many threads -------------------*- C++ -*-===//
//
// What all of a GPU's kernels are built with. They use only what any Vulkan
// device has, so the same code serves CUDA.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_GPU_GPUKERNEL_H
#define TFLOWER_LIB_KERNELS_GPU_GPUKERNEL_H

#include "Kernels/Emission/Kernel.h"

namespace mlir::tflower {

/// These two are the least that a Vulkan device allows.
constexpr int64_t workgroupThreads = 128;
constexpr int64_t workgroupBytes = 16 << 10;
/// How many neighbouring elements one load or store can move.
constexpr int64_t quad = 4;

class GPUKernel : public Kernel {
public:
  GPUKernel(StringRef name, Value result);

  Scalar getThread();
  /// Waits for the workgroup's threads, all of which have to come here.
  void synchronize();
  /// Memory that the threads of a workgroup share.
  Buffer allocateInWorkgroup(int64_t count, Type elementType);
  /// Reads no memory unless `isInside`, and then gives `filler`, or else 0.
  Scalar loadIf(Scalar isInside, const Buffer &buffer, Scalar offset,
                int64_t width, Scalar filler = {});
  Scalar getLane(Scalar vector, int64_t lane);
  Scalar joinLanes(ArrayRef<Scalar> lanes);
  Scalar foldQuad(Scalar lanes, function_ref<Scalar(Scalar, Scalar)> fold);
  /// A loop with a turn for each `count` of `values`, which stay in registers.
  void forEachRun(ArrayRef<Scalar> values, int64_t count,
                  function_ref<void(Scalar, ArrayRef<Scalar>)> body);

  /// Ends the kernel, with a workgroup for each of `hostCount` items.
  DispatchOp dispatchWorkgroups(Scalar hostCount,
                                function_ref<void(Scalar)> computeItem);
  /// The same with a thread for each.
  DispatchOp dispatchThreads(Scalar hostCount,
                             function_ref<void(Scalar)> computeItem);
};

/// The quotient and the remainder of indices that are not negative.
std::pair<Scalar, Scalar> divide(const Scalar &a, const Operand &b);

/// How many elements of a row of `length` a thread of `group` takes at a time.
int64_t getQuadWidth(const Group &group, int64_t length);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GPU_GPUKERNEL_H
