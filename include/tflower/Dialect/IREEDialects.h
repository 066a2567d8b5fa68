//===- IREEDialects.h - Placeholders for IREE's dialects --------*- C++ -*-===//
//
// Generated kernels reach IREE as ops of its own dialects, which upstream MLIR
// lacks. These placeholders let a module carry them in generic form.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_DIALECT_IREEDIALECTS_H
#define TFLOWER_DIALECT_IREEDIALECTS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"

namespace mlir::tflower {

/// Creates an op of one of IREE's dialects.
inline Operation *createOpaque(ImplicitLocOpBuilder &b, StringRef name,
                               ValueRange operands = {}, TypeRange results = {},
                               ArrayRef<NamedAttribute> attributes = {},
                               unsigned regions = 0) {
  OperationState state(b.getLoc(), name, operands, results, attributes);
  for (unsigned i = 0; i < regions; ++i)
    state.addRegion()->emplaceBlock();
  return b.OpBuilder::create(state);
}

class OpaqueDialect : public Dialect {
protected:
  OpaqueDialect(StringRef name, MLIRContext *context, TypeID id)
      : Dialect(name, context, id) {
    allowUnknownOperations();
    allowUnknownTypes();
  }
};

struct FlowDialect : OpaqueDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FlowDialect)
  static constexpr StringLiteral getDialectNamespace() { return "flow"; }
  explicit FlowDialect(MLIRContext *context)
      : OpaqueDialect("flow", context, TypeID::get<FlowDialect>()) {}
};

/// Stands in for the LLVM dialect, of which a kernel needs one op.
struct IntrinsicsDialect : OpaqueDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(IntrinsicsDialect)
  static constexpr StringLiteral getDialectNamespace() { return "llvm"; }
  explicit IntrinsicsDialect(MLIRContext *context)
      : OpaqueDialect("llvm", context, TypeID::get<IntrinsicsDialect>()) {}
};

struct StreamDialect : OpaqueDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StreamDialect)
  static constexpr StringLiteral getDialectNamespace() { return "stream"; }
  explicit StreamDialect(MLIRContext *context)
      : OpaqueDialect("stream", context, TypeID::get<StreamDialect>()) {}
};

struct UtilDialect : OpaqueDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(UtilDialect)
  static constexpr StringLiteral getDialectNamespace() { return "util"; }
  explicit UtilDialect(MLIRContext *context)
      : OpaqueDialect("util", context, TypeID::get<UtilDialect>()) {}
};

} // namespace mlir::tflower

#endif // TFLOWER_DIALECT_IREEDIALECTS_H
