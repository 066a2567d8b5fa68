//===- Functions.h - Functions of an executable, and of C -------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_FUNCTIONS_H
#define TFLOWER_LIB_IREE_FUNCTIONS_H

#include "tflower/Builders/Scalar.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tflower {

/// Adds a function that LLVM keeps apart. `build` gets its arguments, and
/// returns its results. For IREE, it has to come after all that it calls, and
/// only one path of calls may lead to it from each export.
func::FuncOp
buildFunction(ModuleOp module, const Twine &name, TypeRange arguments,
              function_ref<Scalars(ImplicitLocOpBuilder &, Scalars)> build);

/// Makes such a function one that IREE can dispatch.
void makeExport(func::FuncOp function);

/// A function of LLVM's dialect that LLVM keeps apart. `result` may be null.
Operation *createLLVMFunction(ImplicitLocOpBuilder &b, StringRef name,
                              TypeRange arguments, Type result);
Operation *buildLLVMCall(ImplicitLocOpBuilder &b, StringRef callee,
                         ValueRange arguments, TypeRange results);

/// Adds a function that C can call, from `words` words to one. Only LLVM's own
/// dialect can give its address.
void buildCallback(ModuleOp module, StringRef name, size_t words,
                   function_ref<Scalar(Scalars)> build);
Scalar getCallbackAddress(ImplicitLocOpBuilder &b, StringRef name);

/// What differs between instruction sets.
struct Architecture {
  StringLiteral name;
  /// Jumps to the fifth argument of a function. IREE refuses indirect calls.
  StringLiteral jump;
  /// Tells the core that its thread is waiting.
  StringLiteral pause;
  /// Copy the FPU's mode, such as whether it flushes denormals, to and from the
  /// word at the address `$1`.
  StringLiteral saveMode, loadMode;

  /// Null if there is none of that name.
  static const Architecture *find(StringRef name);

  /// Adds what `callAt` needs. Each function that uses that needs its own.
  void declareJump(ModuleOp module, StringRef jumpName) const;
  void buildPause(ImplicitLocOpBuilder &b) const;
  void saveFloatMode(Scalar address) const;
  void loadFloatMode(Scalar address) const;
};

/// Calls a function of C with up to four words, and returns its `int`.
Scalar callAt(StringRef jumpName, Scalar address, ArrayRef<Scalar> arguments);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_FUNCTIONS_H
