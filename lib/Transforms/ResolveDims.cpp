//===- ResolveDims.cpp - Computes sizes without their tensors -------------===//

#include "tflower/Transforms/ResolveDims.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_RESOLVEDIMSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

namespace {
class DimResolver {
public:
  void resolve(Block &block);

private:
  /// Spells out the sizes of the op's results just after it, in terms of its
  /// operands. The sweep resolves those next.
  void addSizes(Operation *op);
  void replace(tensor::DimOp dim);

  DenseMap<Value, SmallVector<OpFoldResult>> sizes;
  DenseMap<Value, Value> replacements;
};
} // namespace

void DimResolver::addSizes(Operation *op) {
  if (llvm::none_of(op->getResultTypes(), [](Type type) {
        auto tensor = dyn_cast<RankedTensorType>(type);
        return tensor && !tensor.hasStaticShape();
      }))
    return;
  OpBuilder b(op->getContext());
  b.setInsertionPointAfter(op);
  Location loc = op->getLoc();
  ReifiedRankedShapedTypeDims shapes;
  auto cast = dyn_cast<tensor::CastOp>(op);
  if (auto styled = dyn_cast<DestinationStyleOpInterface>(op)) {
    for (OpResult result : op->getResults())
      shapes.push_back(tensor::getMixedSizes(
          b, loc, styled.getTiedOpOperand(result)->get()));
  } else if (cast && cast.getSource().getType().hasRank()) {
    shapes.push_back(tensor::getMixedSizes(b, loc, cast.getSource()));
  } else if (failed(reifyResultShapes(b, op, shapes))) {
    return;
  }
  for (auto [result, shape] : llvm::zip(op->getResults(), shapes))
    sizes[result] = std::move(shape);
}

void DimResolver::replace(tensor::DimOp dim) {
  auto found = sizes.find(dim.getSource());
  int64_t axis = dim.getConstantIndex().value_or(-1);
  if (found == sizes.end() || axis < 0 ||
      axis >= static_cast<int64_t>(found->second.size()))
    return;
  OpBuilder b(dim);
  Value size =
      getValueOrCreateConstantIndexOp(b, dim.getLoc(), found->second[axis]);
  size = replacements.lookup_or(size, size);
  // An op may give its sizes as those of its own result.
  if (size == dim.getResult())
    return;
  dim.replaceAllUsesWith(size);
  replacements[dim] = size;
}

void DimResolver::resolve(Block &block) {
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        resolve(nested);
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      replace(dim);
    else
      addSizes(&op);
  }
}

void tflower::resolveDims(func::FuncOp function) {
  DimResolver resolver;
  for (Block &block : function)
    resolver.resolve(block);
  eraseDeadOps(function);
}

namespace {
struct ResolveDimsPass : tflower::impl::ResolveDimsPassBase<ResolveDimsPass> {
  void runOnOperation() override { resolveDims(getOperation()); }
};
} // namespace
