//===- GenerateKernels.cpp - The pass that makes kernels ------------------===//

#include "Arena.h"
#include "Generators.h"
#include "tflower/Dialect/IREEDialects.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"
#include "tflower/Transforms/Interruption.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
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

static Dispatch generate(const Group &group, const VectorUnit &unit) {
  if (group.reduction || !group.rowReductions.empty())
    return generateReductionKernel(group, unit);
  if (getBlockSide(group.result.getDefiningOp(), unit))
    return generateTransposeKernel(group, unit);
  if (!group.layer)
    return generateMapKernel(group, unit);
  if (group.layer->kind == Layer::Kind::Batched)
    return generateBatchedKernel(group, unit);
  if (group.layer->kind != Layer::Kind::Dense)
    return generateChannelwiseKernel(group, unit);
  return suitsWinograd(*group.layer, unit) ? generateWinogradKernel(group, unit)
                                           : generateDenseKernel(group, unit);
}

/// Returns each chain's dispatch by its result, and leaves only its last group
/// in `groups`. `top` inserts at the start of the function.
static DenseMap<Value, Dispatch> generateChains(SmallVectorImpl<Group> &groups,
                                                const VectorUnit &unit,
                                                ImplicitLocOpBuilder &top) {
  std::vector<Chain> chains = findChains(groups, unit);
  Value threads = chains.empty() ? Value() : queryThreads(top);
  DenseMap<Value, Dispatch> dispatches;
  DenseSet<Value> inner;
  for (const Chain &chain : chains) {
    if (isInterrupted(top.getContext()))
      break;
    Dispatch dispatch = generateChainKernel(chain, unit, threads);
    if (countFreeWords(*dispatch.function, unit) < 0) {
      dispatch.op->erase();
      continue;
    }
    inner.insert_range(chain.inner);
    dispatches[chain.getLast().result] = std::move(dispatch);
  }
  llvm::erase_if(
      groups, [&](const Group &group) { return inner.contains(group.result); });
  return dispatches;
}

/// Returns the dispatches in the order of their ops.
static FailureOr<std::vector<Dispatch>>
generateKernels(func::FuncOp function, const VectorUnit &unit) {
  normalizeForFusion(function);
  SmallVector<Group, 0> groups = findGroups(function, unit);

  // Generators look through the original ops, so all are replaced at the end.
  llvm::erase_if(groups, [&](const Group &group) {
    return llvm::is_contained(getShape(group.result), 0) ||
           (unit.isGpu && isLeftToIREE(group));
  });
  auto top =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Value hiddenZero;
  if (unit.isGpu && !groups.empty())
    hiddenZero = createBarrier(top, Scalar::getIndex(top, 0));

  DenseMap<Value, Dispatch> chained;
  if (!unit.isGpu)
    chained = generateChains(groups, unit, top);

  std::vector<Dispatch> dispatches;
  SmallVector<Value> results;
  for (const Group &group : llvm::reverse(groups)) {
    if (isInterrupted(function.getContext()))
      return failure();
    Dispatch dispatch =
        chained.contains(group.result) ? std::move(chained[group.result])
        : unit.isGpu ? generateThreadKernel(group, unit, hiddenZero)
                     : generate(group, unit);
    results.push_back(dispatch.op->getResult(0));
    llvm::move(std::exchange(dispatch.helpers, {}),
               std::back_inserter(dispatches));
    dispatches.push_back(std::move(dispatch));
  }
  for (auto [group, result] : llvm::zip_equal(llvm::reverse(groups), results))
    Value(group.result).replaceAllUsesWith(result);
  eraseDeadOps(function);

  for (Dispatch &dispatch : llvm::reverse(dispatches))
    if (dispatch.op->use_empty())
      std::exchange(dispatch.op, nullptr)->erase();
  llvm::erase_if(dispatches,
                 [](const Dispatch &dispatch) { return !dispatch.op; });
  return dispatches;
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
    auto byteProduct = llvm::StringSwitch<std::optional<ByteProduct>>(dot)
                           .Case("none", ByteProduct::None)
                           .Case("sdot", ByteProduct::Sdot)
                           .Case("usdot", ByteProduct::Usdot)
                           .Case("vpdpbusd", ByteProduct::Vpdpbusd)
                           .Default(std::nullopt);
    if (!byteProduct) {
      module.emitError("dot has to be none, sdot, usdot or vpdpbusd");
      return signalPassFailure();
    }
    VectorUnit unit{vectorBits,   registers,    hasFma, multipliesPairs,
                    *byteProduct, checksBounds, isGpu};
    SymbolTable symbols(module);
    std::vector<Dispatch> all;
    Arena arena(symbols);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (function.isExternal())
        continue;
      auto dispatches = generateKernels(function, unit);
      if (failed(dispatches))
        return signalPassFailure();
      if (!isGpu)
        arena.adopt(function, *dispatches);
      llvm::move(*dispatches, std::back_inserter(all));
    }
    if (failed(createExecutables(all, symbols, unit)))
      signalPassFailure();
  }
};
} // namespace
