//===- Indexing.cpp - Lowers ops whose indices are data -------------------===//
//
// An index outside its axis stops the run. It is clamped as well, because the
// device may get to it before the host gets to the check.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Tensor lowerGather(GatherOp op, Emitter &e) {
  Tensor input = e[op.getInput()];
  Tensor indices = e[op.getIndices()];
  int64_t batches = e.getPlan<AxesPlan>(op).axes[0];
  int64_t axis = e.getPlan<AxesPlan>(op).axes[1];
  e.requireIndices(indices, input.shape[axis]);

  int64_t indexAxes = indices.getRank() - batches;
  Scalar last = e.getIndex(input.shape[axis] - 1);
  return e.generate(e.getShape(op), input.getElementType(), [&](Scalars i) {
    Scalars position(ArrayRef(i).take_front(batches));
    llvm::append_range(position, ArrayRef(i).slice(axis, indexAxes));
    Scalar index = clamp(e.extract(indices, position).toIndex(), 0, last);
    i.insert(i.erase(i.begin() + axis, i.begin() + axis + indexAxes), index);
    return e.extract(input, i);
  });
}

void tflower::addIndexingLowerings(Lowerings &lowerings) {
  lowerings.add<GatherOp>(lowerGather);
}
