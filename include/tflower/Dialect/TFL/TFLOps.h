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
inline constexpr std::array<StringLiteral, 4> lstmGateNames{"input", "forget",
                                                            "cell", "output"};

/// Whether `op` is a tfl op, or has one inside.
bool containsTFL(Operation *op);

/// Parses `%a, %b {attrs} : type` or `(%a, %b) <{attrs}> : (types) -> type`.
ParseResult parseShortForm(OpAsmParser &parser, OperationState &state);
void printShortForm(OpAsmPrinter &printer, Operation *op);

/// Checks what LiteRT asks of an op's scales and zero points, and of how it
/// mixes quantised tensors with others.
LogicalResult verifyTypes(Operation *op);

template <typename ConcreteOp>
struct VerifiesTypes : OpTrait::TraitBase<ConcreteOp, VerifiesTypes> {
  static LogicalResult verifyTrait(Operation *op) { return verifyTypes(op); }
};
} // namespace mlir::TFL

#define GET_OP_CLASSES
#include "tflower/Dialect/TFL/TFLOps.h.inc"

#endif // TFLOWER_DIALECT_TFL_TFLOPS_H
