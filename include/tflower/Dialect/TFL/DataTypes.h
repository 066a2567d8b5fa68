//===- DataTypes.h - Element types of a model's tensors ---------*- C++ -*-===//
//
// Each function takes an element type, or a tensor type for its elements.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_DIALECT_TFL_DATATYPES_H
#define TFLOWER_DIALECT_TFL_DATATYPES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/ValueRange.h"

namespace mlir::TFL {

/// NumPy's name for the type, with a `q` in front if it is quantised, and
/// `/axis` or `/block` behind if it has several scales.
std::string getDataTypeName(Type type);

bool isQuantized(Type type);

/// The signless type that holds the type's bits. An int4 takes a byte.
Type getStorageType(Type type);

/// Whether the stored integers are to be read without a sign.
bool isUnsigned(Type type);

/// Whether `type` is a tensor of one of the space-separated data types.
bool isTensorOf(Type type, StringRef dataTypeNames);

bool haveSameDataType(ArrayRef<ValueRange> groups);

/// Whether a layer can apply this filter and bias to this input.
bool suitsInput(Value input, Value filter, Value bias);

/// Whether the model left this optional operand out.
inline bool isAbsent(Value operand) { return isa<NoneType>(operand.getType()); }

} // namespace mlir::TFL

#endif // TFLOWER_DIALECT_TFL_DATATYPES_H
