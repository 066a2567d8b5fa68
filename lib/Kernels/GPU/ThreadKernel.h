//===- ThreadKernel.h - Kernels for a GPU -----------------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_GPU_THREADKERNEL_H
#define TFLOWER_LIB_KERNELS_GPU_THREADKERNEL_H

#include "Kernels/Emission/Kernel.h"

namespace mlir::tflower {

constexpr int64_t workgroupThreads = 64;

/// Fills a kernel for any group that has no reductions of rows.
DispatchOp generateThreadKernel(Kernel &kernel, const Group &group);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GPU_THREADKERNEL_H
