# find_package(TFLower) gives the target TFLower::TFLower, and MLIR's targets.

include("${CMAKE_CURRENT_LIST_DIR}/StaticMLIR.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TFLowerTargets.cmake")
