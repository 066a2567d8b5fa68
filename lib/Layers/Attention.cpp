//===- Attention.cpp - Finds attention over a cache -----------------------===//

#include "Attention.h"
#include "StridedView.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;
using layer::skipReshapes;

static bool hasStaticFloats(Operation *op) {
  return llvm::all_of(op->getOperandTypes(), [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
           tensor.getElementType().isF32();
  });
}

SmallVector<OpOperand *> tflower::matchMap(Value tensor, StringRef name) {
  auto map = skipReshapes(tensor).getDefiningOp<linalg::GenericOp>();
  if (!map || !layer::isMap(map) ||
      !map.getIndexingMapsArray().back().isIdentity())
    return {};
  Operation *op = map.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (!op || op->getName().getStringRef() != name)
    return {};
  SmallVector<OpOperand *> inputs;
  for (Value operand : op->getOperands()) {
    auto argument = dyn_cast<BlockArgument>(operand);
    if (argument && argument.getOwner() == map.getBody())
      inputs.push_back(map.getMatchingOpOperand(argument));
    else if (matchPattern(operand, m_OneFloat()))
      inputs.push_back(nullptr);
    else
      return {};
  }
  return inputs;
}

template <typename Op>
static SmallVector<OpOperand *> matchStaticMap(Value tensor) {
  Operation *map = skipReshapes(tensor).getDefiningOp();
  return map && hasStaticFloats(map) ? matchMap(tensor, Op::getOperationName())
                                     : SmallVector<OpOperand *>();
}

