//===- Arena.h - Lets kernels reuse one piece of memory ---------*- C++ -*-===//
//
// IREE gives tensors of different dynamic sizes memory of their own, and
// allocates it anew in each call. So those that only kernels see lie in an
// arena instead: a global that outlives the call, and grows when it has to.
//
// Which tensor lies above which is settled at compile time, for typical sizes.
// The offsets follow at run time, so the order is right for any size.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_ARENA_H
#define TFLOWER_LIB_KERNELS_ARENA_H

#include "Dispatch.h"

namespace mlir::tflower {

class Arena {
public:
  explicit Arena(SymbolTable &symbols) : symbols(symbols) {}

  /// Moves tensors of the function's first block into the arena. `dispatches`
  /// are in the order of their ops, which it replaces.
  void adopt(func::FuncOp function, MutableArrayRef<Dispatch> dispatches);

private:
  FlatSymbolRefAttr getGlobal();

  SymbolTable &symbols;
  FlatSymbolRefAttr global;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_ARENA_H
