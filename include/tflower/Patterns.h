//===- Patterns.h - TFLower's rewrite patterns ------------------*- C++ -*-===//
//
// For a compiler that composes passes of its own.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_PATTERNS_H
#define TFLOWER_PATTERNS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir {
class ConversionTarget;
class TypeConverter;
} // namespace mlir

namespace mlir::tflower {

class ExtentMaterializer;
class ShapeAnalysis;

/// Those of `tfl-fold-weights`, for the walk driver.
void populateFoldWeightsPatterns(RewritePatternSet &patterns);

/// The types and the legal ops of `convert-tfl-to-tosa`.
void populateTFLToTosaTypeConversions(TypeConverter &converter);
void configureTFLToTosaTarget(ConversionTarget &target,
                              const TypeConverter &converter);

/// Those of `convert-tfl-to-tosa`, for one function whose shapes are resolved
/// and whose ends are not quantised uint8. `shapes` has swept it with
/// `trustTypes`, and refers to its values. So the conversion has to allow
/// rollback, which keeps those in place, and must not fold.
void populateTFLToTosaPatterns(RewritePatternSet &patterns,
                               const TypeConverter &converter,
                               ShapeAnalysis &shapes,
                               ExtentMaterializer &materializer);

/// Those that `convert-tosa-to-linalg` applies with the walk driver, before
/// upstream's. Unless `sizesResolved`, a dynamic size of 1 broadcasts.
void populateTosaToLinalgPatterns(RewritePatternSet &patterns,
                                  bool sizesResolved);

/// Those of `tflower-prepare-for-gpu`, for the walk driver.
void populatePrepareForGPUPatterns(RewritePatternSet &patterns);

} // namespace mlir::tflower

#endif // TFLOWER_PATTERNS_H
