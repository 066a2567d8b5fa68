//===- Requantization.cpp - Maps that are known by name -------------------===//

#include "tflower/Builders/Requantization.h"

using namespace mlir;
using namespace mlir::tflower;

static Value labelMap(Value map, StringRef name, Attribute value) {
  map.getDefiningOp()->setAttr(name, value);
  return map;
}

Value tflower::buildCentred(ImplicitLocOpBuilder &b, Value tensor,
                            int64_t zeroPoint) {
  if (zeroPoint == 0)
    return tensor;
  unsigned width = getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
  return buildSubtractZeroPoint(b, tensor, zeroPoint,
                                b.getIntegerType(2 * width));
}

Value tflower::buildSubtractZeroPoint(ImplicitLocOpBuilder &b, Value tensor,
                                      int64_t zeroPoint, Type wideType) {
  Value map =
      buildMap(b, getSizes(b, tensor), wideType, tensor,
               [&](Scalars x) { return x[0].to(wideType) - zeroPoint; });
  return labelMap(map, subtractsZeroPointName, b.getI64IntegerAttr(zeroPoint));
}

Value tflower::buildAddZeroPoint(ImplicitLocOpBuilder &b, Value tensor,
                                 int64_t zeroPoint, Type narrowType) {
  Value map =
      buildMap(b, getSizes(b, tensor), narrowType, tensor,
               [&](Scalars x) { return (x[0] + zeroPoint).to(narrowType); });
  return labelMap(map, addsZeroPointName, b.getI64IntegerAttr(zeroPoint));
}

Value tflower::buildRescale(ImplicitLocOpBuilder &b, layer::Rescaling form,
                            Value tensor, Value mantissas, Value shifts) {
  SmallVector<Value> operands{tensor, mantissas, shifts};
  auto constants = llvm::map_to_vector(operands, [&](Value operand) {
    Attribute splat = getSplat(operand);
    return splat ? splat : b.getUnitAttr();
  });
  Value map =
      buildMap(b, getSizes(b, tensor), b.getI32Type(), operands,
               [&](Scalars x) { return rescaleAs(form, x[0], x[1], x[2]); });
  labelMap(map, constantsName, b.getArrayAttr(constants));
  return labelMap(map, rescalesName,
                  b.getStringAttr(layer::stringifyRescaling(form)));
}

Scalar tflower::rescaleAs(layer::Rescaling form, const Scalar &x,
                          const Scalar &mantissa, const Scalar &shift,
                          HighProduct multiply) {
  if (form == layer::Rescaling::Any) {
    Scalar high = multiply(x << max(shift, 0), mantissa, 31);
    return divideByPowerOfTwo(high, max(-shift, 0));
  }
  // Both roundings go up, so the upper half of the product is enough.
  if (form == layer::Rescaling::FarRectified) {
    Scalar upper = multiply(x, mantissa, 32);
    return (upper + (shift.like(1) << (shift - 1))) >> shift;
  }
  Scalar high = multiply(x, mantissa, 31);
  // Negative ties go down.
  if (form == layer::Rescaling::Down)
    high = high + (high >> 31);
  return ((high >> shift) + 1) >> 1;
}
