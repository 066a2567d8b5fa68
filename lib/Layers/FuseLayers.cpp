//===- FuseLayers.cpp - Decides which ops share a kernel ------------------===//
//
// A group grows backwards from its result. It takes in an op that nothing
// outside it needs, unless the op's elements would be computed many times.
//
//===----------------------------------------------------------------------===//

#include "Group.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

#include <set>

namespace mlir::tflower {
#define GEN_PASS_DEF_FUSELAYERSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;
using layer::hasControlFlow;
using layer::isMap;
using layer::isReshape;
using layer::isView;

/// IREE limits how many buffers and scalars a dispatch has.
constexpr size_t maxInlinedOps = 24;
constexpr size_t maxInputs = 8;

static bool isJoin(Operation *op) {
  return isa<tensor::ConcatOp>(op) &&
         layer::isKernelType(op->getResultTypes()[0]) &&
         op->getNumOperands() <= maxInputs;
}

/// Whether `op` is a contraction or a window that has no epilogue yet.
static bool isBareLayer(Operation *op) {
  return isa<layer::ContractionOp, layer::WindowOp>(op) &&
         isa<BlockArgument>(layer::getYielded(op));
}

static bool isPlainMap(Operation *op) {
  return isMap(op) && !hasControlFlow(op);
}

/// The tensors whose elements `op` reads.
static SmallVector<Value> getInputs(Operation *op) {
  if (isView(op) || isa<layer::ReduceOp>(op))
    return {op->getOperand(0)};
  if (isa<tensor::ConcatOp>(op))
    return op->getOperands();
  SmallVector<Value> inputs = cast<linalg::LinalgOp>(op).getDpsInputs();
  op->walk([&](tensor::ExtractOp read) { inputs.push_back(read.getTensor()); });
  return inputs;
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

/// The ops of one kernel.
struct Plan {
  /// Only its result is stored. It is the first of `inlined`.
  Operation *last;
  /// Latest first.
  SmallVector<Operation *> inlined;
  /// The contraction or the window that takes them as its epilogue, if any.
  Operation *layer = nullptr;
};

class Planner {
public:
  explicit Planner(func::FuncOp function);
  void addPlans(Block &block, std::vector<Plan> &plans);

private:
  void trace(Operation *op);
  bool canStart(Operation *op) const;
  bool narrowsSums(Operation *op) const;
  Plan grow(Operation *last);
  Access getAccess(OpOperand &use) const;
  Access getAccess(Operation *op) const;

  VectorUnit unit;
  DenseSet<Operation *> constant;
  /// The wide sums of layers, and what single runs of maps make of them.
  DenseSet<Value> fromSums;
  /// Reductions of rows, and what maps make of them element by element.
  DenseSet<Value> fromRows;
  /// Ops whose result no longer has to be stored.
  DenseSet<Operation *> absorbed;
  /// For the ops of the group that is growing.
  DenseMap<Operation *, Access> accesses;
};
} // namespace

static bool canInline(Operation *op, Access access, const VectorUnit &unit) {
  if (isView(op))
    return true;
  // Each pass over a row would compute it again, which on a CPU pays only for
  // the likes of taking off the mean.
  if (access == Access::InRow && unit.getLanes() > 1 && !op->hasOneUse() &&
      !(isMap(op) && llvm::any_of(op->getOpOperands(), spreadsOverRows)))
    return false;
  // Finding the indices of each lane would take a division.
  return isPlainMap(op) &&
         (access <= Access::Once ||
          (access == Access::Regrouped && ignoresIndices(op)));
}

Planner::Planner(func::FuncOp function)
    : unit(VectorUnit::find(function).value_or(VectorUnit())),
      constant(findConstantOps(function)) {
  for (Operation &op : function.getOps())
    trace(&op);
}

static unsigned getElementBits(Value tensor) {
  return getElementTypeOrSelf(tensor).getIntOrFloatBitWidth();
}

void Planner::trace(Operation *op) {
  if (isBareLayer(op) && getElementBits(op->getResult(0)) >= 32)
    fromSums.insert(op->getResult(0));
  auto reduction = dyn_cast<layer::ReduceOp>(op);
  if (reduction && reduction.getAxis() == reduction.getType().getRank())
    fromRows.insert(reduction);
  if (!isReshape(op) && !isPlainMap(op))
    return;
  if (fromSums.contains(op->getOperand(0)) && op->getOperand(0).hasOneUse())
    fromSums.insert(op->getResult(0));
  if (llvm::any_of(op->getOpOperands(), [&](OpOperand &use) {
        return fromRows.contains(use.get()) &&
               (isReshape(op) || isAligned(use));
      }))
    fromRows.insert(op->getResult(0));
}

/// A group that took such a map without its layer would read the wide sums.
bool Planner::narrowsSums(Operation *op) const {
  return isMap(op) && fromSums.contains(op->getResult(0)) &&
         getElementBits(op->getResult(0)) < 32;
}

bool Planner::canStart(Operation *op) const {
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return layer::isKernelType(slice.getType()) && !layer::isAlias(slice);
  return isMap(op) || isJoin(op) || isa<layer::ReduceOp>(op);
}

Access Planner::getAccess(OpOperand &use) const {
  Operation *user = use.getOwner();
  bool byIndex = isa<tensor::ExtractOp>(user);
  auto found =
      accesses.find(byIndex ? user->getParentOfType<linalg::LinalgOp>() : user);
  if (found == accesses.end())
    return Access::Shared;

  if (found->second == Access::PerRow && !byIndex) {
    if (isa<layer::ReduceOp>(user))
      return Access::InRow;
    return isReshape(user) || isAligned(use) ? Access::PerRow
                                             : Access::Repeated;
  }

  Access access = Access::Once;
  if (byIndex) {
    access = Access::Repeated;
  } else if (isa<layer::ReduceOp, tensor::ConcatOp>(user)) {
    access = Access::Once;
  } else if (auto map = dyn_cast<linalg::LinalgOp>(user)) {
    if (found->second <= Access::InRow && spreadsOverRows(use))
      return Access::PerRow;
    if (!map.getMatchingIndexingMap(&use).isPermutation())
      access = Access::Repeated;
    else if (isAligned(use))
      access = Access::Aligned;
  } else if (isReshape(user)) {
    access = keepsLastAxis(user) ? Access::Aligned
             : matchAxes(user)   ? Access::Once
                                 : Access::Regrouped;
  }
  return found->second == Access::PerRow ? Access::Repeated
                                         : std::max(access, found->second);
}

Access Planner::getAccess(Operation *op) const {
  if (op->use_empty())
    return Access::Shared;
  auto all = llvm::map_to_vector(
      op->getUses(), [&](OpOperand &use) { return getAccess(use); });
  Access worst = *llvm::max_element(all);
  return worst == Access::PerRow && !llvm::all_equal(all) ? Access::Repeated
                                                          : worst;
}

Plan Planner::grow(Operation *last) {
  // Latest first, so that an op is considered after all its users.
  auto isLater = [](Operation *a, Operation *b) {
    return a != b && b->isBeforeInBlock(a);
  };
  std::set<Operation *, decltype(isLater)> candidates(isLater);
  Plan plan{last, {}};
  size_t stored = 0;
  bool hasJoin = isJoin(last);
  bool goesByRows = false;
  auto inlineOp = [&](Operation *op, Access access) {
    plan.inlined.push_back(op);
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
  inlineOp(last, Access::Aligned);

  while (!candidates.empty()) {
    Operation *op = candidates.extract(candidates.begin()).value();
    Access access = getAccess(op);
    bool hasRoom = plan.inlined.size() < maxInlinedOps &&
                   stored + candidates.size() < maxInputs;
    bool isFree = !plan.layer && !hasJoin && !constant.contains(op) &&
                  !hasControlFlow(last);
    bool canLead = isFree && access == Access::Aligned && !goesByRows;
    if (isFree && hasRoom && access == Access::PerRow &&
        fromRows.contains(op->getResult(0))) {
      goesByRows = true;
      inlineOp(op, access);
    } else if (canLead && isJoin(op) &&
               stored + candidates.size() + op->getNumOperands() <= maxInputs) {
      hasJoin = true;
      inlineOp(op, access);
    } else if (canLead && isBareLayer(op)) {
      plan.layer = op;
    } else if (!constant.contains(op) && hasRoom &&
               canInline(op, access, unit) && !getBlockSide(op, unit) &&
               (canLead || !narrowsSums(op))) {
      inlineOp(op, access);
    } else {
      ++stored;
    }
  }
  return plan;
}

void Planner::addPlans(Block &block, std::vector<Plan> &plans) {
  for (Operation &op : llvm::reverse(block))
    if (op.getNumResults() == 1 && !absorbed.contains(&op) &&
        !constant.contains(&op) && canStart(&op) &&
        !llvm::is_contained(getShape(op.getResult(0)), 0))
      plans.push_back(grow(&op));
}

/// Copies the ops into a region, since other groups may share their views.
static void fuse(const Plan &plan) {
  ImplicitLocOpBuilder b(plan.last->getLoc(), plan.last);
  Value result = plan.last->getResult(0);
  IRMapping copies;
  Operation *fused = nullptr;
  if (plan.layer) {
    fused = b.insert(plan.layer->cloneWithoutRegions());
    fused->getResult(0).setType(result.getType());
    Value sums = plan.layer->getResult(0);
    Block *epilogue =
        b.createBlock(&fused->getRegion(0), {}, sums.getType(), sums.getLoc());
    copies.map(sums, epilogue->getArgument(0));
  } else {
    fused = layer::MapOp::create(b, result.getType());
    b.createBlock(&fused->getRegion(0));
  }
  for (Operation *op : llvm::reverse(plan.inlined))
    b.clone(*op, copies);
  layer::YieldOp::create(b, copies.lookup(result));
  result.replaceAllUsesWith(fused->getResult(0));
}

namespace {
struct FuseLayersPass : tflower::impl::FuseLayersPassBase<FuseLayersPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Planner planner(function);
    std::vector<Plan> plans;
    for (Block &block : llvm::reverse(function))
      planner.addPlans(block, plans);
    llvm::for_each(plans, fuse);
    eraseDeadOps(function);
  }
};
} // namespace
