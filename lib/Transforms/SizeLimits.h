//===- SizeLimits.h - Checks that keep sizes within bounds ------*- C++ -*-===//

#ifndef TFLOWER_LIB_TRANSFORMS_SIZELIMITS_H
#define TFLOWER_LIB_TRANSFORMS_SIZELIMITS_H

#include "tflower/Builders/Scalar.h"
#include "tflower/Shape/ExtentMaterializer.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include <set>

namespace mlir::tflower {

/// The checks run in the order of the ops, and each size is a small formula of
/// sizes that have passed theirs. So no size can overflow.
class SizeLimits {
public:
  SizeLimits(func::FuncOp function, ShapeAnalysis &shapes,
             ExtentMaterializer &materializer)
      : function(function), shapes(shapes), materializer(materializer),
        b(function.getLoc(), function) {}

  /// Checks the element count of an argument or a result of `op`. It fails if
  /// the tensor is too large in every run.
  LogicalResult limitElements(Operation *op, Value tensor);
  /// The analysis reasons about whole numbers, where the model's own arithmetic
  /// on sizes would wrap around.
  void limitContents(OpResult result);
  /// Checks the bytes of all tensors together. It comes after the other checks,
  /// and fails if no run can pass.
  LogicalResult limitMemory();

private:
  /// The dynamic sizes of a tensor.
  using Family = std::vector<Extent::Key>;
  using BytesByFamily = std::map<Family, int64_t>;

  Family getFamily(Value tensor);
  /// For each unit of the tensor's dynamic sizes.
  int64_t getBytes(Value tensor);
  void findPeaks(Block &block, BytesByFamily &alive);
  /// Adds the peak of the tensor's family to `total`, unless it is counted.
  Scalar addFamily(Scalar total, Value tensor, std::set<Family> &counted);
  /// Counts the families whose sizes depend on data, each where it first
  /// occurs.
  void limitMemoryInPlace(Block &block, Value total, std::set<Family> counted);
  void require(Scalar holds, Operation *op, const Twine &problem);

  func::FuncOp function;
  ShapeAnalysis &shapes;
  ExtentMaterializer &materializer;
  ImplicitLocOpBuilder b;
  std::set<std::vector<Extent::Key>> limitedShapes;
  std::set<std::pair<Extent::Key, unsigned>> limitedContents;
  BytesByFamily peaks;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_TRANSFORMS_SIZELIMITS_H
