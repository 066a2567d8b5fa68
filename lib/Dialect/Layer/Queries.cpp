//===- Queries.cpp - Questions about layers and what they can hold --------===//

#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::tflower::layer;

bool layer::isKernelType(Type type) {
  type = getElementTypeOrSelf(type);
  return type.isF32() || type.isIndex() ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1, 8, 16, 32, 64}, type.getIntOrFloatBitWidth()));
}

bool layer::isMap(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map || isa<linalg::FillOp>(op) || op->getNumResults() != 1 ||
      !map.hasPureTensorSemantics() || map.getNumReductionLoops() > 0 ||
      getElementTypeOrSelf(op->getResult(0)).isIndex() ||
      !map.getIndexingMapsArray().back().isPermutation() ||
      map.payloadUsesValueFromOperand(map.getDpsInitOperand(0)))
    return false;
  for (AffineMap indices : map.getIndexingMapsArray())
    if (!llvm::all_of(indices.getResults(),
                      llvm::IsaPred<AffineDimExpr, AffineConstantExpr>))
      return false;
  auto check = [](Operation *nested) {
    bool isKnown = (nested->hasTrait<OpTrait::Vectorizable>() &&
                    nested->getNumResults() == 1) ||
                   isa<arith::ConstantOp, linalg::IndexOp, linalg::YieldOp,
                       scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp,
                       scf::YieldOp, tensor::ExtractOp>(nested);
    return WalkResult(success(
        isKnown && llvm::all_of(nested->getOperandTypes(), isKernelType) &&
        llvm::all_of(nested->getResultTypes(), isKernelType)));
  };
  return !map.getBlock()->walk(check).wasInterrupted();
}

bool layer::hasControlFlow(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  return map &&
         llvm::any_of(*map.getBlock(), std::mem_fn(&Operation::getNumRegions));
}

bool layer::isReshape(Operation *op) {
  return isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp>(op) &&
         isa<RankedTensorType>(op->getOperand(0).getType());
}

bool layer::isView(Operation *op) {
  return isReshape(op) || isa<tensor::ExtractSliceOp>(op);
}

Value layer::skipReshapes(Value tensor) {
  while (isReshape(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

bool layer::isLayer(Operation *op) {
  return isa_and_present<ChainOp, ContractionOp, MapOp, WindowOp>(op);
}

Value layer::getYielded(Operation *op) {
  return cast<YieldOp>(op->getRegion(0).front().back()).getValue();
}

OperandRange DispatchOp::getSizes(OpResult result) {
  auto countSizes = [](Value tensor) {
    return cast<ShapedType>(tensor.getType()).getNumDynamicDims();
  };
  OperandRange rest = getResultSizes();
  for (Value earlier : getResults().take_front(result.getResultNumber()))
    rest = rest.drop_front(countSizes(earlier));
  return rest.take_front(countSizes(result));
}
