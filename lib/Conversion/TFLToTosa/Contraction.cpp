//===- Contraction.cpp - Lowers matrix products ---------------------------===//

#include "Lowerings.h"
#include "tflower/Builders/Window.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

Tensor tflower::getBias(Value bias, const Extent &channels, Type elementType,
                        Emitter &e) {
  if (isAbsent(bias))
    return e.splat(0, elementType, 1);
  return e.reshape(e[bias], {channels});
}

static Tensor lowerFullyConnected(FullyConnectedOp op, Emitter &e) {
  Tensor weights = e[op.getFilter()];
  Shape shape = e.getShape(op);
  Extent rows = product(ArrayRef(shape).drop_back());
  Extent units = weights.shape[0];
  Extent depth = weights.shape[1];
  Type type = weights.getElementType();
  Tensor bias = getBias(op.getBias(), units, type, e);

  Tensor result;
  if (getConstants(weights.shape)) {
    // TOSA's fully connected layer is a convolution of single pixels.
    Value image = e.reshape(e[op.getInput()], {rows, 1, 1, depth}).value;
    Value filter = e.reshape(weights, {units, 1, 1, depth}).value;
    Value zero = e.splat(0, type, 1).value;
    result = e.tosa<tosa::Conv2DOp>(
        {rows, 1, 1, units}, type, image, filter, bias.value, zero, zero,
        ArrayRef<int64_t>{0, 0, 0, 0}, ArrayRef<int64_t>{1, 1},
        ArrayRef<int64_t>{1, 1}, type);
  } else {
    Value input = e.reshape(e[op.getInput()], {rows, depth}).value;
    result =
        e.add(e.withShape(buildFullyConnected(e, input, weights.value, type),
                          {rows, units}),
              bias);
  }
  return e.reshape(e.activate(result, op.getFusedActivationFunction()), shape);
}

void tflower::addContractionLowerings(Lowerings &lowerings) {
  lowerings.add<FullyConnectedOp>(lowerFullyConnected);
}
