//===- Fusion.cpp - Decides which ops share a kernel ----------------------===//
//
// A group grows backwards from its result. It takes in an op that nothing
// outside it needs, unless the op's elements would be computed many times.
//
//===----------------------------------------------------------------------===//

#include "Fusion.h"
#include "Instructions.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

#include <set>

using namespace mlir;
using namespace mlir::tflower;

/// IREE limits how many buffers and scalars a dispatch has.
constexpr size_t maxInlinedOps = 24;
constexpr size_t maxInputs = 8;

static bool isSupported(Type type) {
  type = getElementTypeOrSelf(type);
  return type.isF32() || type.isIndex() ||
         (type.isSignlessInteger() &&
          llvm::is_contained({1, 8, 16, 32, 64}, type.getIntOrFloatBitWidth()));
}

/// Whether `op` computes each element of its one result on its own.
static bool isMap(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map || isa<linalg::FillOp>(op) || op->getNumResults() != 1 ||
      !map.hasPureTensorSemantics() || map.getNumReductionLoops() > 0 ||
      getElementTypeOrSelf(op->getResult(0)).isIndex() ||
      !map.getIndexingMapsArray().back().isPermutation() ||
      map.payloadUsesValueFromOperand(map.getDpsInitOperand(0)))
    return false;
  for (AffineMap indices : map.getIndexingMapsArray())
    if (!llvm::all_of(indices.getResults(),
                      llvm::IsaPred<AffineDimExpr, AffineConstantExpr>))
      return false;
  auto check = [](Operation *nested) {
    bool isKnown = (nested->hasTrait<OpTrait::Vectorizable>() &&
                    nested->getNumResults() == 1) ||
                   isa<arith::ConstantOp, linalg::IndexOp, linalg::YieldOp,
                       scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp,
                       scf::YieldOp, tensor::ExtractOp>(nested);
    return WalkResult(success(
        isKnown && llvm::all_of(nested->getOperandTypes(), isSupported) &&
        llvm::all_of(nested->getResultTypes(), isSupported)));
  };
  return !map.getBlock()->walk(check).wasInterrupted();
}

size_t tflower::countOps(const Group &group) {
  size_t count = 0;
  for (Operation *op : group.inlined)
    if (auto map = dyn_cast<linalg::LinalgOp>(op))
      count += map.getBlock()->getOperations().size() - 1;
  return count;
}

bool tflower::hasControlFlow(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  return map &&
         llvm::any_of(*map.getBlock(), std::mem_fn(&Operation::getNumRegions));
}

bool tflower::ignoresIndices(Operation *op) {
  auto map = dyn_cast<linalg::LinalgOp>(op);
  if (!map)
    return !isa<tensor::ExtractSliceOp>(op);
  return !map.hasIndexSemantics() && !hasControlFlow(op) &&
         llvm::all_of(map.getIndexingMapsArray(), [&](AffineMap indices) {
           return indices == map.getIndexingMapsArray().back() ||
                  indices.isConstant();
         });
}

bool tflower::isReduction(Operation *op) {
  auto reduce = dyn_cast<linalg::ReduceOp>(op);
  if (!reduce || op->getNumResults() != 1 ||
      reduce.getDimensions().size() != 1 ||
      !isSupported(op->getResultTypes()[0]) ||
      reduce.getBody()->getOperations().size() != 2)
    return false;
  Operation &combiner = reduce.getBody()->front();
  auto fill = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  if (!fill || combiner.getNumOperands() != 2 ||
      combiner.getOperand(0) == combiner.getOperand(1) ||
      !llvm::all_of(combiner.getOperands(), [&](Value operand) {
        return operand.getParentBlock() == reduce.getBody();
      }))
    return false;
  if (isa<arith::AddFOp, arith::AddIOp>(combiner))
    return matchPattern(fill.value(), m_AnyZeroFloat()) ||
           matchPattern(fill.value(), m_Zero());
  return isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxSIOp,
             arith::MinSIOp>(combiner);
}

