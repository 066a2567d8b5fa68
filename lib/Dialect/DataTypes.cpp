//===- DataTypes.cpp - Element types of a model's tensors -----------------===//

#include "tflower/Dialect/DataTypes.h"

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
  auto integer = dyn_cast<IntegerType>(getStorageType(type));
  if (!integer)
    return "unknown";
  return std::string(isa<quant::QuantizedType>(type) ? "q" : "") +
         (isUnsigned(type) ? "uint" : "int") +
         std::to_string(integer.getWidth());
}

Type TFL::getStorageType(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    type = quantized.getStorageType();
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
