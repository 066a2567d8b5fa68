//===- LateKernels.h - Keeps kernels from IREE's passes ---------*- C++ -*-===//

#ifndef TFLOWER_IREE_LATEKERNELS_H
#define TFLOWER_IREE_LATEKERNELS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::tflower {

/// How the name of the function starts that calls an executable's kernels.
constexpr StringLiteral kernelSwitchName = "run_kernel";

/// Moves the private functions beside those to a new module, and leaves their
/// declarations. IREE can link them in once it is done with the host's code,
/// whose many passes would each have visited them. Those that need no expanding
/// become `llvm.func`, which its passes on kernels skip too. Null if there are
/// none.
OwningOpRef<ModuleOp> detachKernels(ModuleOp module);

} // namespace mlir::tflower

#endif // TFLOWER_IREE_LATEKERNELS_H