int64_t tflower::getBlockSide(Operation *op, const VectorUnit &unit) {
  auto transpose = dyn_cast<linalg::TransposeOp>(op);
  if (!transpose || unit.isGpu || transpose.getPermutation().empty() ||
      transpose.getPermutation().back() ==
          static_cast<int64_t>(transpose.getPermutation().size()) - 1)
    return 0;
  int64_t side = unit.getLanes();
  for (Value tensor : op->getOperands())
    if (ShapedType::isStatic(getShape(tensor).back()))
      side = std::min(side, getShape(tensor).back());
  return getFilledLanes(side, unit);
}

static bool isJoin(Operation *op) {
  return isa<tensor::ConcatOp>(op) && isSupported(op->getResultTypes()[0]) &&
         op->getNumOperands() <= maxInputs;
}

static bool isReshape(Operation *op) {
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
             op) &&
         isa<RankedTensorType>(op->getOperand(0).getType());
}

/// Whether `op` only renumbers elements, so that inlining it costs nothing.
static bool isView(Operation *op) {
  return isReshape(op) || isa<tensor::ExtractSliceOp>(op);
}

/// The tensors whose elements `op` reads.
static SmallVector<Value> getInputs(Operation *op) {
  if (isView(op))
    return {op->getOperand(0)};
  if (isa<tensor::ConcatOp>(op))
    return op->getOperands();
  SmallVector<Value> inputs = cast<linalg::LinalgOp>(op).getDpsInputs();
  op->walk([&](tensor::ExtractOp read) { inputs.push_back(read.getTensor()); });
  return inputs;
}

static bool keepsLastAxis(Operation *reshape) {
  ArrayRef<int64_t> last = getShape(reshape->getOperand(0)).take_back();
  if (ShapedType::isStaticShape(last) &&
      last == getShape(reshape->getResult(0)).take_back())
    return true;
  auto groups = reshape->getAttrOfType<ArrayAttr>("reassociation");
  return !groups || (!groups.empty() &&
                     cast<ArrayAttr>(groups.getValue().back()).size() == 1);
}

/// Whether a slice is one run of memory, which IREE makes a view of.
static bool isContiguous(tensor::ExtractSliceOp slice) {
  ArrayRef<int64_t> sizes =
      slice.getStaticSizes().drop_while([](int64_t size) { return size == 1; });
  sizes = sizes.drop_front(sizes.empty() ? 0 : 1);
  return slice.hasUnitStride() && ShapedType::isStaticShape(sizes) &&
         sizes == getShape(slice.getSource()).take_back(sizes.size());
}

namespace {
/// How the group reads an op's result, from the best case to the worst.
enum class Access : uint8_t {
  /// Each element for the same element of the group's result.
  Aligned,
  /// Each element for the same row, by a reduction that the kernel runs.
  InRow,
  /// Each element for at most one.
  Once,
  /// The same, with the lanes spread over several rows.
  Regrouped,
  /// It has one element for each row, and that is all the row reads.
  PerRow,
  Repeated,
  /// Something outside the group reads it too.
  Shared,
};

class Planner {
public:
  Planner(func::FuncOp function, const VectorUnit &unit);
  void addGroups(Block &block, SmallVectorImpl<Group> &groups);

private:
  bool canStart(Operation *op) const;
  void grow(Group &group);
  Access getAccess(OpOperand &use) const;
  Access getAccess(Operation *op) const;

  const VectorUnit &unit;
  /// Ops whose result a layer reads past their users.
  DenseSet<Operation *> pinned;
  /// Ops that IREE evaluates once, at compile time.
  DenseSet<Operation *> constant;
  /// Ops whose result no longer has to be stored.
  DenseSet<Operation *> absorbed;
  /// For the ops of the group that is growing.
  DenseMap<Operation *, Access> accesses;
};
} // namespace

