//===- Generator.cpp - Lowers ops that make tensors from sizes ------------===//

#include "Lowerings.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Tensor lowerSizes(Operation *op, Emitter &e) {
  Value result = op->getResult(0);
  return e.getTensor(cast<RankedTensorType>(result.getType()),
                     e.getPlan<ValuesPlan>(result).values);
}

static Tensor lowerZerosLike(ZerosLikeOp op, Emitter &e) {
  return flipIfUnsigned(
      e.fill(e.getShape(op), e.getZero(getStorageType(op.getType()))),
      op.getType(), e);
}

static Tensor lowerFill(FillOp op, Emitter &e) {
  return e.broadcastTo(e[op.getInput()], e.getShape(op));
}

static Tensor lowerRange(RangeOp op, Emitter &e) {
  Type type = op.getType().getElementType();
  if (!type.isF32()) {
    const Shape &values = e.getPlan<ValuesPlan>(op).values;
    Scalar start = e.getIndex(values[0]);
    Scalar delta = e.getIndex(values[1]);
    return e.generate(e.getShape(op), type, [&](Scalars i) {
      return (start + i[0] * delta).to(type);
    });
  }

  Scalar start = e.getOnlyElement(e[op.getStart()]);
  Scalar limit = e.getOnlyElement(e[op.getLimit()]);
  Scalar delta = e.getOnlyElement(e[op.getDelta()]);
  Scalar steps = ((limit - start) / delta).apply<math::CeilOp>();
  Scalar leads =
      select(delta > 0, limit >= start, limit <= start) & (steps < 0x1p31);
  leads = leads & isNot(isEqual(delta, 0));
  e.require(leads, "the steps do not lead from the start to the limit");
  OpFoldResult length =
      op.getType().hasStaticShape()
          ? OpFoldResult(e.getIndexAttr(op.getType().getDimSize(0)))
          : Value(select(leads, steps, 0).toIndex());
  return e.withOwnShape(buildGenerate(e, length, type, [&](Scalars i) {
    return start + i[0].toFloat() * delta;
  }));
}

static Tensor lowerOneHot(OneHotOp op, Emitter &e) {
  Tensor indices = e[op.getIndices()];
  Tensor on = e[op.getOnValue()];
  Tensor off = e[op.getOffValue()];
  int64_t axis = e.getPlan<AxisPlan>(op).axis;
  return e.generate(e.getShape(op), on.getElementType(), [&](Scalars i) {
    Scalar own = i[axis];
    i.erase(i.begin() + axis);
    Scalar isOn = isEqual(e.extract(indices, i).toIndex(), own);
    Scalar onValue = e.getOnlyElement(on);
    return select(isOn, onValue, e.getOnlyElement(off));
  });
}

void tflower::addGeneratorLowerings(Lowerings &lowerings) {
  lowerings.add<ShapeOp, RankOp, BroadcastArgsOp>(lowerSizes);
  lowerings.add<ZerosLikeOp>(lowerZerosLike);
  lowerings.add<FillOp>(lowerFill);
  lowerings.add<RangeOp>(lowerRange);
  lowerings.add<OneHotOp>(lowerOneHot);
}
