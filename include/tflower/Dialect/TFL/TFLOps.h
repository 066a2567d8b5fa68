//===- TFLOps.h - The tfl dialect -------------------------------*- C++ -*-===//

#ifndef TFLOWER_DIALECT_TFL_TFLOPS_H
#define TFLOWER_DIALECT_TFL_TFLOPS_H

#include "tflower/Dialect/TFL/DataTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "tflower/Dialect/TFL/TFLDialect.h.inc"

namespace mlir::TFL {
/// Whether `op` is a tfl op, or has one inside.
bool containsTFL(Operation *op);

/// Parses `%a, %b {attrs} : type` or `(%a, %b) <{attrs}> : (types) -> type`.
ParseResult parseShortForm(OpAsmParser &parser, OperationState &state);
void printShortForm(OpAsmPrinter &printer, Operation *op);
} // namespace mlir::TFL

#define GET_OP_CLASSES
#include "tflower/Dialect/TFL/TFLOps.h.inc"

#endif // TFLOWER_DIALECT_TFL_TFLOPS_H
