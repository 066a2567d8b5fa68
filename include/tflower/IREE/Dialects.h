//===- Dialects.h - Placeholders for IREE's dialects ------------*- C++ -*-===//
//
// Generated kernels reach IREE as ops of its own dialects, which upstream MLIR
// lacks. These placeholders let a module carry them in generic form.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_IREE_DIALECTS_H
#define TFLOWER_IREE_DIALECTS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectImplementation.h"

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

/// What a function has under this name, the runtime can read.
constexpr StringLiteral reflectionAttrName = "iree.reflection";
constexpr StringLiteral barrierName = "util.optimization_barrier";

inline bool isBarrier(Operation *op) {
  return op->getName().getStringRef() == barrierName;
}

/// `value`, of which IREE then knows nothing.
inline Value createBarrier(ImplicitLocOpBuilder &b, Value value) {
  return createOpaque(b, barrierName, value, value.getType())->getResult(0);
}

template <typename Derived>
class OpaqueDialect : public Dialect {
public:
  Attribute parseAttribute(DialectAsmParser &parser, Type) const override {
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(),
                           NoneType::get(getContext()));
  }

private:
  friend Derived;
  explicit OpaqueDialect(MLIRContext *context)
      : Dialect(Derived::getDialectNamespace(), context,
                TypeID::get<Derived>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }
};

struct CodegenDialect : OpaqueDialect<CodegenDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CodegenDialect)
  static constexpr StringLiteral getDialectNamespace() {
    return "iree_codegen";
  }
  explicit CodegenDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

struct FlowDialect : OpaqueDialect<FlowDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FlowDialect)
  static constexpr StringLiteral getDialectNamespace() { return "flow"; }
  explicit FlowDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

struct HALDialect : OpaqueDialect<HALDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HALDialect)
  static constexpr StringLiteral getDialectNamespace() { return "hal"; }
  explicit HALDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

/// Stands in for the LLVM dialect, of which kernels need a few ops.
struct IntrinsicsDialect : OpaqueDialect<IntrinsicsDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(IntrinsicsDialect)
  static constexpr StringLiteral getDialectNamespace() { return "llvm"; }
  explicit IntrinsicsDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

struct StreamDialect : OpaqueDialect<StreamDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StreamDialect)
  static constexpr StringLiteral getDialectNamespace() { return "stream"; }
  explicit StreamDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

/// The memory space that the threads of a workgroup share. A `memref` would not
/// take an opaque one.
struct WorkgroupSpaceAttr
    : Attribute::AttrBase<WorkgroupSpaceAttr, Attribute, AttributeStorage> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WorkgroupSpaceAttr)
  using Base::Base;
  static constexpr StringLiteral name = "gpu.address_space";
  static constexpr StringLiteral text = "address_space<workgroup>";
};

/// Stands in for the GPU dialect, of which a kernel needs two ops.
struct ThreadsDialect : OpaqueDialect<ThreadsDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ThreadsDialect)
  static constexpr StringLiteral getDialectNamespace() { return "gpu"; }
  explicit ThreadsDialect(MLIRContext *context) : OpaqueDialect(context) {
    addAttributes<WorkgroupSpaceAttr>();
  }
  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    if (parser.getFullSymbolSpec() == WorkgroupSpaceAttr::text)
      return WorkgroupSpaceAttr::get(getContext());
    return OpaqueDialect::parseAttribute(parser, type);
  }
  void printAttribute(Attribute, DialectAsmPrinter &printer) const override {
    printer << WorkgroupSpaceAttr::text;
  }
};

struct UtilDialect : OpaqueDialect<UtilDialect> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(UtilDialect)
  static constexpr StringLiteral getDialectNamespace() { return "util"; }
  explicit UtilDialect(MLIRContext *context) : OpaqueDialect(context) {}
};

} // namespace mlir::tflower

#endif // TFLOWER_IREE_DIALECTS_H
