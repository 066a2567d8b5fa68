//===- EmitGPUKernels.cpp - Gives each layer its threads ------------------===//

#include "Generators.h"
#include "Kernels/Emission/Replacement.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_EMITGPUKERNELSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

using GPUGenerator = DispatchOp (*)(GPUKernel &, const Group &);

static std::pair<StringRef, GPUGenerator> chooseGenerator(const Group &group) {
  if (group.reduction || !group.rowReductions.empty())
    return {group.reduction ? "reduce" : "normalize", generateFoldKernel};
  if (isa<layer::WindowOp>(group.op))
    return {group.layer->weights ? "depthwise" : "pool", generateWindowKernel};
  if (group.layer && suitsTiles(*group.layer))
    return {group.layer->window.empty() ? "matmul" : "convolution",
            generateProductKernel};
  return {"threads", generateThreadKernel};
}

static LogicalResult emitForGPU(Operation *op) {
  auto refuse = [&] {
    return op->emitOpError("is shaped for a CPU's vector unit");
  };
  if (isa<layer::AttentionOp, layer::ChainOp, layer::SortOp>(op))
    return refuse();
  Group group(op);
  if (group.layer && (group.layer->tile || group.layer->takesBytes))
    return refuse();
  auto [name, generate] = chooseGenerator(group);
  GPUKernel kernel(name, group.result);
  replaceGroups(&group, generate(kernel, group));
  return success();
}

namespace {
struct EmitGPUKernelsPass
    : tflower::impl::EmitGPUKernelsPassBase<EmitGPUKernelsPass> {
  void runOnOperation() override {
    if (failed(emitLayers(getOperation(), emitForGPU)))
      return signalPassFailure();
    for (auto dispatch : getOperation().getOps<DispatchOp>()) {
      dispatch.setThreads(workgroupThreads);
      splitUnalignedQuads(dispatch);
    }
  }
};
} // namespace
