//===- Factors.cpp - The operands of a layer that sums products -----------===//

#include "Factors.h"
#include "Quantized/Quantization.h"
#include "tflower/Builders/Requantization.h"
#include "tflower/Builders/Window.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

Factor::Factor(Value operand, Emitter &e) : Tensor(e[operand]) {
  if (isQuantized(operand.getType()))
    zeroPoint = Quantization(operand).zeroPoint;
}

Value Factor::getCentred(Emitter &e) const {
  return buildCentred(e, value, zeroPoint);
}

Type tflower::getSumType(Value input) {
  Type type = getStorageType(input.getType());
  if (isa<FloatType>(type))
    return type;
  return IntegerType::get(type.getContext(), type.isInteger(8) ? 32 : 64);
}

bool tflower::hasNarrowSums(Operation *layer, Value filter, Value bias) {
  if (!isQuantized(layer->getResultTypes()[0]) ||
      !isQuantized(filter.getType()) || Quantization(filter).width == 16)
    return false;
  auto asked = layer->getAttrOfType<StringAttr>("quantized_bias_type");
  return isAbsent(bias) ? asked && asked == "INT32"
                        : getStorageType(bias.getType()).isInteger(32);
}

Tensor tflower::getBias(Value bias, const Extent &channels, Type sumType,
                        Emitter &e) {
  if (!bias || isAbsent(bias))
    return e.splat(0, sumType, 1);
  return e.convert(e.reshape(e[bias], {channels}), sumType);
}

Tensor tflower::multiplyRows(const Factor &rows, const Factor &weights,
                             const Tensor &bias, Emitter &e) {
  const Extent &count = rows.shape[0];
  const Extent &units = weights.shape[0];
  const Extent &depth = weights.shape[1];
  Type type = bias.getElementType();
  if (!getConstants(weights.shape) || !weights.suitsTosa() ||
      !rows.suitsTosa()) {
    Value input =
        rows.as(e.withShape(rows.value, {count, depth})).getCentred(e);
    return e.add(
        e.withShape(buildFullyConnected(e, input, weights.getCentred(e), type),
                    {count, units}),
        bias);
  }
  // TOSA's fully connected layer is a convolution of single pixels.
  Value image = e.reshape(rows, {count, 1, 1, depth}).value;
  Value filter = e.reshape(weights, {units, 1, 1, depth}).value;
  Value rowZero = rows.getZeroPoint(e);
  SmallVector<int64_t> ones{1, 1};
  Tensor result = e.tosa<tosa::Conv2DOp>(
      {count, 1, 1, units}, type, image, filter, bias.value, rowZero,
      weights.getZeroPoint(e), SmallVector<int64_t>(4, 0), ones, ones, type);
  return e.reshape(result, {count, units});
}

Tensor tflower::finishLayer(const Tensor &sums, Value input, Value weights,
                            Value result, Emitter &e) {
  Operation *op = result.getDefiningOp();
  if (sums.isFloat()) {
    auto fused = op->getAttrOfType<StringAttr>("fused_activation_function");
    return fused ? e.activate(sums, fused) : sums;
  }

  SmallVector<double> factors;
  for (float scale : Quantization(weights).scales)
    factors.push_back(Quantization(input).exactScale * scale /
                      Quantization(result).scale);
  bool isExact = isa<FullyConnectedOp>(op) && Quantization(weights).width == 8;
  return storeAs(rescaleSums(sums, factors,
                             isExact ? Rounding::Exactly : Rounding::Twice, e),
                 result, e);
}
