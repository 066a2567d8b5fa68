//===- Annexes.h - Kernels in executables of their own ----------*- C++ -*-===//
//
// IREE compiles an executable on one thread, and several at once. So a large
// model moves some kernels to annexes. Before a program, a dispatch of each
// annex writes down the address through which the program calls them.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_IREE_ANNEXES_H
#define TFLOWER_LIB_IREE_ANNEXES_H

#include "Functions.h"

namespace mlir::tflower {

/// A step names a kernel by a word: its number in the programs' own executable,
/// or else that in its annex plus what that annex has written.
struct KernelPlace {
  /// 0 for the programs' own executable.
  int64_t annex = 0;
  int64_t number = 0;
};

constexpr int64_t maxAnnexes = 3;

struct Annex {
  OwningOpRef<ModuleOp> module;
  /// Its export, which takes a board and writes the word of its own number.
  func::FuncOp locator;
};

/// Moves kernels from `module` to the `annexes` that they are worth, which
/// needs an `architecture`. Each takes the address of its arguments, and a
/// workgroup. Returns a function that takes a kernel's word before those.
func::FuncOp placeKernels(ModuleOp module, ArrayRef<func::FuncOp> kernels,
                          const Architecture *architecture,
                          SmallVectorImpl<Annex> &annexes,
                          DenseMap<Operation *, KernelPlace> &places);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_ANNEXES_H
