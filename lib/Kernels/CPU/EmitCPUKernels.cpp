//===- EmitCPUKernels.cpp - Gives each layer its vector code --------------===//

#include "Generators.h"
#include "IREE/Limits.h"
#include "Instructions.h"
#include "Kernels/Emission/Replacement.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <deque>

namespace mlir::tflower {
#define GEN_PASS_DEF_EMITCPUKERNELSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

namespace {
struct Generator {
  StringRef name;
  DispatchOp (*generate)(Kernel &, const Group &);
};
} // namespace

static Generator chooseGenerator(const Group &group, const VectorUnit &unit) {
  if (group.reduction)
    return {"reduce", generateReductionKernel};
  if (!group.rowReductions.empty())
    return {"normalize", generateReductionKernel};
  if (getBlockSide(group.yielded.getDefiningOp(), unit))
    return {"transpose", generateTransposeKernel};
  if (!group.layer)
    return {"map", generateMapKernel};
  const Layer &layer = *group.layer;
  if (layer.kind == Layer::Kind::Batched)
    return {"batch_matmul", generateBatchedKernel};
  if (layer.kind != Layer::Kind::Dense)
    return {layer.weights ? "depthwise" : "pool", generateChannelwiseKernel};
  if (layer.encoding == layer::Encoding::Winograd)
    return {"winograd", generateWinogradKernel};
  return {layer.window.empty() ? "matmul" : "convolution", generateDenseKernel};
}

static void emitGroup(const Group &group, const Device &device) {
  Generator generator = chooseGenerator(group, device.unit);
  Kernel kernel(generator.name, group.result, device);
  DispatchOp dispatch = generator.generate(kernel, group);
  selectInstructions(dispatch, device.unit);
  replaceGroups(&group, dispatch);
}

static void emitAttention(layer::AttentionOp op, const Device &device) {
  Kernel kernel("attention", op, device);
  DispatchOp dispatch = generateAttentionKernel(kernel, op);
  selectInstructions(dispatch, device.unit);
  dispatch.setLayersAttr(kernel.getArrayAttr(
      kernel.getStrArrayAttr({"attention", getLayerName(op)})));
  op.replaceAllUsesWith(dispatch.getResult(0));
}

/// The layers get a kernel each if one could not take all their arguments.
static void emitChain(layer::ChainOp op, const Device &device, Value threads) {
  SmallVector<Operation *> members;
  for (Operation &member : op.getBody().front().without_terminator())
    if (!layer::isReshape(&member))
      members.push_back(&member);
  dissolve(op);
  std::deque<Group> storage;
  SmallVector<const Group *> groups;
  Chain chain;
  for (Operation *member : members) {
    groups.push_back(&storage.emplace_back(member));
    (isa<layer::WindowOp>(member) ? chain.middle
     : chain.middle               ? chain.after
                                  : chain.before) = groups.back();
  }

  Device narrowing = device;
  narrowing.narrowsIndices = true;
  Kernel kernel("chain", groups.back()->result, narrowing);
  kernel.maySpill = false;
  DispatchOp dispatch = generateChainKernel(kernel, chain, threads);
  if (countWords(dispatch.getBody().getArgumentTypes()) <=
      device.argumentWords) {
    selectInstructions(dispatch, device.unit);
    return replaceGroups(groups, dispatch);
  }
  for (const Group *group : llvm::reverse(groups))
    emitGroup(*group, device);
}

/// Fails unless the op's weights are packed in a way that the unit can use.
static LogicalResult checkPacking(layer::ContractionOp op,
                                  const VectorUnit &unit) {
  if (op.getEncoding() == layer::Encoding::Batched)
    return success();
  layer::TileAttr tile = op.getTileAttr();
  if (!tile)
    return op.emitOpError("needs tflower-pack-weights before it gets a kernel");
  int64_t products = tile.getStepDepth() / tile.getDepthLanes();
  auto offers = [&](const ProductInstruction *instruction) {
    return instruction && instruction->products == products;
  };
  if (products > 1 && !offers(unit.pairProduct) && !offers(unit.byteProduct))
    return op.emitOpError("is packed for an instruction that the unit lacks");
  return success();
}

namespace {
struct EmitCPUKernelsPass
    : tflower::impl::EmitCPUKernelsPassBase<EmitCPUKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    std::optional<VectorUnit> unit = VectorUnit::find(function);
    if (!unit) {
      function.emitError("run tflower-set-vector-unit before emitting kernels");
      return signalPassFailure();
    }
    auto check = [&](layer::ContractionOp op) -> WalkResult {
      return checkPacking(op, *unit);
    };
    if (function.walk(check).wasInterrupted())
      return signalPassFailure();
    if (function.isExternal())
      return;

    Device device{*unit, cpuArgumentWords};
    device.checksBounds = checksBounds;
    auto top = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                                  &function.front());
    Value threads = layer::ConcurrencyOp::create(top, top.getIndexType());
    auto emit = [&](Operation *op) {
      if (auto chain = dyn_cast<layer::ChainOp>(op))
        emitChain(chain, device, threads);
      else if (auto attention = dyn_cast<layer::AttentionOp>(op))
        emitAttention(attention, device);
      else
        emitGroup(Group(op), device);
      return success();
    };
    if (failed(emitLayers(function, emit)))
      signalPassFailure();
  }
};
} // namespace
