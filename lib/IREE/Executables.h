//===- Executables.h - Lets equal kernels share their code ------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_EXECUTABLES_H
#define TFLOWER_LIB_IREE_EXECUTABLES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::tflower {

/// A kernel and the `flow.dispatch` op that is to run it. The function takes
/// the op's arguments, and then a binding for each result that is not tied.
struct ExportedKernel {
  Operation *op;
  OwningOpRef<func::FuncOp> function;
  /// How many more words of 32 bits it could take as arguments.
  int64_t freeWords;
};

/// Makes executables of the kernels, and points the ops to them. Kernels that
/// are equal, or differ only in a few integers, share one. It fails only if it
/// is interrupted.
LogicalResult createExecutables(MutableArrayRef<ExportedKernel> kernels,
                                SymbolTable &symbols);

/// The attribute with the sizes of a `flow.dispatch` op's workgroups,
/// arguments, argument sizes and result sizes.
constexpr StringLiteral segmentsName = "operandSegmentSizes";

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_EXECUTABLES_H
