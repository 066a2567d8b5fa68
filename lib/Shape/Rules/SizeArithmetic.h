//===- SizeArithmetic.h - What elementwise ops do to sizes ------*- C++ -*-===//

#ifndef TFLOWER_LIB_SHAPE_RULES_SIZEARITHMETIC_H
#define TFLOWER_LIB_SHAPE_RULES_SIZEARITHMETIC_H

#include "tflower/Shape/ShapeAnalysis.h"

namespace mlir::tflower {

/// An element of the result of `op`, given one of each operand, if an extent
/// can state it. It adds the checks that the op's lowering would make.
std::optional<Extent> computeElement(Operation *op, ArrayRef<Extent> x,
                                     ShapeAnalysis &shapes);

} // namespace mlir::tflower

#endif // TFLOWER_LIB_SHAPE_RULES_SIZEARITHMETIC_H
