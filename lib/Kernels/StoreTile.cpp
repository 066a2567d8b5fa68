//===- StoreTile.cpp - Runs a group's maps on a layer's registers ---------===//

#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

/// Longer code is not repeated for each row: it would take LLVM long to
/// compile, and gain little over a trip through the stack.
constexpr size_t maxRepeatedOps = 16;

void tflower::storeTile(Kernel &kernel, const Group &group,
                        ArrayRef<Scalar> values, int64_t vectors, int64_t width,
                        function_ref<Position(Scalar, int64_t)> locate) {
  auto count = static_cast<int64_t>(values.size());
  if (count == vectors || countOps(group) <= maxRepeatedOps) {
    for (int64_t i = 0; i < count; ++i)
      Evaluator(kernel, group, width)
          .store(locate(kernel.getIndex(i / vectors), i % vectors), values[i]);
    return;
  }
  Buffer spilled =
      kernel.allocate(count * width, getElementTypeOrSelf(group.layer->result));
  for (int64_t i = 0; i < count; ++i)
    kernel.store(spilled, kernel.getIndex(i * width), values[i]);
  buildLoop(0, kernel.getIndex(count / vectors), 1, [&](Scalar row) {
    for (int64_t v = 0; v < vectors; ++v)
      Evaluator(kernel, group, width)
          .store(locate(row, v),
                 kernel.load(spilled, (row * vectors + v) * width, width));
  });
}

Position tflower::locatePixel(const Group &group, const WindowAxis &down,
                              const WindowAxis &across, Scalar image, Scalar y,
                              Scalar x, Scalar channel) {
  Lanes lanes{channel, /*isRamp=*/true};
  if (llvm::any_of(
          group.inlined,
          llvm::IsaPred<tensor::ExpandShapeOp, tensor::CollapseShapeOp>))
    return {{(image * down.outputSize + y) * across.outputSize + x}, {lanes}};
  return {{}, {{image}, {y}, {x}, lanes}};
}
