//===- Loops.h - Loops that run inside a sequence ---------------*- C++ -*-===//

#ifndef TFLOWER_LIB_SEQUENCES_LOOPS_H
#define TFLOWER_LIB_SEQUENCES_LOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Turns the loops of blocks that a sequence can hold into `scf.while` ops.
void raiseLoops(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_SEQUENCES_LOOPS_H
