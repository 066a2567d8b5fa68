//===- EmitGPUKernels.cpp - Gives each layer its threads ------------------===//

#include "Generators.h"
#include "Kernels/Emission/Replacement.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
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

static void emitAlone(const Group &group) {
  auto [name, generate] = chooseGenerator(group);
  GPUKernel kernel(name, group.result);
  replaceGroups(&group, generate(kernel, group));
}

static LogicalResult emitForGPU(Operation *op) {
  std::deque<Group> storage;
  SmallVector<const Group *> groups;
  if (auto chain = dyn_cast<layer::ChainOp>(op))
    groups = openChain(chain, storage);
  else if (layer::isLayer(op))
    groups.push_back(&storage.emplace_back(op));
  if (groups.empty() || llvm::any_of(storage, [](const Group &group) {
        return group.layer && (group.layer->tile || group.layer->takesBytes);
      }))
    return (groups.empty() ? op : groups[0]->op)
        ->emitOpError("is shaped for a CPU's vector unit");
  if (suitsAttention(groups)) {
    GPUKernel kernel("attention", groups.back()->result);
    replaceGroups(groups, generateAttentionKernel(kernel, groups));
    return success();
  }
  for (const Group *group : llvm::reverse(groups))
    emitAlone(*group);
  return success();
}

namespace {
struct EmitGPUKernelsPass
    : tflower::impl::EmitGPUKernelsPassBase<EmitGPUKernelsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    limitElementCounts(function);
    if (failed(emitLayers(function, emitForGPU)))
      return signalPassFailure();
    for (auto dispatch : function.getOps<DispatchOp>()) {
      dispatch.setThreads(workgroupThreads);
      splitUnalignedQuads(dispatch);
    }
  }
};
} // namespace
