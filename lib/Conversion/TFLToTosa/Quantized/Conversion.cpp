//===- Conversion.cpp - Lowers the ways in and out of quantised types -----===//

#include "Quantization.h"
#include "ScaledBytes.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

Tensor tflower::getPadValue(Value tensor, Emitter &e) {
  int64_t zero =
      isQuantized(tensor.getType()) ? Quantization(tensor).zeroPoint : 0;
  return e.splat(static_cast<double>(zero), getStorageType(tensor.getType()));
}

Tensor tflower::flipIfUnsigned(const Tensor &x, Type type, Emitter &e) {
  if (!isQuantized(type) || !isUnsigned(type) || llvm::is_contained(x.shape, 0))
    return x;
  return e.binary<tosa::BitwiseXorOp>(x, e.like(x, -128));
}

static Tensor lowerStorageCast(quant::StorageCastOp op, Emitter &e) {
  Type type =
      isQuantized(op.getType()) ? op.getType() : op.getInput().getType();
  return flipIfUnsigned(e[op.getInput()], type, e);
}

Tensor tflower::packNibbles(DenseElementsAttr values, Emitter &e) {
  ArrayRef<char> source = values.getRawData();
  auto count = static_cast<size_t>(values.size());
  auto join = [](char low, char high) {
    return static_cast<uint8_t>((low & 0xF) | (high & 0xF) << 4);
  };
  std::vector<uint8_t> bytes(count / 2, count ? join(source[0], source[0]) : 0);
  uint8_t *pairs = bytes.data();
  for (size_t i = 0; i < source.size() / 2; ++i)
    pairs[i] = join(source[2 * i], source[2 * i + 1]);
  if (count % 2)
    bytes.push_back(join(source.back(), 0));
  return e.table<uint8_t>(bytes, e.getI8Type());
}

Scalar tflower::readNibble(const Tensor &packed, const Scalar &index,
                           Emitter &e) {
  Scalar byte = e.extract(packed, index >> 1);
  return select(isEqual(index & 1, 0), byte << 4, byte) >> 4;
}

Tensor tflower::getStoredWeights(DenseElementsAttr values, unsigned bits,
                                 Emitter &e) {
  if (bits > 4)
    return e.constant(values.bitcast(e.getI8Type()));
  Tensor packed = packNibbles(values, e);
  Tensor bytes = e.generate({values.size()}, e.getI8Type(), [&](Scalars i) {
    return readNibble(packed, i[0], e);
  });
  bytes.value.getDefiningOp()->setAttr(unpacksNibblesName, e.getUnitAttr());
  return e.reshape(bytes, Shape(values.getType().getShape()));
}

static Tensor lowerConstant(QConstOp op, Emitter &e) {
  auto values = cast<DenseElementsAttr>(op.getValue());
  auto type = cast<quant::QuantizedType>(op.getType().getElementType());
  if (type.getStorageTypeIntegralWidth() == 4)
    return getStoredWeights(values, 4, e);
  if (!isUnsigned(type))
    return e.constant(values.bitcast(getStorageType(type)));
  return e.constant(values.mapValues(
      e.getI8Type(), [](const APInt &byte) { return byte ^ 0x80; }));
}

static Tensor lowerQuantize(QuantizeOp op, Emitter &e) {
  Quantization target(op);
  if (isQuantized(op.getInput().getType())) {
    Quantization source(op.getInput());
    if (source.scale == target.scale && source.zeroPoint == target.zeroPoint &&
        source.width == target.width)
      return e[op.getInput()];
    return storeAs(requantize(op, e), op, e);
  }
  return e.map(e[op.getInput()], target.storageType, [&](Scalars v) {
    // Clamping first keeps the conversion defined, also for NaN.
    constexpr double limit = 0x1p30;
    Scalar steps = min(limit, max(-limit, v[0] / target.scale));
    Scalar whole = steps.to(e.getI32Type());
    Scalar rest = steps - whole.toFloat();
    return target.store(
        select(rest >= 0.5, whole + 1, select(rest <= -0.5, whole - 1, whole)));
  });
}

static Tensor lowerDequantize(DequantizeOp op, Emitter &e) {
  Tensor x = e[op.getInput()];
  if (isa<quant::UniformQuantizedType>(getElementTypeOrSelf(op.getInput()))) {
    x = e.convert(centre(op.getInput(), e.getI32Type(), e), e.getF32Type());
    return e.mul(x, e.like(x, Quantization(op.getInput()).scale));
  }
  return e.generate(x.shape, e.getF32Type(), [&](Scalars i) {
    return readReal(op.getInput(), x, i, e);
  });
}

void tflower::addQuantizedConversionLowerings(Lowerings &lowerings) {
  lowerings.add<quant::StorageCastOp>(lowerStorageCast);
  lowerings.add<QConstOp>(lowerConstant);
  lowerings.add<QuantizeOp>(lowerQuantize);
  lowerings.addQuantized<DequantizeOp>(lowerDequantize);
}
