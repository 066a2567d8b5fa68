set(LLVM_TARGET_DEFINITIONS TFLBase.td)
mlir_tablegen(TFLDialect.h.inc -gen-dialect-decls)
mlir_tablegen(TFLDialect.cpp.inc -gen-dialect-defs)

set(LLVM_TARGET_DEFINITIONS TFLOps.td)
mlir_tablegen(TFLOps.h.inc -gen-op-decls)
mlir_tablegen(TFLOps.cpp.inc -gen-op-defs)

add_public_tablegen_target(TFLowerTFLIncGen)