static bool isAligned(OpOperand &use) {
  auto map = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return map &&
         map.getMatchingIndexingMap(&use) == map.getIndexingMapsArray().back();
}

/// Whether a map repeats each element of an operand along one row.
static bool spreadsOverRows(OpOperand &use) {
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

/// Whether `op` reduces rows, or is among the few maps just after that.
static bool followsRowReduction(Operation *op, int steps = 6) {
  if (!op || steps == 0)
    return false;
  if (isReduction(op))
    return cast<linalg::ReduceOp>(op).getDimensions()[0] ==
           static_cast<int64_t>(getShape(op->getOperand(0)).size()) - 1;
  return (isReshape(op) || (isMap(op) && !hasControlFlow(op))) &&
         llvm::any_of(getInputs(op), [&](Value input) {
           return followsRowReduction(input.getDefiningOp(), steps - 1);
         });
}

/// Whether `op` ends a run of maps that make the sums of a layer narrower. A
/// group that took the maps without the layer would read the wide sums.
static bool narrowsLayer(Operation *op, const VectorUnit &unit) {
  auto getBits = [](Value tensor) {
    return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
  };
  if (!isMap(op) || getBits(op->getResult(0)) >= 32)
    return false;
  for (size_t steps = 0; steps < maxInlinedOps; ++steps) {
    if (!isReshape(op) && !(isMap(op) && !hasControlFlow(op)))
      return false;
    Value input = op->getOperand(0);
    op = input.getDefiningOp();
    if (!op || !input.hasOneUse())
      return false;
    if (matchLayer(input, unit))
      return getBits(input) >= 32;
  }
  return false;
}

static bool canInline(Operation *op, Access access) {
  if (isView(op))
    return true;
  // Each pass over a row would compute it again, which pays only for the likes
  // of taking off the mean.
  if (access == Access::InRow && !op->hasOneUse() &&
      !(isMap(op) && llvm::any_of(op->getOpOperands(), spreadsOverRows)))
    return false;
  // Finding the indices of each lane would take a division.
  return isMap(op) && !hasControlFlow(op) &&
         (access <= Access::Once ||
          (access == Access::Regrouped && ignoresIndices(op)));
}

Planner::Planner(func::FuncOp function, const VectorUnit &unit) : unit(unit) {
  for (Operation &op : function.getOps()) {
    SetVector<Value> used(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), used);
    if (isPure(&op) && llvm::all_of(used, [&](Value value) {
          return constant.contains(value.getDefiningOp());
        }))
      constant.insert(&op);
  }
}

bool Planner::canStart(Operation *op) const {
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return isSupported(slice.getType()) && !isContiguous(slice);
  return isMap(op) || isJoin(op) || isReduction(op);
}

Access Planner::getAccess(OpOperand &use) const {
  Operation *user = use.getOwner();
  bool byIndex = isa<tensor::ExtractOp>(user);
  auto found =
      accesses.find(byIndex ? user->getParentOfType<linalg::LinalgOp>() : user);
  if (found == accesses.end())
    return Access::Shared;

  if (found->second == Access::PerRow && !byIndex) {
    if (isa<linalg::ReduceOp>(user))
      return Access::InRow;
    return isReshape(user) || isAligned(use) ? Access::PerRow
                                             : Access::Repeated;
  }

  Access access = Access::Once;
  if (byIndex) {
    access = Access::Repeated;
  } else if (isa<linalg::ReduceOp, tensor::ConcatOp>(user)) {
    access = Access::Once;
  } else if (auto map = dyn_cast<linalg::LinalgOp>(user)) {
    if (found->second <= Access::InRow && spreadsOverRows(use))
      return Access::PerRow;
    if (!map.getMatchingIndexingMap(&use).isPermutation())
      access = Access::Repeated;
    else if (isAligned(use))
      access = Access::Aligned;
  } else if (isReshape(user)) {
    access = keepsLastAxis(user) ? Access::Aligned : Access::Regrouped;
  }
  return found->second == Access::PerRow ? Access::Repeated
                                         : std::max(access, found->second);
}

