//===- Quantization.cpp - Scales, zero points and requantising ------------===//

#include "Quantization.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

Quantization::Quantization(Type type)
    : wasUnsigned(isUnsigned(type)), storageType(getStorageType(type)) {
  type = getElementTypeOrSelf(type);
  width = storageType.getIntOrFloatBitWidth();
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    scales.assign(perAxis.getScales().begin(), perAxis.getScales().end());
    zeroPoint = perAxis.getZeroPoints().front();
  } else {
    auto uniform = cast<quant::UniformQuantizedType>(type);
    scales.push_back(static_cast<float>(uniform.getScale()));
    zeroPoint = uniform.getZeroPoint();
  }
  exactScale = scale = scales.front();
  zeroPoint -= wasUnsigned ? 128 : 0;
}

std::pair<int64_t, int64_t> Quantization::getRange(StringRef activation) const {
  auto quantize = [&](float real) {
    float steps = std::clamp(std::round(real / scale), -0x1p32F, 0x1p32F);
    return std::clamp(zeroPoint + static_cast<int64_t>(steps), getMin(),
                      getMax());
  };
  auto [low, high] = getActivationRange(activation);
  return {quantize(low), quantize(high)};
}

Scalar Quantization::store(const Scalar &centred, StringRef activation) const {
  auto [low, high] = getRange(activation);
  return (clamp(centred, low - zeroPoint, high - zeroPoint) + zeroPoint)
      .to(storageType);
}

double tflower::getFactor(Operation *op) {
  return Quantization(op->getOperand(0)).exactScale /
         Quantization(op->getResult(0)).scale;
}

/// TOSA's way to go between int8 with a zero point and int32 without one.
static Tensor moveZeroPoint(const Tensor &x, int64_t from, int64_t to,
                            Type type, Emitter &e) {
  Value one = e.splat(1 << 30, e.getI32Type(), 1).value;
  Value shift = e.splat(30, e.getI8Type(), 1).value;
  Value source =
      e.splat(static_cast<double>(from), x.getElementType(), 1).value;
  Value target = e.splat(static_cast<double>(to), type, 1).value;
  Tensor moved = e.tosa<tosa::RescaleOp>(
      x.shape, type, x.value, one, shift, source, target, /*scale32=*/true,
      tosa::RoundingMode::SINGLE_ROUND, /*per_channel=*/false,
      /*input_unsigned=*/false, /*output_unsigned=*/false);
  moved.value.getDefiningOp()->setAttr(movesZeroPointName, e.getUnitAttr());
  return moved;
}

Tensor tflower::centre(Value tensor, Type wideType, Emitter &e) {
  Tensor x = e[tensor];
  int64_t zero = Quantization(tensor).zeroPoint;
  // A cast and a difference fold a constant.
  if (zero != 0 && x.getElementType().isInteger(8) && wideType.isInteger(32) &&
      x.fitsTosa() && !x.getConstant())
    return moveZeroPoint(x, zero, 0, wideType, e);
  x = e.convert(x, wideType);
  return zero == 0 ? x : e.sub(x, e.like(x, static_cast<double>(zero)));
}

/// `sums * factors` with a 53-bit mantissa, which takes two products.
static Tensor rescaleExactly(const Tensor &sums, ArrayRef<double> factors,
                             Emitter &e) {
  constexpr int lowBits = 26;
  SmallVector<int32_t> highs, lows, shifts;
  for (double factor : factors) {
    int exponent = 0;
    auto mantissa = static_cast<int64_t>(
        std::frexp(std::clamp(factor, 0x1p-36, 0x1p24), &exponent) * 0x1p53);
    highs.push_back(static_cast<int32_t>(mantissa >> lowBits));
    lows.push_back(static_cast<int32_t>(mantissa & ((1 << lowBits) - 1)));
    shifts.push_back(53 - lowBits - exponent);
  }
  Type i32 = e.getI32Type();
  Type i64 = e.getI64Type();
  return e.map({sums, e.table<int32_t>(highs, i32), e.table<int32_t>(lows, i32),
                e.table<int32_t>(shifts, i32)},
               i32, [&](Scalars v) {
                 Scalar magnitude =
                     min(max(v[0], -v[0]).unsignedTo(i64), int64_t{1} << 35);
                 Scalar product = magnitude * v[1].unsignedTo(i64);
                 product =
                     product + ((magnitude * v[2].unsignedTo(i64)) >> lowBits);
                 Scalar rounded =
                     ((product >> (v[3] - 1).unsignedTo(i64)) + 1) >> 1;
                 rounded = min(rounded, INT32_MAX / 2).to(i32);
                 return select(v[0] < 0, -rounded, rounded);
               });
}

