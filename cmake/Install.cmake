# The library, its headers and a CMake package, for tools of other projects. A
# wheel leaves them out. To install them:
#   cmake --install build --component Development --prefix DIR

set(development COMPONENT Development EXCLUDE_FROM_ALL)
set(package lib/cmake/TFLower)

install(TARGETS TFLower EXPORT TFLowerTargets ARCHIVE DESTINATION lib ${development})
install(DIRECTORY include/tflower "${PROJECT_BINARY_DIR}/include/tflower"
        DESTINATION include ${development}
        FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td
        PATTERN CMakeFiles EXCLUDE)
install(EXPORT TFLowerTargets NAMESPACE TFLower:: DESTINATION ${package} ${development})
install(FILES cmake/TFLowerConfig.cmake cmake/StaticMLIR.cmake
        DESTINATION ${package} ${development})
