//===- Schedule.cpp - Decides which ops form a sequence -------------------===//

#include "Schedule.h"
#include "IREE/Limits.h"
#include "Members.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tflower;

/// Each pair of tensors that live at once costs an op to place.
constexpr int64_t maxAlive = 64;
/// Of the ops that follow a member, those further on are not considered.
constexpr size_t maxOps = 20000;

namespace {
class Scheduler {
public:
  Schedule run(Operation *first);

private:
  Place getPlace(Value value) const {
    return places.lookup_or(value.getDefiningOp(), Place::Before);
  }
  bool areEarly(ValueRange values) const {
    return llvm::all_of(
        values, [&](Value value) { return getPlace(value) == Place::Before; });
  }
  bool hasEarlySizes(Operation *op) const;
  /// None if the sequence has to end before `op`.
  std::optional<Place> choosePlace(Operation *op) const;
  void addRoots(Value value);
  /// For each op, how many results the sequence would have if it ended there.
  SmallVector<int64_t> countResults() const;

  Schedule schedule;
  DenseMap<Operation *, Place> places;
  DenseSet<Value> visited;
  DenseSet<Root> roots;
  bool hasChecks = false, defersEffects = false;
};
} // namespace

bool Scheduler::hasEarlySizes(Operation *op) const {
  auto check = [&](Operation *inner) {
    if (auto dispatch = dyn_cast<layer::DispatchOp>(inner))
      return areEarly(dispatch.getResultSizes()) ? WalkResult::skip()
                                                 : WalkResult::interrupt();
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(inner))
      return WalkResult(success(areEarly(slice.getSizes())));
    return WalkResult(success(!layer::isReshape(inner) ||
                              areEarly(inner->getOperands().drop_front())));
  };
  return !op->walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

std::optional<Place> Scheduler::choosePlace(Operation *op) const {
  Place latest = Place::Before;
  for (Value value : getNeeded(op))
    latest = std::max(latest, getPlace(value));
  bool isEarly = latest == Place::Before;

  if (isa<layer::DispatchOp, scf::WhileOp, cf::AssertOp>(op)) {
    if (latest == Place::After || !hasEarlySizes(op))
      return std::nullopt;
    return isEarly && isa<cf::AssertOp>(op) ? Place::Before : Place::Inside;
  }
  bool isHint = isBarrier(op) && op->getResultTypes()[0].isIndex();
  if (isRepeatable(op) || isRead(op) || isHint) {
    if (isEarly)
      return Place::Before;
    return latest != Place::After && hasEarlySizes(op) ? Place::InsideAndAfter
                                                       : Place::After;
  }
  // IREE's code has no bounds checks, so it does not overtake ours.
  bool mayOvertake =
      isa<ml_program::GlobalLoadOp>(op)
          ? !defersEffects
          : isa<tensor::DimOp, tensor::EmptyOp, layer::ConcurrencyOp>(op) ||
                (isMemoryEffectFree(op) && !hasChecks);
  return isEarly && mayOvertake ? Place::Before : Place::After;
}

void Scheduler::addRoots(Value value) {
  Operation *op = value.getDefiningOp();
  Place place = getPlace(value);
  if (place == Place::Inside || !visited.insert(value).second)
    return;
  if (place == Place::InsideAndAfter || isRepeatable(op)) {
    for (Value operand : op->getOperands())
      addRoots(operand);
    return;
  }
  roots.insert(getRoot(value));
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (int64_t axis : llvm::seq(type.getRank()))
      if (type.isDynamicDim(axis))
        roots.insert({value, axis});
}

SmallVector<int64_t> Scheduler::countResults() const {
  // The position of the last member that needs an op's result, or else the end.
  DenseMap<Operation *, size_t> needs;
  auto getLastNeed = [&](Value value) {
    size_t last = 0;
    for (Operation *user : value.getUsers()) {
      user = value.getParentBlock()->findAncestorOpInBlock(*user);
      last = std::max(last, needs.lookup_or(user, schedule.size()));
    }
    return last;
  };
  SmallVector<int64_t> counts(schedule.size() + 1);
  for (size_t position : llvm::reverse(llvm::seq(schedule.size()))) {
    auto [op, place] = schedule[position];
    if (place == Place::InsideAndAfter)
      needs[op] = getLastNeed(op->getResult(0));
    if (place != Place::Inside)
      continue;
    needs[op] = position;
    // Its result is one of the program's operands.
    if (auto update = dyn_cast<layer::DispatchOp>(op);
        update && update.getInPlace())
      continue;
    for (Value result : op->getResults()) {
      ++counts[position];
      --counts[std::max(getLastNeed(result), position)];
    }
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

Schedule Scheduler::run(Operation *first) {
  SmallVector<int64_t> rootCounts;
  for (Operation *op = first;
       !op->hasTrait<OpTrait::IsTerminator>() && schedule.size() < maxOps &&
       roots.size() <= programOperands;
       op = op->getNextNode()) {
    std::optional<Place> place = choosePlace(op);
    if (!place)
      break;
    if (place == Place::Inside) {
      for (Value value : getNeeded(op))
        addRoots(value);
      hasChecks |= !isa<layer::DispatchOp>(op);
    }
    defersEffects |= place == Place::After && !isMemoryEffectFree(op);
    places[op] = *place;
    schedule.emplace_back(op, *place);
    rootCounts.push_back(static_cast<int64_t>(roots.size()));
  }

  SmallVector<int64_t> results = countResults();
  size_t length = 0;
  for (size_t i = 0; i < schedule.size() && results[i] <= maxAlive; ++i)
    if (schedule[i].second == Place::Inside &&
        rootCounts[i] + results[i] <= programOperands)
      length = i + 1;
  schedule.truncate(length);
  return schedule;
}

Schedule tflower::scheduleFrom(Operation *first) {
  return Scheduler().run(first);
}
