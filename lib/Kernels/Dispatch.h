//===- Dispatch.h - Hands kernels to IREE -----------------------*- C++ -*-===//

#ifndef TFLOWER_LIB_KERNELS_DISPATCH_H
#define TFLOWER_LIB_KERNELS_DISPATCH_H

#include "VectorUnit.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tflower {

/// A kernel and the `flow.dispatch` op that is to run it. The function takes
/// the op's arguments, and then a binding for each result that is not tied.
struct Dispatch {
  Operation *op;
  OwningOpRef<func::FuncOp> function;
  /// The dispatches before it that write the scalars which it has no room for.
  std::vector<Dispatch> helpers = {};
};

/// The operands of a `flow.dispatch` op, by their role.
struct DispatchOperands {
  DispatchOperands() = default;
  explicit DispatchOperands(Operation *op);
  void assignTo(Operation *op) const;
  Operation *createOp(ImplicitLocOpBuilder &b, TypeRange results) const;
  /// The dynamic sizes of one of the op's results.
  SmallVector<Value> getSizes(OpResult result) const;

  SmallVector<Value> workgroups, arguments;
  /// The dynamic sizes of the tensors, one after the other.
  SmallVector<Value> argumentSizes, resultSizes;
};

Type getBindingType(MLIRContext *context);

/// How many more words of 32 bits the kernel could take as arguments.
int64_t countFreeWords(func::FuncOp function, const VectorUnit &unit);

constexpr StringLiteral deviceQueryName = "hal.device.query";
/// How many workgroups the device runs at once, as an index.
Value queryThreads(ImplicitLocOpBuilder &b);

/// Makes executables of the kernels, and points the ops to them. Kernels that
/// are equal, or differ only in a few integers, share one. It fails only if it
/// is interrupted.
LogicalResult createExecutables(MutableArrayRef<Dispatch> dispatches,
                                SymbolTable &symbols, const VectorUnit &unit);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_DISPATCH_H
