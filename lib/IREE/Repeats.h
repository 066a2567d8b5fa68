//===- Repeats.h - Lets a runtime call a program without IREE ---*- C++ -*-===//
//
// IREE's machine takes longer for a call than a small model does. Where all
// that it does is to work out a program's arguments from the inputs' sizes, the
// program writes those to a record. For further calls at the same sizes,
// `_runtime/repeats.py` puts in the tensors' addresses, and calls it directly.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_IREE_REPEATS_H
#define TFLOWER_LIB_IREE_REPEATS_H

#include "Functions.h"
#include "tflower/Dialect/Layer/LayerOps.h"

namespace mlir::tflower {

/// If calls of the program's function can be repeated, tells the runtime how,
/// in the function's reflection, and returns true.
bool offerRepeats(layer::ProgramOp op, ArrayRef<StringAttr> messages);

/// Adds the function of C that takes a record, calls `leader` with it, and
/// returns what that does. Returns its name.
std::string buildRepeater(ModuleOp module, func::FuncOp leader,
                          const Architecture &architecture);

/// Writes the leader's arguments to the record at `address`, unless that is 0.
void writeRecord(Scalar address, StringRef repeater, ArrayRef<Scalar> arguments,
                 const Architecture &architecture);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_REPEATS_H
