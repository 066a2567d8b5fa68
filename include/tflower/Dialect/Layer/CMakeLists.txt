set(LLVM_TARGET_DEFINITIONS LayerBase.td)
mlir_tablegen(LayerDialect.h.inc -gen-dialect-decls)
mlir_tablegen(LayerDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(LayerEnums.h.inc -gen-enum-decls)
mlir_tablegen(LayerEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(LayerAttrs.h.inc -gen-attrdef-decls)
mlir_tablegen(LayerAttrs.cpp.inc -gen-attrdef-defs)

set(LLVM_TARGET_DEFINITIONS LayerOps.td)
mlir_tablegen(LayerOps.h.inc -gen-op-decls)
mlir_tablegen(LayerOps.cpp.inc -gen-op-defs)

add_public_tablegen_target(TFLowerLayerIncGen)
