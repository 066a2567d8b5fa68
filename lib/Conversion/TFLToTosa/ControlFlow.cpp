//===- ControlFlow.cpp - Lowers branches, loops and variables -------------===//

#include "Lowerings.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Value readCondition(Value tensor, ImplicitLocOpBuilder &b) {
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  return extract(b, tensor, Scalars(rank, Scalar::getIndex(b, 0)));
}

/// Forgets the static sizes that `types` lack.
static SmallVector<Value> castAll(ValueRange tensors, TypeRange types,
                                  ImplicitLocOpBuilder &b) {
  SmallVector<Value> results;
  for (auto [tensor, type] : llvm::zip_equal(tensors, types))
    results.push_back(castTo(b, tensor, type));
  return results;
}

namespace {
/// The regions move to the new op, and the driver then lowers what is in them.
template <typename Op>
struct RegionPattern : OpConversionPattern<Op> {
  using OpConversionPattern<Op>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    SmallVector<Type> types;
    if (failed(
            this->getTypeConverter()->convertTypes(op.getResultTypes(), types)))
      return failure();
    Operation *lowered = nullptr;
    if constexpr (std::is_same_v<Op, IfOp>)
      lowered =
          scf::IfOp::create(b, types, readCondition(adaptor.getCond(), b),
                            /*addThenBlock=*/false, /*addElseBlock=*/false);
    else
      lowered = scf::WhileOp::create(b, types,
                                     castAll(adaptor.getInputs(), types, b));

    for (auto [from, to] :
         llvm::zip_equal(op->getRegions(), lowered->getRegions())) {
      rewriter.inlineRegionBefore(from, to, to.end());
      if (!this->getTypeConverter()->isLegal(&to) &&
          failed(rewriter.convertRegionTypes(&to, *this->getTypeConverter())))
        return failure();
    }
    rewriter.replaceOp(op, lowered);
    return success();
  }
};

struct YieldPattern : OpConversionPattern<YieldOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(YieldOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Operation *parent = op->getParentOp();
    if (isa<scf::WhileOp>(parent) &&
        op->getParentRegion() == &parent->getRegion(0))
      scf::ConditionOp::create(b, readCondition(adaptor.getValues()[0], b),
                               op->getBlock()->getArguments());
    else if (isa<scf::WhileOp, scf::IfOp>(parent))
      scf::YieldOp::create(
          b, castAll(adaptor.getValues(), parent->getResultTypes(), b));
    else
      return rewriter.notifyMatchFailure(op, "it ends no branch or loop");
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

void tflower::addControlFlowPatterns(RewritePatternSet &patterns,
                                     const TypeConverter &converter) {
  patterns.add<RegionPattern<IfOp>, RegionPattern<WhileOp>, YieldPattern>(
      converter, patterns.getContext());
}

template <typename Op>
static RankedTensorType getVariableType(Op op) {
  return cast<RankedTensorType>(
      SymbolTable::lookupNearestSymbolFrom<ml_program::GlobalOp>(
          op, op.getVariableAttr())
          .getType());
}

static Tensor lowerRead(ReadVariableOp op, Emitter &e) {
  Value bytes = ml_program::GlobalLoadOp::create(e, getVariableType(op),
                                                 op.getVariableAttr());
  return flipIfUnsigned(e.withOwnShape(bytes), op.getType(), e);
}

static Tensors lowerAssign(AssignVariableOp op, Emitter &e) {
  Tensor bytes = flipIfUnsigned(e[op.getValue()], op.getValue().getType(), e);
  ml_program::GlobalStoreOp::create(
      e, op.getVariableAttr(), e.withType(bytes.value, getVariableType(op)));
  return {};
}

void tflower::addVariableLowerings(Lowerings &lowerings) {
  lowerings.add<ReadVariableOp>(lowerRead);
  lowerings.add<AssignVariableOp>(lowerAssign);
}
