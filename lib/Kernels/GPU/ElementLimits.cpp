//===- ElementLimits.cpp - Holds every tensor to 32-bit indices -----------===//
//
// The shape analysis checks the model's own tensors. Lowerings make further
// ones, such as a padded image or a table of all pairs, which can be larger.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "IREE/CheckOrder.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t maxElements = INT32_MAX;

static void limitBlock(Block &block) {
  // For each set of dynamic sizes, the most static elements that were checked.
  std::map<std::vector<const void *>, int64_t> checked;
  for (Operation &top : llvm::make_early_inc_range(block)) {
    ImplicitLocOpBuilder b(top.getLoc(), &top);
    HostSizes sizes(b);
    auto limit = [&](Value tensor) {
      Scalars dynamic = getScalars(b, sizes.getDynamic(tensor));
      int64_t known = 1;
      for (int64_t size : getShape(tensor))
        if (ShapedType::isStatic(size))
          known = std::min(known * size, maxElements + 1);
      std::vector<const void *> key;
      for (Value size : dynamic)
        key.push_back(size.getAsOpaquePointer());
      llvm::sort(key);
      if (int64_t &most = checked[key]; known > most)
        most = known;
      else
        return;
      Scalar count = Scalar::getIndex(b, known);
      for (Scalar size : dynamic)
        count = min(count, maxElements + 1) * min(size, maxElements + 1);
      if (Value fits = count <= maxElements;
          !getConstantIntValue(fits).value_or(0))
        cf::AssertOp::create(b, fits,
                             getEscapedLayerName(tensor.getDefiningOp()) +
                                 ": a tensor that computes it on a GPU would "
                                 "have 2^31 elements or more");
    };
    if (isa<scf::SCFDialect>(top.getDialect()))
      continue;
    top.walk([&](Operation *op) {
      if (isa<linalg::LinalgOp, tensor::ConcatOp, tensor::PadOp,
              layer::ContractionOp, layer::WindowOp>(op))
        for (Value tensor : op->getResults())
          limit(tensor);
    });
  }
  advanceChecks(block);
}

void tflower::limitElementCounts(func::FuncOp function) {
  llvm::for_each(function, limitBlock);
}
