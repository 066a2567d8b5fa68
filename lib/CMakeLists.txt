file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(TFLower STATIC ${sources})
target_include_directories(TFLower PRIVATE . PUBLIC $<INSTALL_INTERFACE:include>)
add_dependencies(TFLower TFLowerLayerIncGen TFLowerTFLIncGen TFLowerPassesIncGen)

# Most of a file's compile time goes into MLIR's headers.
option(TFLOWER_UNITY_BUILD "Compile each folder as one unit, for a quick build from clean" ON)
set_target_properties(TFLower PROPERTIES
  UNITY_BUILD ${TFLOWER_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
target_precompile_headers(TFLower PRIVATE Precompiled.h)

target_link_libraries(TFLower PUBLIC
  LLVMTargetParser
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
# MLIR's archives refer to parts of LLVM that we neither call nor link.
target_link_options(TFLower INTERFACE -Wl,--gc-sections)
