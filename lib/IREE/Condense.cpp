//===- Condense.cpp - Writes a kernel with as few ops as it can -----------===//
//
// Hundreds of IREE's passes visit each op of a kernel, to no effect. That takes
// longer than LLVM does to compile it.
//
//===----------------------------------------------------------------------===//

#include "Condense.h"
#include "Addresses.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::tflower;

void tflower::mergeRepeats(func::FuncOp function) {
  Block &entry = function.front();
  DenseMap<Attribute, Operation *> constants;
  SmallVector<arith::ConstantOp> ops;
  function.walk([&](arith::ConstantOp op) { ops.push_back(op); });
  for (arith::ConstantOp op : ops) {
    auto [first, isNew] = constants.try_emplace(op.getValue(), op);
    if (isNew)
      op->moveBefore(&entry, entry.begin());
    else
      op->replaceAllUsesWith(first->second);
  }
  eraseDeadOps(function);
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

static void dropIndices(func::FuncOp kernel) {
  Type i64 = Builder(kernel).getI64Type();
  auto retype = [&](Value value) {
    auto vector = dyn_cast<VectorType>(value.getType());
    if (getElementTypeOrSelf(value).isIndex())
      value.setType(vector ? vector.clone(i64) : i64);
  };
  SmallVector<Operation *> casts;
  kernel.walk([&](Block *block) {
    llvm::for_each(block->getArguments(), retype);
    for (Operation &op : *block) {
      llvm::for_each(op.getResults(), retype);
      if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
        casts.push_back(&op);
      auto constant = dyn_cast<arith::ConstantOp>(op);
      if (!constant || constant.getValue().getType() == constant.getType())
        continue;
      if (auto one = dyn_cast<IntegerAttr>(constant.getValue()))
        constant.setValueAttr(IntegerAttr::get(i64, one.getInt()));
      else
        constant.setValueAttr(
            cast<DenseIntElementsAttr>(constant.getValue())
                .mapValues(i64, [](const APInt &lane) { return lane; }));
    }
  });
  for (Operation *op : casts) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Scalar x(b, op->getOperand(0));
    Type type = getElementTypeOrSelf(op->getResult(0));
    op->getResult(0).replaceAllUsesWith(
        isa<arith::IndexCastUIOp>(op) ? x.unsignedTo(type) : x.to(type));
    op->erase();
  }
}

std::pair<Value, int64_t> tflower::splitOffset(Value offset) {
  if (std::optional<int64_t> known = getConstantIntValue(offset))
    return {Value(), *known};
  auto sum = offset.getDefiningOp<arith::AddIOp>();
  std::optional<int64_t> known =
      sum ? getConstantIntValue(sum.getRhs()) : std::nullopt;
  if (!known)
    return {offset, 0};
  auto [base, rest] = splitOffset(sum.getLhs());
  return {base, rest + *known};
}

void tflower::condense(func::FuncOp kernel, DenseMap<Value, Value> pointers) {
  dropIndices(kernel);
  mergeRepeats(kernel);

  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  DenseMap<std::tuple<Block *, Value, Value>, Value> bases;
  for (Operation *op : ops) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Type pointerType = getLLVMType(b, "ptr");
    auto memrefs = llvm::filter_to_vector(op->getOperands(), [](Value operand) {
      return isa<MemRefType>(operand.getType());
    });
    if (auto stack = dyn_cast<memref::AllocaOp>(op)) {
      Value count =
          Scalar::get(b, b.getI64Type(), stack.getType().getNumElements());
      pointers[stack] =
          createOpaque(
              b, "llvm.alloca", count, pointerType,
              {{"elem_type", TypeAttr::get(stack.getType().getElementType())},
               {"alignment",
                b.getI64IntegerAttr(static_cast<int64_t>(
                    stack.getAlignment().value_or(Words::bytes)))}})
              ->getResult(0);
    } else if (isa<arith::SelectOp>(op) && !memrefs.empty()) {
      Value chosen = arith::SelectOp::create(b, op->getOperand(0),
                                             pointers.lookup(memrefs[0]),
                                             pointers.lookup(memrefs[1]));
      pointers[op->getResult(0)] = chosen;
    } else if (!memrefs.empty()) {
      Type element = getElementTypeOrSelf(memrefs[0]);
      auto [offset, further] = splitOffset(op->getOperands().back());
      Value pointer = pointers.lookup(memrefs[0]);
      if (offset) {
        Value &base = bases[{op->getBlock(), pointer, offset}];
        pointer = base = base ? base : advance(b, pointer, element, offset);
      }
      accessAt(op, advance(b, pointer, element, b.getI64IntegerAttr(further)));
    }
  }
  eraseDeadOps(kernel);
}
