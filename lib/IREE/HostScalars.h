//===- HostScalars.h - Keeps counters out of tensors ------------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_HOSTSCALARS_H
#define TFLOWER_LIB_IREE_HOSTSCALARS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// Whether `op` is inside the code of one element, which runs on the device.
bool isOnDevice(Operation *op);

/// Computes one-element integer tensors, such as a loop's counter, on the host
/// wherever their inputs are there. The host would otherwise wait for the
/// device at each use.
void computeScalarsOnHost(func::FuncOp function);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_HOSTSCALARS_H
