# pip's options for a quick, incremental build in build/. Sourced by the other scripts.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
export CCACHE_BASEDIR=$PWD
# CI builds once, which is quicker with each folder as one unit.
unity=OFF
[[ -z ${CI-} ]] || unity=ON
build_options=(
  --disable-pip-version-check --no-build-isolation -Cbuild-dir=build
  -Ccmake.define.TFLOWER_UNITY_BUILD=$unity
  -Ccmake.define.CMAKE_C_COMPILER=/usr/bin/clang-22
  -Ccmake.define.CMAKE_CXX_COMPILER=/usr/bin/clang++-22
  -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache
  "-Ccmake.define.CMAKE_CXX_FLAGS=-Xclang -fno-pch-timestamp"
  -Ccmake.define.CMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-22
  -Ccmake.define.CMAKE_MODULE_LINKER_FLAGS=-fuse-ld=lld-22
)