/// 64-bit sums are rounded once, and their multiplier has 16 bits.
static Tensor rescaleWide(const Tensor &sums, ArrayRef<double> factors,
                          Emitter &e) {
  SmallVector<int32_t> mantissas;
  SmallVector<int8_t> shifts;
  for (double factor : factors) {
    // A larger factor would take every sum but 0 beyond int16 as well.
    Multiplier multiplier(std::min(factor, 0x1p16));
    int64_t cut =
        std::min<int64_t>((multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
    int64_t excess = std::max<int64_t>(multiplier.exponent - 14, 0);
    mantissas.push_back(static_cast<int32_t>(cut << excess));
    shifts.push_back(static_cast<int8_t>(15 - multiplier.exponent + excess));
  }
  Type i32 = e.getI32Type();
  return e.map({sums, e.table<int32_t>(mantissas, i32),
                e.table<int8_t>(shifts, e.getI8Type())},
               i32, [&](Scalars v) {
                 Type wide = v[0].getType();
                 Scalar doubled = (v[0] * v[1].to(wide)) >> (v[2].to(wide) - 1);
                 return saturate((doubled + 1) >> 1, 32).to(i32);
               });
}

/// Clamps each sum to what int32 can hold after a left shift by the exponent of
/// its factor.
static Tensor leaveRoom(const Tensor &sums, ArrayRef<double> factors,
                        Emitter &e) {
  if (*llvm::max_element(factors) <= 1)
    return sums;
  SmallVector<int32_t> lows, highs;
  for (double factor : factors) {
    highs.push_back(INT32_MAX >>
                    std::max<int64_t>(Multiplier(factor).exponent, 0));
    lows.push_back(-highs.back() - 1);
  }
  if (factors.size() == 1)
    return e.clamp(sums, lows[0], highs[0]);
  Type i32 = e.getI32Type();
  Tensor x = e.binary<tosa::MaximumOp>(sums, e.table<int32_t>(lows, i32));
  return e.binary<tosa::MinimumOp>(x, e.table<int32_t>(highs, i32));
}

Tensor tflower::rescaleSums(const Tensor &sums, ArrayRef<double> factors,
                            Rounding rounding, Emitter &e) {
  if (rounding == Rounding::Exactly)
    return rescaleExactly(sums, factors, e);
  Type i32 = e.getI32Type();
  if (sums.getElementType() != i32)
    return rescaleWide(sums, factors, e);

  SmallVector<int32_t> mantissas;
  SmallVector<int8_t> shifts;
  for (double factor : factors) {
    Multiplier multiplier(factor);
    mantissas.push_back(static_cast<int32_t>(multiplier.mantissa));
    // TOSA shifts by at least 2.
    shifts.push_back(
        static_cast<int8_t>(std::max<int64_t>(31 - multiplier.exponent, 2)));
  }
  Tensor x = leaveRoom(sums, factors, e);
  Tensor mantissaTable = e.table<int32_t>(mantissas, i32);
  Tensor shiftTable = e.table<int8_t>(shifts, e.getI8Type());
  Value zero = e.splat(0, i32, 1).value;
  return e.tosa<tosa::RescaleOp>(
      sums.shape, i32, x.value, mantissaTable.value, shiftTable.value, zero,
      zero,
      /*scale32=*/true, tosa::RoundingMode::DOUBLE_ROUND,
      /*per_channel=*/factors.size() > 1, /*input_unsigned=*/false,
      /*output_unsigned=*/false);
}

std::pair<int64_t, int64_t> tflower::getCentredRange(Value result) {
  Quantization target(result);
  auto fused = result.getDefiningOp()->getAttrOfType<StringAttr>(
      "fused_activation_function");
  auto [low, high] = target.getRange(fused ? fused.getValue() : "NONE");
  return {low - target.zeroPoint, high - target.zeroPoint};
}

Tensor tflower::storeAs(const Tensor &centred, Value result, Emitter &e) {
  Quantization target(result);
  auto [low, high] = getCentredRange(result);
  auto like = [&](int64_t number) {
    return e.like(centred, static_cast<double>(number));
  };
  Tensor x = e.binary<tosa::MaximumOp>(centred, like(low));
  x = e.binary<tosa::MinimumOp>(x, like(high));
  if (target.zeroPoint != 0 && target.width == 8 && x.fitsTosa())
    return moveZeroPoint(x, 0, target.zeroPoint, target.storageType, e);
  return e.convert(e.add(x, like(target.zeroPoint)), target.storageType);
}

Scalar tflower::readReal(Value tensor, const Tensor &lowered,
                         ArrayRef<Scalar> indices, Emitter &e) {
  return getReal(tensor, lowered, e.extract(lowered, indices), indices, e);
}

Scalar tflower::getReal(Value tensor, const Tensor &lowered, Scalar stored,
                        ArrayRef<Scalar> indices, Emitter &e) {
  // Constants go outside the body that is being built.
  auto lookUp = [&](DenseElementsAttr values, ArrayRef<Scalar> position) {
    Tensor table;
    {
      OpBuilder::InsertionGuard guard(e);
      e.setInsertionPointAfterValue(lowered.value);
      table = e.constant(values);
    }
    return e.extract(table, position);
  };
  stored = stored.to(e.getI32Type());
  Type type = getElementTypeOrSelf(tensor);
  if (isUnsigned(type))
    stored = stored + 128;

  if (auto blocks = dyn_cast<quant::UniformQuantizedSubChannelType>(type)) {
    Scalars block(indices.size(), e.getIndex(0));
    for (auto [axis, size] : blocks.getBlockSizeInfo())
      block[axis] = indices[axis] / size;
    DenseElementsAttr zeros = blocks.getZeroPoints().mapValues(
        e.getI32Type(), [](const APInt &zero) { return zero.sext(32); });
    Scalar centred = stored - lookUp(zeros, block);
    return centred.toFloat() * lookUp(blocks.getScales(), block);
  }
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    Scalar channel = indices[perAxis.getQuantizedDimension()];
    Scalar centred =
        stored - lookUp(e.getI32TensorAttr(llvm::to_vector_of<int32_t>(
                            perAxis.getZeroPoints())),
                        channel);
    auto scalesType = RankedTensorType::get(
        static_cast<int64_t>(perAxis.getScales().size()), e.getF32Type());
    return centred.toFloat() *
           lookUp(DenseElementsAttr::get(
                      scalesType, ArrayRef<float>(Quantization(tensor).scales)),
                  channel);
  }
  auto uniform = cast<quant::UniformQuantizedType>(type);
  return (stored - uniform.getZeroPoint()).toFloat() * uniform.getScale();
}
