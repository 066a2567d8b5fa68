//===- Passes.h - TFLower's passes ------------------------------*- C++ -*-===//

#ifndef TFLOWER_PASSES_H
#define TFLOWER_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tflower {

/// Marks a function whose sizes are checked, and whose broadcasts of dynamic
/// sizes are explicit.
constexpr StringLiteral sizesResolvedAttrName = "tflower.sizes_resolved";

/// Marks a `cf.assert` that the ops after it do not rely on to be safe.
constexpr StringLiteral mayWaitAttrName = "tflower.may_wait";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tflower/Passes.h.inc"

} // namespace mlir::tflower

#endif // TFLOWER_PASSES_H