/// What a map reads from an operand, element for element, or null.
static Value getAligned(OpOperand *operand) {
  if (!operand)
    return {};
  auto map = cast<linalg::LinalgOp>(operand->getOwner());
  ArrayRef<int64_t> shape = getShape(map->getResult(0));
  int64_t previous = -1;
  for (AffineExpr index : map.getMatchingIndexingMap(operand).getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      if (std::exchange(previous, loop.getPosition()) >= loop.getPosition())
        return {};
  return llvm::product_of(getShape(operand->get())) == llvm::product_of(shape)
             ? skipReshapes(operand->get())
             : Value();
}

/// Whether a map repeats each element of an operand along a row of `length`.
static bool isPerRow(OpOperand *operand, int64_t length) {
  if (!operand)
    return false;
  auto map = cast<linalg::LinalgOp>(operand->getOwner());
  ArrayRef<int64_t> shape = getShape(map->getResult(0));
  AffineMap indices = map.getMatchingIndexingMap(operand);
  return !shape.empty() && shape.back() == length &&
         indices.getNumResults() == shape.size() &&
         getShape(operand->get()).drop_back() == shape.drop_back() &&
         getShape(operand->get()).back() == 1 &&
         llvm::all_of(llvm::enumerate(indices.getResults()), [](auto index) {
           auto loop = dyn_cast<AffineDimExpr>(index.value());
           return !loop || loop.getPosition() == index.index();
         });
}

/// Whether `tensor` folds the rows of `rows` with `Op`, from `isStart`.
template <typename Op>
static bool foldsRows(Value tensor, Value rows, int64_t length,
                      function_ref<bool(const APFloat &)> isStart) {
  auto reduce =
      tensor ? skipReshapes(tensor).getDefiningOp<linalg::ReduceOp>() : nullptr;
  if (!reduce || reduce.getInputs().size() != 1 ||
      skipReshapes(reduce.getInputs()[0]) != rows ||
      !isa<Op>(reduce.getBody()->front()) ||
      reduce.getBody()->getOperations().size() != 2)
    return false;
  ArrayRef<int64_t> shape = getShape(reduce.getInputs()[0]);
  auto fill = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  APFloat start(0.0);
  return shape.back() == length &&
         reduce.getDimensions() ==
             ArrayRef(static_cast<int64_t>(shape.size()) - 1) &&
         fill && matchPattern(fill.value(), m_ConstantFloat(&start)) &&
         isStart(start);
}

/// The input of the softmax over rows of `length` that gives `weights`, or
/// null.
static Value matchSoftmax(Value weights, int64_t length) {
  SmallVector<OpOperand *> shares = matchStaticMap<arith::MulFOp>(weights);
  Value powers = shares.empty() ? Value() : getAligned(shares[0]);
  if (!powers || !isPerRow(shares[1], length))
    return {};
  SmallVector<OpOperand *> inverse =
      matchStaticMap<arith::DivFOp>(shares[1]->get());
  SmallVector<OpOperand *> exponent = matchStaticMap<math::ExpOp>(powers);
  if (inverse.empty() || inverse[0] || exponent.empty() ||
      !getAligned(exponent[0]) ||
      !foldsRows<arith::AddFOp>(getAligned(inverse[1]), powers, length,
                                std::mem_fn(&APFloat::isZero)))
    return {};
  SmallVector<OpOperand *> shifted =
      matchStaticMap<arith::SubFOp>(exponent[0]->get());
  Value scores = shifted.empty() ? Value() : getAligned(shifted[0]);
  return scores && isPerRow(shifted[1], length) &&
                 foldsRows<arith::MaximumFOp>(shifted[1]->get(), scores, length,
                                              std::mem_fn(&APFloat::isNegative))
             ? scores
             : Value();
}

static bool isPlainProduct(linalg::BatchMatmulOp op) {
  auto fill = op ? op.getOutputs()[0].getDefiningOp<linalg::FillOp>() : nullptr;
  return fill && matchPattern(fill.value(), m_AnyZeroFloat()) &&
         !op.hasUserDefinedMaps() && hasStaticFloats(op);
}

/// The product that `view` is, in its own order.
static linalg::BatchMatmulOp getProduct(const StridedView &view) {
  auto product = view.source.getDefiningOp<linalg::BatchMatmulOp>();
  if (!isPlainProduct(product))
    return nullptr;
  int64_t count = llvm::product_of(getShape(view.source));
  auto axes = view.split(count);
  int64_t viewed = 1;
  for (StridedView::Run run : view.runs)
    viewed *= run.size;
  return viewed == count && axes && axes->front().size() == 1 &&
                 axes->front()[0].stride == 1
             ? product
             : nullptr;
}

/// The strides of a view of [matrix, row, column], as `layer.attention` takes
/// them, or null. Rows may have several runs only if they count as matrices.
static DenseI64ArrayAttr getStrides(const StridedView &view,
                                    ArrayRef<int64_t> shape, bool mergesRows) {
  auto axes = view.split(shape);
  if (!axes || (*axes)[2].size() != 1 ||
      (!mergesRows && (*axes)[1].size() != 1))
    return {};
  SmallVector<int64_t> numbers;
  for (ArrayRef<StridedView::Run> runs : *axes)
    for (StridedView::Run run : runs)
      numbers.append({run.size, run.stride});
  bool fits = numbers.back() == 1 || (!mergesRows && numbers.end()[-3] == 1);
  return fits ? DenseI64ArrayAttr::get(view.source.getContext(), numbers)
              : nullptr;
}

static void formOne(linalg::BatchMatmulOp mixing) {
  ArrayRef<int64_t> shape = getShape(mixing.getInputs()[0]);
  Value logits = matchSoftmax(mixing.getInputs()[0], shape[2]);
  if (!logits || shape[1] >= shape[2])
    return;
  StridedView scores = StridedView::trace(logits);
  std::optional<StridedView> mask;
  if (SmallVector<OpOperand *> terms = matchStaticMap<arith::AddFOp>(logits);
      !terms.empty() && terms[0] && terms[1]) {
    bool isSwapped = !getProduct(StridedView::trace(*terms[0]));
    scores = StridedView::trace(*terms[isSwapped]);
    mask = StridedView::trace(*terms[!isSwapped]);
  }
  // Without a mask to skip by, tiles of several queries are quicker.
  linalg::BatchMatmulOp product = getProduct(scores);
  if (!product || getShape(scores.source) != shape ||
      (mask ? mask->factor != 1 : shape[1] > 1))
    return;

  std::array<Value, 3> operands{product.getInputs()[0], product.getInputs()[1],
                                mixing.getInputs()[1]};
  SmallVector<StridedView> views;
  SmallVector<DenseI64ArrayAttr> strides;
  for (Value operand : operands) {
    views.push_back(StridedView::trace(operand));
    strides.push_back(
        getStrides(views.back(), getShape(operand), strides.empty()));
  }
  DenseI64ArrayAttr maskStrides =
      mask ? getStrides(*mask, shape, true) : nullptr;
  auto fillsVectors = [](int64_t size) {
    return size % layer::AttentionOp::minWidth == 0;
  };
  if (llvm::is_contained(strides, nullptr) || (mask && !maskStrides) ||
      views[2].factor != 1 ||
      !llvm::all_of(getShape(operands[1]).drop_front(), fillsVectors) ||
      !fillsVectors(getShape(operands[2])[2]))
    return;
  ImplicitLocOpBuilder b(mixing.getLoc(), mixing);
  auto scale =
      static_cast<float>(scores.factor * views[0].factor * views[1].factor);
  mixing->replaceAllUsesWith(layer::AttentionOp::create(
      b, mixing->getResultTypes()[0], views[0].source, views[1].source,
      views[2].source, mask ? mask->source : Value(), strides[0], strides[1],
      strides[2], maskStrides, b.getF32FloatAttr(scale)));
}

void tflower::formAttention(func::FuncOp function) {
  for (auto op : llvm::to_vector(function.getOps<linalg::BatchMatmulOp>()))
    if (isPlainProduct(op))
      formOne(op);
}
