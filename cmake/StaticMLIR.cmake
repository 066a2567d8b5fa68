# Finds the distribution's MLIR 22 and makes its targets link statically. The
# Python module then needs no LLVM at run time, and shares a process with the
# copies inside IREE and TensorFlow.

set(TFLOWER_LLVM_PREFIX "/usr/lib/llvm-22"
    CACHE PATH "Where LLVM and MLIR 22 are installed")

set(install_help "TFLower needs LLVM and MLIR 22, which were not found under \
${TFLOWER_LLVM_PREFIX}. On Debian or Ubuntu, install them with
  apt-get install libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools
For an installation elsewhere, set CMAKE_ARGS=-DTFLOWER_LLVM_PREFIX=<prefix>.")

foreach(part lib/cmake/llvm/LLVMConfig.cmake lib/cmake/mlir/MLIRConfig.cmake
             bin/mlir-tblgen)
  if(NOT EXISTS "${TFLOWER_LLVM_PREFIX}/${part}")
    message(FATAL_ERROR "${install_help}")
  endif()
endforeach()

set(LLVM_DIR "${TFLOWER_LLVM_PREFIX}/lib/cmake/llvm")
set(MLIR_DIR "${TFLOWER_LLVM_PREFIX}/lib/cmake/mlir")
find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "${install_help}")
endif()

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
set(MLIR_TABLEGEN_EXE "${TFLOWER_LLVM_PREFIX}/bin/mlir-tblgen")

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

# The packaged MLIR libraries ask for the shared libLLVM.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(libraries)
    list(TRANSFORM libraries REPLACE "^LLVM$" "LLVMSupport;LLVMRemarks")
    set_target_properties(${target} PROPERTIES
                          INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endforeach()

# Nothing that we use needs a solver or compression.
get_target_property(libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX "z3|zstd|ZLIB")
set_target_properties(LLVMSupport PROPERTIES
                      INTERFACE_LINK_LIBRARIES "${libraries}")
