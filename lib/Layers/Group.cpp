//===- Group.cpp - The ops of one kernel ----------------------------------===//

#include "Group.h"
#include "Arithmetic.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tflower;

Group::Group(Operation *op)
    : op(op), result(op->getResult(0)), yielded(layer::getYielded(op)),
      layer(Layer::read(op)),
      reduction(yielded.getDefiningOp<layer::ReduceOp>()) {
  for (Operation *inner : getInlined()) {
    if (auto concat = dyn_cast<tensor::ConcatOp>(inner))
      join = concat;
    if (auto reduce = dyn_cast<layer::ReduceOp>(inner); reduce && !reduction)
      rowReductions.push_back(reduce);
  }
}

bool Group::hasControlFlow() const {
  return llvm::any_of(getInlined(), layer::hasControlFlow);
}

int64_t Group::countInstructions() const {
  int64_t count = 0;
  for (Operation *inner : getInlined())
    if (auto map = dyn_cast<linalg::LinalgOp>(inner))
      for (Operation &scalar : map.getBlock()->without_terminator())
        count += tflower::countInstructions(&scalar);
  return count;
}

bool tflower::ignoresIndices(Operation *op) {
  return ignoresIndicesBut(op, [](OpOperand &) { return false; });
}

bool tflower::ignoresIndicesBut(Operation *op,
                                function_ref<bool(OpOperand &)> isExcepted) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map)
    return !isa<tensor::ExtractSliceOp>(op);
  return !map.hasIndexSemantics() && !layer::hasControlFlow(op) &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
           return isAligned(use) ||
                  map.getMatchingIndexingMap(&use).isConstant() ||
                  isExcepted(use);
         });
}

bool tflower::keepsLastAxis(Operation *reshape) {
  ArrayRef<int64_t> last = getShape(reshape->getOperand(0)).take_back();
  if (ShapedType::isStaticShape(last) &&
      last == getShape(reshape->getResult(0)).take_back())
    return true;
  auto groups = reshape->getAttrOfType<ArrayAttr>("reassociation");
  return !groups || (!groups.empty() &&
                     cast<ArrayAttr>(groups.getValue().back()).size() == 1);
}

std::optional<SmallVector<std::pair<int64_t, int64_t>>>
tflower::matchAxes(Operation *reshape) {
  auto listAxes = [](Value tensor) {
    return llvm::filter_to_vector(
        llvm::seq<int64_t>(getShape(tensor).size()),
        [&](int64_t axis) { return getShape(tensor)[axis] != 1; });
  };
  auto from = listAxes(reshape->getOperand(0)),
       to = listAxes(reshape->getResult(0));
  // Each op only splits or only merges, so equal counts mean that it does
  // neither.
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(reshape) ||
      from.size() != to.size())
    return std::nullopt;
  return llvm::map_to_vector(llvm::seq(from.size()), [&](size_t i) {
    return std::pair(from[i], to[i]);
  });
}

bool tflower::isAligned(OpOperand &use) {
  auto map = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return map &&
         map.getMatchingIndexingMap(&use) == map.getIndexingMapsArray().back();
}

bool tflower::spreadsOverRows(OpOperand &use) {
  auto map = cast<linalg::LinalgOp>(use.getOwner());
  ArrayRef<int64_t> shape = getShape(map->getResult(0));
  ArrayRef<AffineExpr> indices = map.getMatchingIndexingMap(&use).getResults();
  if (shape.empty() || map.isDpsInit(&use) || indices.size() != shape.size() ||
      !map.getIndexingMapsArray().back().isIdentity() ||
      getShape(use.get()).back() != 1 ||
      !isa<AffineConstantExpr>(indices.back()))
    return false;
  return llvm::all_of(llvm::enumerate(indices.drop_back()), [&](auto index) {
    return index.value() ==
               getAffineDimExpr(index.index(), map->getContext()) ||
           (shape[index.index()] == 1 &&
            getShape(use.get())[index.index()] == 1);
  });
}

/// Whether a map reads the same elements of an operand for each of its rows.
static bool spreadsOverColumns(OpOperand &use) {
  auto map = cast<linalg::LinalgOp>(use.getOwner());
  ArrayRef<int64_t> shape = getShape(map->getResult(0));
  return !map.isDpsInit(&use) &&
         map.getIndexingMapsArray().back().isIdentity() &&
         llvm::all_of(map.getMatchingIndexingMap(&use).getResults(),
                      [&](AffineExpr index) {
                        auto loop = dyn_cast<AffineDimExpr>(index);
                        return !loop ||
                               loop.getPosition() + 1 == shape.size() ||
                               shape[loop.getPosition()] == 1;
                      });
}

