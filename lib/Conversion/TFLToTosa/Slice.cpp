//===- Slice.cpp - Lowers slices and splits -------------------------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

/// Takes what there is along the plan's open axis, and pads the rest.
static Tensor sliceOpenEnded(const Tensor &x, SlicePlan plan, int64_t axis,
                             Emitter &e) {
  const Extent &stride = plan.strides[axis];
  Extent edge = select(isLess(0, stride), x.shape[axis], -1);
  Extent available = max(ceilDiv(edge - plan.starts[axis], stride), 0);
  PadPlan rest{Shape(x.getRank(), 0), Shape(x.getRank(), 0)};
  Extent wanted = plan.lengths[axis];
  plan.lengths[axis] = min(wanted, available);
  rest.after[axis] = wanted - plan.lengths[axis];
  return e.pad(e.slice(x, plan), rest, e.like(x, 0));
}

template <typename Op>
static Tensors lowerSlices(Op op, Emitter &e) {
  Tensor x = e[op.getInput()];
  Tensors parts;
  for (Value result : op->getResults()) {
    const SlicePlan &plan = e.getPlan<SlicePlan>(result);
    Tensor part = plan.openAxis ? sliceOpenEnded(x, plan, *plan.openAxis, e)
                                : e.slice(x, plan);
    parts.push_back(e.reshape(part, e.getShape(result)));
  }
  return parts;
}

void tflower::addSliceLowerings(Lowerings &lowerings) {
  lowerings.add<SliceOp, StridedSliceOp, SplitOp, SplitVOp, UnpackOp>(
      [](auto op, Emitter &e) { return lowerSlices(op, e); });
}
