//===- Reduction.cpp - Lowers ops that combine along axes -----------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// What the reduction of no elements is.
template <typename Op>
static Scalar getNeutral(Type type, Emitter &e) {
  if (std::is_same_v<Op, tosa::ReduceMaxOp>)
    return Scalar::getLowest(e, type);
  if (std::is_same_v<Op, tosa::ReduceMinOp>)
    return Scalar::getHighest(e, type);
  bool isOne =
      llvm::is_one_of<Op, tosa::ReduceProductOp, tosa::ReduceAllOp>::value;
  return Scalar::get(e, type, isOne ? 1 : 0);
}

/// Leaves each of `axes` with size 1.
template <typename Op>
static Tensor reduce(Tensor x, ArrayRef<int64_t> axes, Emitter &e) {
  Shape shape = x.shape;
  if (!x.fitsTosa()) {
    for (int64_t axis : axes)
      shape[axis] = 1;
    return e.fill(shape, getNeutral<Op>(x.getElementType(), e));
  }
  for (int64_t axis : axes)
    if (std::exchange(shape[axis], 1) != 1)
      x = e.tosa<Op>(shape, x.getElementType(), x.value, axis);
  return x;
}

template <typename Op>
static Tensor lowerReduction(Operation *op, Emitter &e) {
  Value result = op->getResult(0);
  Tensor total = reduce<Op>(widen(op->getOperand(0), e),
                            e.getPlan<AxesPlan>(result).axes, e);
  return e.reshape(narrow(total, result, e), e.getShape(result));
}

static Tensor lowerMean(MeanOp op, Emitter &e) {
  Tensor x = e[op.getInput()];
  ArrayRef<int64_t> axes = e.getPlan<AxesPlan>(op).axes;
  Extent count = 1;
  for (int64_t axis : axes)
    count = count * x.shape[axis];

  Type type = x.isFloat() ? x.getElementType() : e.getI64Type();
  Tensor total = reduce<tosa::ReduceSumOp>(e.convert(x, type), axes, e);
  Tensor mean;
  if (int64_t known = count.getConstant().value_or(0); known && x.isFloat()) {
    mean = e.mul(total, e.like(total, 1 / static_cast<double>(known)));
  } else {
    // LiteRT's mean of nothing is 0.
    Scalar divisor = e.getIndex(max(count, 1)).to(type);
    mean = e.map(total, type, [&](Scalars sum) { return sum[0] / divisor; });
  }
  return e.reshape(narrow(mean, op, e), e.getShape(op));
}

/// Subtracts the maximum of each row, which keeps the exponentials finite.
static Tensor shiftRows(const Tensor &x, Emitter &e) {
  return e.sub(x, reduce<tosa::ReduceMaxOp>(x, x.getRank() - 1, e));
}

static Tensor sumRows(const Tensor &x, Emitter &e) {
  return reduce<tosa::ReduceSumOp>(x, x.getRank() - 1, e);
}

static Tensor lowerSoftmax(SoftmaxOp op, Emitter &e) {
  Tensor x = shiftRows(e[op.getInput()], e);
  if (double beta = op.getBeta().convertToDouble(); beta != 1)
    x = e.mul(x, e.like(x, beta));
  x = e.unary<tosa::ExpOp>(x);
  return e.mul(x, e.unary<tosa::ReciprocalOp>(sumRows(x, e)));
}

static Tensor lowerLogSoftmax(LogSoftmaxOp op, Emitter &e) {
  Tensor x = shiftRows(e[op.getInput()], e);
  return e.sub(x, e.unary<tosa::LogOp>(sumRows(e.unary<tosa::ExpOp>(x), e)));
}

void tflower::addReductionLowerings(Lowerings &lowerings) {
  lowerings.add<SumOp>(lowerReduction<tosa::ReduceSumOp>);
  lowerings.add<ReduceProdOp>(lowerReduction<tosa::ReduceProductOp>);
  lowerings.add<ReduceMaxOp>(lowerReduction<tosa::ReduceMaxOp>);
  lowerings.add<ReduceMinOp>(lowerReduction<tosa::ReduceMinOp>);
  lowerings.add<ReduceAnyOp>(lowerReduction<tosa::ReduceAnyOp>);
  lowerings.add<ReduceAllOp>(lowerReduction<tosa::ReduceAllOp>);
  lowerings.add<MeanOp>(lowerMean);
  lowerings.add<SoftmaxOp>(lowerSoftmax);
  lowerings.add<LogSoftmaxOp>(lowerLogSoftmax);
}