bool tflower::repeatsInBlocks(OpOperand &use, int64_t length) {
  return getShape(use.getOwner()->getResult(0)).take_back() ==
             ArrayRef(length) &&
         !isAligned(use) && (spreadsOverRows(use) || spreadsOverColumns(use));
}

OpOperand *Group::takeAddend() {
  if (!layer || !layer->getSumType().isInteger(32))
    return nullptr;
  Value sums = layer->sums;
  while (sums.hasOneUse() && layer::isReshape(*sums.user_begin()))
    sums = sums.user_begin()->getResult(0);
  auto map = sums.hasOneUse() ? dyn_cast<linalg::GenericOp>(*sums.user_begin())
                              : nullptr;
  if (!map || !isAligned(*sums.use_begin()) ||
      getShape(sums).take_back() != ArrayRef(layer->channels))
    return nullptr;
  Value sum = map.getMatchingBlockArgument(&*sums.use_begin());
  auto add =
      sum.hasOneUse() ? dyn_cast<arith::AddIOp>(*sum.user_begin()) : nullptr;
  auto other = add ? dyn_cast<BlockArgument>(add.getRhs()) : nullptr;
  if (!other || add.getLhs() != sum || other.getOwner() != map.getBody())
    return nullptr;
  OpOperand *addend = map.getMatchingOpOperand(other);
  if (map.isScalar(addend) || !spreadsOverColumns(*addend))
    return nullptr;
  skipped = add;
  return addend;
}

bool Group::suitsBlocks(int64_t length) const {
  return llvm::all_of(getInlined(), [&](Operation *inner) {
    return ignoresIndicesBut(
        inner, [&](OpOperand &use) { return repeatsInBlocks(use, length); });
  });
}

int64_t tflower::getInnerAxis(Value tensor) {
  ArrayRef<int64_t> shape = getShape(tensor);
  while (shape.size() > 1 && shape.back() == 1)
    shape = shape.drop_back();
  return static_cast<int64_t>(shape.size()) - 1;
}

int64_t tflower::getBlockSide(Operation *op, const VectorUnit &unit) {
  auto transpose = dyn_cast_if_present<linalg::TransposeOp>(op);
  if (!transpose || op->hasAttr(undoneName) ||
      transpose.getPermutation().empty() ||
      transpose.getPermutation()[getInnerAxis(transpose.getInit())] ==
          getInnerAxis(transpose.getInput()))
    return 0;
  int64_t side = unit.getLanes();
  for (Value tensor : op->getOperands())
    if (int64_t size = getShape(tensor)[getInnerAxis(tensor)];
        ShapedType::isStatic(size))
      side = std::min(side, size);
  return unit.getFilledLanes(side);
}

/// Whether `op` gives a fill or the like, which is not worth keeping.
static bool isQuicklyMade(Operation *op) {
  if (layer::isReshape(op))
    return isQuicklyMade(op->getOperand(0).getDefiningOp());
  constexpr size_t fewOps = 3;
  auto map = dyn_cast_if_present<linalg::GenericOp>(op);
  return map && map.getNumDpsInputs() == 0 && layer::isMap(map) &&
         map.getBody()->getOperations().size() <= fewOps &&
         map.getOps<tensor::ExtractOp>().empty() && !layer::hasControlFlow(map);
}

DenseSet<Operation *> tflower::findConstantOps(func::FuncOp function) {
  DenseSet<Operation *> constant;
  for (Operation &op : function.getOps()) {
    SetVector<Value> used(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), used);
    if (isPure(&op) &&
        !isa<layer::ConcurrencyOp, layer::DispatchOp, layer::SortOp>(op) &&
        llvm::all_of(used, [&](Value value) {
          return constant.contains(value.getDefiningOp());
        }))
      constant.insert(&op);
  }
  if (!VectorUnit::find(function))
    return constant;
  for (Block &block : llvm::reverse(function))
    for (Operation &op : llvm::reverse(block))
      if (isQuicklyMade(&op) && llvm::none_of(op.getUsers(), [&](auto *user) {
            return constant.contains(user);
          }))
        constant.erase(&op);
  return constant;
}
