//===- GPUCode.cpp - A GPU's kernel in the form for IREE ------------------===//

#include "GPUCode.h"
#include "tflower/Builders/Scalar.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// Returns the index of the vector that starts at `offset`.
static Value retype(ImplicitLocOpBuilder &b, Value memory, VectorType vector,
                    Value offset) {
  auto type = cast<MemRefType>(memory.getType());
  int64_t lanes = vector.getNumElements();
  if (type.getElementType() != vector)
    memory.setType(type.cloneWith(type.hasStaticShape()
                                      ? type.getDimSize(0) / lanes
                                      : ShapedType::kDynamic,
                                  vector));
  auto product = offset.getDefiningOp<arith::MulIOp>();
  if (product && isConstantIntValue(product.getRhs(), lanes))
    return product.getLhs();
  return Scalar(b, offset).apply<arith::DivUIOp>(lanes);
}

void tflower::viewAsVectors(func::FuncOp kernel) {
  kernel.walk([](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (auto load = dyn_cast<vector::LoadOp>(op)) {
      Value index =
          retype(b, load.getBase(), load.getType(), op->getOperand(1));
      load->replaceAllUsesWith(
          memref::LoadOp::create(b, load.getBase(), index));
      load.erase();
    } else if (auto store = dyn_cast<vector::StoreOp>(op)) {
      Value index =
          retype(b, store.getBase(), store.getVectorType(), op->getOperand(2));
      memref::StoreOp::create(b, store.getValueToStore(), store.getBase(),
                              index);
      store.erase();
    }
  });
}

static bool holdsIndices(Value value) {
  return getElementTypeOrSelf(value).isIndex();
}

static void narrowType(Value value) {
  Type narrow = IntegerType::get(value.getContext(), 32);
  auto vector = dyn_cast<VectorType>(value.getType());
  if (holdsIndices(value))
    value.setType(vector ? vector.clone(narrow) : narrow);
}

static TypedAttr narrowConstant(TypedAttr value, Type type) {
  auto cut = [](const APInt &bits) { return bits.trunc(32); };
  if (auto lanes = dyn_cast<DenseIntElementsAttr>(value))
    return lanes.mapValues(getElementTypeOrSelf(type), cut);
  return IntegerAttr::get(type, cut(cast<IntegerAttr>(value).getValue()));
}

void tflower::narrowIndices(func::FuncOp kernel) {
  SmallVector<Operation *> casts;
  SmallVector<OpOperand *> needIndex;
  SmallVector<Value> values, givenAsIndex;
  kernel.walk([&](Operation *op) {
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      casts.push_back(op);
    if (op->isRegistered() && !isa<memref::LoadOp, memref::StoreOp>(op))
      return llvm::append_range(values, op->getResults());
    for (OpOperand &use : op->getOpOperands())
      if (holdsIndices(use.get()))
        needIndex.push_back(&use);
    llvm::copy_if(op->getResults(), std::back_inserter(givenAsIndex),
                  holdsIndices);
  });

  for (Value value : llvm::make_filter_range(values, holdsIndices)) {
    narrowType(value);
    if (auto constant = value.getDefiningOp<arith::ConstantOp>())
      constant.setValueAttr(
          narrowConstant(constant.getValue(), value.getType()));
  }
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getContext());
  for (Value index : givenAsIndex) {
    b.setInsertionPointAfterValue(index);
    Value narrow = Scalar(b, index).to(b.getI32Type());
    index.replaceAllUsesExcept(narrow, narrow.getDefiningOp());
  }
  for (Operation *op : casts) {
    b.setInsertionPoint(op);
    Scalar source(b, op->getOperand(0));
    Type type = getElementTypeOrSelf(op->getResult(0));
    op->getResult(0).replaceAllUsesWith(isa<arith::IndexCastOp>(op)
                                            ? source.to(type)
                                            : source.unsignedTo(type));
    op->erase();
  }
  for (OpOperand *use : needIndex) {
    b.setInsertionPoint(use->getOwner());
    use->set(arith::IndexCastOp::create(b, b.getIndexType(), use->get()));
  }
}
