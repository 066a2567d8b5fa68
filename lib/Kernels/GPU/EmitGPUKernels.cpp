//===- EmitGPUKernels.cpp - Gives each layer its threads ------------------===//

#include "IREE/Limits.h"
#include "Kernels/Emission/Replacement.h"
#include "ThreadKernel.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_EMITGPUKERNELSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

/// Whether a group is a float matrix product with only plain maps after it.
static bool isPlainProduct(const Group &group) {
  return group.layer && group.layer->window.empty() &&
         group.layer->getSumType().isF32() &&
         llvm::all_of(group.getInlined(), [](Operation *op) {
           auto map = dyn_cast<linalg::LinalgOp>(op);
           return !isa<tensor::ExtractSliceOp>(op) &&
                  (!map ||
                   (!map.hasIndexSemantics() &&
                    map.getBlock()->getOps<tensor::ExtractOp>().empty()));
         });
}

/// Turns such a group back into Linalg.
static void leaveToIREE(layer::ContractionOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value sums = op.getSums();
  Value zeros = buildFill(b, getMixedValues(getShape(sums), op.getSizes(), b),
                          Scalar::get(b, b.getF32Type(), 0));
  SmallVector<Value> factors{op.getInput(), op.getWeights()};
  Operation *product = nullptr;
  if (op.getEncoding() == layer::Encoding::Batched)
    product = linalg::BatchMatmulOp::create(b, sums.getType(), factors, zeros);
  else if (op.getEncoding() == layer::Encoding::ChannelsLast)
    product = linalg::MatmulOp::create(b, sums.getType(), factors, zeros);
  else
    product = linalg::MatmulTransposeBOp::create(b, b.getLoc(), sums.getType(),
                                                 factors, zeros);
  product->setAttr(noKernelName,
                   b.getStringAttr("IREE generates a GPU's float products"));
  dissolve(op, product->getResult(0));
}

static LogicalResult emitThreads(Operation *op) {
  auto refuse = [&] {
    return op->emitOpError("is shaped for a CPU's vector unit");
  };
  if (isa<layer::AttentionOp, layer::ChainOp>(op))
    return refuse();
  Group group(op);
  if (!group.rowReductions.empty() ||
      (group.layer &&
       (group.layer->tile || group.layer->takesBytes || group.layer->scales)))
    return refuse();
  if (isPlainProduct(group)) {
    leaveToIREE(cast<layer::ContractionOp>(op));
    return success();
  }
  Device device{VectorUnit(), gpuArgumentWords};
  device.narrowsIndices = device.reordersFloats = true;
  Kernel kernel("threads", group.result, device);
  replaceGroups(&group, generateThreadKernel(kernel, group));
  return success();
}

namespace {
struct EmitGPUKernelsPass
    : tflower::impl::EmitGPUKernelsPassBase<EmitGPUKernelsPass> {
  void runOnOperation() override {
    if (failed(emitLayers(getOperation(), emitThreads)))
      return signalPassFailure();
    for (auto dispatch : getOperation().getOps<DispatchOp>())
      dispatch.setThreads(workgroupThreads);
  }
};
} // namespace
