//===- DataTypes.cpp - Element types of a model's tensors -----------------===//

#include "tflower/Dialect/TFL/DataTypes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

std::string TFL::getDataTypeName(Type type) {
  type = getElementTypeOrSelf(type);
  if (type.isInteger(1))
    return "bool";
  if (type.isBF16())
    return "bfloat16";
  if (isa<Float16Type, Float32Type, Float64Type>(type))
    return "float" + std::to_string(type.getIntOrFloatBitWidth());
  if (auto complex = dyn_cast<ComplexType>(type))
    return "complex" +
           std::to_string(2 * complex.getElementType().getIntOrFloatBitWidth());
  std::string name = isUnsigned(type) ? "uint" : "int";
  if (isa<IntegerType>(type))
    return name + std::to_string(type.getIntOrFloatBitWidth());
  auto quantized = dyn_cast<quant::QuantizedType>(type);
  if (!quantized || !quantized.getExpressedType().isF32() ||
      !isa<IntegerType>(quantized.getStorageType()))
    return "unknown";
  name = "q" + name + std::to_string(quantized.getStorageTypeIntegralWidth());
  if (isa<quant::UniformQuantizedPerAxisType>(type))
    return name + "/axis";
  if (isa<quant::UniformQuantizedSubChannelType>(type))
    return name + "/block";
  return isa<quant::UniformQuantizedType>(type) ? name : "unknown";
}

bool TFL::isQuantized(Type type) {
  return isa<quant::QuantizedType>(getElementTypeOrSelf(type));
}

Type TFL::getStorageType(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return IntegerType::get(
        type.getContext(),
        std::max(quantized.getStorageTypeIntegralWidth(), 8U));
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

bool TFL::isUnsigned(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return !quantized.isSigned();
  return type.isUnsignedInteger();
}

bool TFL::isTensorOf(Type type, StringRef dataTypeNames) {
  return isa<TensorType>(type) &&
         llvm::is_contained(llvm::split(dataTypeNames, ' '),
                            getDataTypeName(type));
}

bool TFL::haveSameDataType(ArrayRef<ValueRange> groups) {
  SmallVector<std::string> names;
  for (ValueRange group : groups)
    for (Type type : group.getTypes())
      names.push_back(getDataTypeName(type));
  return llvm::all_equal(names);
}

bool TFL::suitsInput(Value input, Value filter, Value bias) {
  bool hasFloatBias = isa<FloatType>(getElementTypeOrSelf(bias));
  if (!isQuantized(input.getType()))
    return hasFloatBias || isAbsent(bias);
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(
          getElementTypeOrSelf(filter));
      perAxis && !llvm::all_equal(perAxis.getZeroPoints()))
    return false;
  return !hasFloatBias &&
         isTensorOf(filter.getType(),
                    isUnsigned(input.getType())
                        ? "quint8"
                        : "qint4 qint4/axis qint8 qint8/axis qint16");
}
