//===- Generators.h - The kernels of a GPU ----------------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_GPU_GENERATORS_H
#define TFLOWER_LIB_KERNELS_GPU_GENERATORS_H

#include "GPUKernel.h"

namespace mlir::tflower {

/// Whether a dense or batched layer is worth the tiles of the next.
bool suitsTiles(const Layer &layer);
DispatchOp generateProductKernel(GPUKernel &kernel, const Group &group);
/// For a depthwise layer or a pool.
DispatchOp generateWindowKernel(GPUKernel &kernel, const Group &group);
/// For a reduction, a softmax or a norm.
DispatchOp generateFoldKernel(GPUKernel &kernel, const Group &group);
/// Whether the layers of a chain are a product, a softmax and a product that
/// the next can join.
bool suitsAttention(ArrayRef<const Group *> groups);
DispatchOp generateAttentionKernel(GPUKernel &kernel,
                                   ArrayRef<const Group *> groups);
/// For any other group.
DispatchOp generateThreadKernel(GPUKernel &kernel, const Group &group);

/// Makes a call fail in which a tensor has too many elements for an index of 32
/// bits.
void limitElementCounts(func::FuncOp function);
/// Takes apart the loads and stores of quads that may not be aligned.
void splitUnalignedQuads(DispatchOp op);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_GPU_GENERATORS_H
