//===- GenerateKernels.cpp - The pass that makes CPU kernels --------------===//

#include "Generators.h"
#include "tflower/Dialect/IREEDialects.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

static Value generate(const Group &group, const VectorUnit &unit,
                      KernelLibrary &library) {
  if (group.reduction)
    return generateReductionKernel(group, unit, library);
  if (!group.layer)
    return generateMapKernel(group, unit, library);
  if (group.layer->kind == Layer::Kind::Dense)
    return generateDenseKernel(group, unit, library);
  if (group.layer->kind == Layer::Kind::Batched)
    return generateBatchedKernel(group, unit, library);
  return generateChannelwiseKernel(group, unit, library);
}

static void generateKernels(func::FuncOp function, const VectorUnit &unit,
                            KernelLibrary &library) {
  SmallVector<Group, 0> groups;
  for (Block &block : function)
    llvm::append_range(groups, findGroups(block));

  // Generators look through the original ops, so all are replaced at the end.
  SmallVector<std::pair<Value, Value>> replacements;
  for (const Group &group : llvm::reverse(groups))
    if (!llvm::is_contained(cast<ShapedType>(group.result.getType()).getShape(),
                            0))
      replacements.emplace_back(group.result, generate(group, unit, library));
  for (auto [original, dispatched] : replacements)
    original.replaceAllUsesWith(dispatched);
  eraseDeadOps(function);
}

namespace {
struct GenerateKernelsPass
    : tflower::impl::GenerateKernelsPassBase<GenerateKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!llvm::isPowerOf2_32(vectorBits) || vectorBits < 64 || registers < 8) {
      module.emitError("kernels need vector-bits to be a power of two from 64, "
                       "and at least 8 registers");
      return signalPassFailure();
    }
    VectorUnit unit{vectorBits, registers, hasFma, multipliesPairs};
    KernelLibrary library(module);
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>()))
      generateKernels(function, unit, library);
  }
};
} // namespace