Access Planner::getAccess(Operation *op) const {
  if (pinned.contains(op) || op->use_empty())
    return Access::Shared;
  auto all = llvm::map_to_vector(
      op->getUses(), [&](OpOperand &use) { return getAccess(use); });
  Access worst = *llvm::max_element(all);
  return worst == Access::PerRow && !llvm::all_equal(all) ? Access::Repeated
                                                          : worst;
}

void Planner::grow(Group &group) {
  // Latest first, so that an op is considered after all its users.
  auto isLater = [](Operation *a, Operation *b) {
    return a != b && b->isBeforeInBlock(a);
  };
  std::set<Operation *, decltype(isLater)> candidates(isLater);
  size_t stored = 0;
  bool goesByRows = false;
  auto inlineOp = [&](Operation *op, Access access) {
    group.inlined.insert(op);
    accesses[op] = access;
    if (access != Access::Shared)
      absorbed.insert(op);
    for (Value input : getInputs(op)) {
      Operation *producer = input.getDefiningOp();
      if (producer && producer->getBlock() == op->getBlock())
        candidates.insert(producer);
      else
        ++stored;
    }
  };
  accesses.clear();
  inlineOp(group.result.getDefiningOp(), Access::Aligned);

  while (!candidates.empty()) {
    Operation *op = candidates.extract(candidates.begin()).value();
    Access access = getAccess(op);
    bool hasRoom = group.inlined.size() < maxInlinedOps &&
                   stored + candidates.size() < maxInputs;

    std::optional<Layer> layer = matchLayer(op->getResult(0), unit);
    bool isFree = !group.layer && !group.join && !constant.contains(op) &&
                  !hasControlFlow(group.result.getDefiningOp());
    bool canLead = isFree && access == Access::Aligned && !goesByRows;
    if (isFree && hasRoom && access == Access::PerRow && !unit.isGpu &&
        followsRowReduction(op)) {
      goesByRows = true;
      if (auto reduction = dyn_cast<linalg::ReduceOp>(op))
        group.rowReductions.push_back(reduction);
      inlineOp(op, access);
    } else if (canLead && isJoin(op) &&
               stored + candidates.size() + op->getNumOperands() <= maxInputs) {
      group.join = cast<tensor::ConcatOp>(op);
      inlineOp(op, access);
    } else if (canLead && layer) {
      group.layer = layer;
      absorbed.insert(op);
    } else if (!layer && !constant.contains(op) && hasRoom &&
               canInline(op, access) && !getBlockSide(op, unit) &&
               (canLead || !narrowsLayer(op, unit))) {
      inlineOp(op, access);
    } else {
      ++stored;
    }
  }
}

void Planner::addGroups(Block &block, SmallVectorImpl<Group> &groups) {
  for (Operation &op : llvm::reverse(block)) {
    if (op.getNumResults() != 1 || absorbed.contains(&op) ||
        constant.contains(&op))
      continue;
    Group group{op.getResult(0),
                {},
                matchLayer(op.getResult(0), unit),
                dyn_cast<tensor::ConcatOp>(op),
                dyn_cast<linalg::ReduceOp>(op),
                {}};
    if (!group.layer && !canStart(&op))
      continue;
    if (!group.layer)
      grow(group);
    if (group.layer)
      pinned.insert(group.layer->getStoredInput().getDefiningOp());
    groups.push_back(std::move(group));
  }
}

SmallVector<Group, 0> tflower::findGroups(func::FuncOp function,
                                          const VectorUnit &unit) {
  Planner planner(function, unit);
  SmallVector<Group, 0> groups;
  for (Block &block : llvm::reverse(function))
    planner.addGroups(block, groups);
  return groups;
}
