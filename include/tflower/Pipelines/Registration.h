//===- Registration.h - What a tool needs to run TFLower --------*- C++ -*-===//

#ifndef TFLOWER_PIPELINES_REGISTRATION_H
#define TFLOWER_PIPELINES_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::tflower {

/// Adds every dialect that some stage of a model uses.
void registerDialects(DialectRegistry &registry);

/// Registers our passes and pipelines, and upstream's general clean-ups.
void registerPassesAndPipelines();

} // namespace mlir::tflower

#endif // TFLOWER_PIPELINES_REGISTRATION_H
