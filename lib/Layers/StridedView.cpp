//===- StridedView.cpp - Where a tensor's elements come from --------------===//

#include "StridedView.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

static bool isStatic(Value tensor) {
  return cast<ShapedType>(tensor.getType()).hasStaticShape();
}

static StridedView getStored(Value tensor) {
  StridedView view{tensor, {}};
  if (int64_t count = llvm::product_of(getShape(tensor)); count > 1)
    view.runs.push_back({count, 1});
  return view;
}

/// The input that a map only copies or scales, and the factor.
static std::optional<std::pair<OpOperand *, double>>
readScaling(linalg::LinalgOp map) {
  auto getOperand = [&](Value element) -> OpOperand * {
    auto argument = dyn_cast<BlockArgument>(element);
    return argument && argument.getOwner() == map.getBlock()
               ? map.getMatchingOpOperand(argument)
               : nullptr;
  };
  Value yielded = map.getBlock()->getTerminator()->getOperand(0);
  if (OpOperand *copied = getOperand(yielded))
    return std::pair(copied, 1.0);
  auto product = yielded.getDefiningOp<arith::MulFOp>();
  for (unsigned side = 0; product && side < 2; ++side) {
    OpOperand *scaled = getOperand(product->getOperand(side));
    Value other = product->getOperand(1 - side);
    OpOperand *splat = getOperand(other);
    APFloat factor(0.0);
    if (scaled &&
        matchPattern(splat ? splat->get() : other, m_ConstantFloat(&factor)))
      return std::pair(scaled, factor.convertToDouble());
  }
  return std::nullopt;
}

StridedView StridedView::trace(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (layer::isReshape(op) && isStatic(op->getOperand(0)))
    return trace(op->getOperand(0));
  auto scaling = op && layer::isMap(op)
                     ? readScaling(cast<linalg::LinalgOp>(op))
                     : std::nullopt;
  if (!scaling || !isa<ShapedType>(scaling->first->get().getType()) ||
      !isStatic(scaling->first->get()))
    return getStored(tensor);
  StridedView view = trace(*scaling->first);
  view.factor *= scaling->second;
  return view;
}

StridedView StridedView::trace(OpOperand &operand) {
  auto map = cast<linalg::LinalgOp>(operand.getOwner());
  StridedView view = trace(operand.get());
  if (!view.split(getShape(operand.get())))
    view = getStored(operand.get());
  SmallVector<Runs> axes = *view.split(getShape(operand.get()));

  AffineMap indices = map.getMatchingIndexingMap(&operand);
  view.runs.clear();
  for (auto [loop, size] :
       llvm::zip_equal(map.getIndexingMapsArray().back().getResults(),
                       getShape(map->getResult(0))))
    if (std::optional<unsigned> axis = indices.getResultPosition(loop))
      llvm::append_range(view.runs, axes[*axis]);
    else if (size > 1)
      view.runs.push_back({size, 0});
  return view;
}

std::optional<SmallVector<StridedView::Runs>>
StridedView::split(ArrayRef<int64_t> shape) const {
  // Neighbours that continue each other are one run.
  Runs rest;
  for (Run run : llvm::reverse(runs))
    if (!rest.empty() && run.stride == rest.back().size * rest.back().stride)
      rest.back().size *= run.size;
    else
      rest.push_back(run);

  SmallVector<Runs> axes;
  for (int64_t left : shape) {
    Runs &own = axes.emplace_back();
    while (left > 1) {
      if (rest.empty())
        return std::nullopt;
      Run &next = rest.back();
      int64_t size = std::min(left, next.size);
      if (left % size != 0 || next.size % size != 0)
        return std::nullopt;
      left /= size;
      next.size /= size;
      own.push_back({size, next.size * next.stride});
      if (next.size == 1)
        rest.pop_back();
    }
  }
  return axes;
}
