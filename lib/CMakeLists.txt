file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(TFLower STATIC ${sources})
add_dependencies(TFLower TFLowerDialectIncGen TFLowerPassesIncGen)
target_precompile_headers(TFLower PRIVATE Precompiled.h)

target_link_libraries(TFLower PUBLIC
  MLIRAffineUtils
  MLIRArithDialect
  MLIRComplexDialect
  MLIRControlFlowDialect
  MLIRFuncDialect
  MLIRFuncInlinerExtension
  MLIRFuncTransforms
  MLIRIndexDialect
  MLIRLinalgTransforms
  MLIRMathDialect
  MLIRMemRefTransforms
  MLIRMLProgramDialect
  MLIRQuantDialect
  MLIRSCFToControlFlow
  MLIRTensorInferTypeOpInterfaceImpl
  MLIRTosaToArith
  MLIRTosaToLinalg
  MLIRTosaToSCF
  MLIRTosaToTensor
  MLIRTosaTransforms
  MLIRTransforms
  MLIRVectorDialect
)
