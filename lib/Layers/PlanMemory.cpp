//===- PlanMemory.cpp - Lets kernels reuse one piece of memory ------------===//
//
// IREE gives tensors of different dynamic sizes memory of their own, and
// allocates it anew in each call. So those that only kernels see lie in an
// arena instead, which outlives the call and grows when it has to.
//
// Which tensor lies above which is settled at compile time, for typical sizes.
// The offsets follow at run time, so the order is right for any size.
//
//===----------------------------------------------------------------------===//

#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;
using layer::DispatchOp;

/// A cache line.
constexpr int64_t alignment = 64;
/// What the plan takes each dynamic input size to be.
constexpr int64_t typicalSize = 256;
constexpr int64_t typicalThreads = 2;
constexpr int64_t maxArenaGiB = 32;
/// Each pair that lives at once costs an op, so IREE allocates any further
/// ones.
constexpr size_t maxAlive = 64;

namespace {
/// A tensor in the arena.
struct Tenant {
  Value tensor;
  SmallVector<Value> sizes;
  /// The last dispatch that reads it.
  size_t last;
  double typicalBytes, typicalOffset = 0;
  /// Those that it lives at the same time with.
  SmallVector<size_t> neighbours;
  Value offset, end;

  double getTypicalEnd() const { return typicalOffset + typicalBytes; }
};

/// The scalars that follow from the input sizes, with their typical values.
using EarlyScalars = DenseMap<Value, Attribute>;
} // namespace

static int64_t getStaticBytes(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  int64_t bytes = llvm::divideCeilSigned(type.getElementTypeBitWidth(), 8);
  for (int64_t size : type.getShape())
    bytes *= ShapedType::isStatic(size) ? size : 1;
  return bytes;
}

static EarlyScalars findEarlyScalars(Block &block) {
  EarlyScalars early;
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || op.getNumRegions() > 0 ||
        !op.getResult(0).getType().isIntOrIndex() || !isMemoryEffectFree(&op))
      continue;
    auto dim = dyn_cast<tensor::DimOp>(op);
    if (isa<layer::ConcurrencyOp>(op)) {
      early[op.getResult(0)] = Builder(&op).getIndexAttr(typicalThreads);
    } else if (dim && isa<BlockArgument>(dim.getSource()) &&
               early.contains(dim.getIndex())) {
      early[dim] = Builder(&op).getIndexAttr(typicalSize);
    } else if (llvm::all_of(op.getOperands(),
                            [&](Value v) { return early.contains(v); })) {
      auto operands = llvm::map_to_vector(
          op.getOperands(), [&](Value v) { return early.lookup(v); });
      // Folding may change an op.
      OwningOpRef<Operation *> copy = op.clone();
      SmallVector<OpFoldResult> folded;
      Attribute typical;
      if (succeeded(copy->fold(operands, folded)) && !folded.empty())
        typical = isa<Value>(folded[0]) ? early.lookup(cast<Value>(folded[0]))
                                        : cast<Attribute>(folded[0]);
      early[op.getResult(0)] = typical;
    }
  }
  return early;
}

static std::vector<Tenant> findTenants(ArrayRef<DispatchOp> dispatches,
                                       const EarlyScalars &early) {
  DenseMap<Operation *, size_t> positions;
  for (auto [position, dispatch] : llvm::enumerate(dispatches))
    positions[dispatch] = position;

  std::vector<Tenant> tenants;
  SmallVector<size_t> alive;
  auto consider = [&](OpResult tensor, size_t position) {
    SmallVector<Value> sizes =
        cast<DispatchOp>(tensor.getOwner()).getSizes(tensor);
    llvm::erase_if(alive, [&](size_t i) { return tenants[i].last < position; });
    if (sizes.empty() || alive.size() == maxAlive ||
        !llvm::all_of(sizes, [&](Value v) { return early.contains(v); }) ||
        !llvm::all_of(tensor.getUsers(),
                      [&](Operation *op) { return positions.contains(op); }))
      return;
    Tenant &tenant = tenants.emplace_back();
    tenant.tensor = tensor;
    tenant.sizes = sizes;
    tenant.neighbours = alive;
    for (size_t other : alive)
      tenants[other].neighbours.push_back(tenants.size() - 1);
    alive.push_back(tenants.size() - 1);
    tenant.last = position;
    for (Operation *user : tensor.getUsers())
      tenant.last = std::max(tenant.last, positions[user]);
    tenant.typicalBytes = static_cast<double>(getStaticBytes(tensor));
    for (Value size : sizes) {
      auto typical = dyn_cast_if_present<IntegerAttr>(early.lookup(size));
      tenant.typicalBytes *= static_cast<double>(
          typical ? std::max<int64_t>(typical.getInt(), 1) : typicalSize);
    }
  };
  for (auto [position, dispatch] : llvm::enumerate(dispatches))
    for (OpResult result : dispatch->getResults())
      consider(result, position);
  return tenants;
}

/// Gives each tenant, the largest first, the lowest gap that it fits. Returns
/// them from the bottom up.
static SmallVector<size_t> arrange(MutableArrayRef<Tenant> tenants) {
  auto order = llvm::to_vector(llvm::seq(tenants.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(-tenants[a].typicalBytes, a) <
           std::pair(-tenants[b].typicalBytes, b);
  });
  auto isLower = [&](size_t a, size_t b) {
    return std::pair(tenants[a].typicalOffset, a) <
           std::pair(tenants[b].typicalOffset, b);
  };
  BitVector placed(tenants.size());
  for (size_t index : order) {
    Tenant &tenant = tenants[index];
    llvm::sort(tenant.neighbours, isLower);
    for (size_t other : tenant.neighbours)
      if (placed[other] &&
          tenants[other].typicalOffset < tenant.getTypicalEnd())
        tenant.typicalOffset =
            std::max(tenant.typicalOffset, tenants[other].getTypicalEnd());
    placed.set(index);
  }
  llvm::sort(order, isLower);
  return order;
}

/// Puts each tenant above its lower neighbours, and returns the total size.
static Scalar computeOffsets(MutableArrayRef<Tenant> tenants,
                             ImplicitLocOpBuilder &b) {
  Scalar zero = Scalar::getIndex(b, 0);
  Scalar total = Scalar::getIndex(b, alignment);
  for (size_t index : arrange(tenants)) {
    Tenant &tenant = tenants[index];
    Scalar offset = zero;
    for (size_t other : tenant.neighbours)
      if (tenants[other].end)
        offset = max(offset, Scalar(b, tenants[other].end));
    Scalar bytes = Scalar::getIndex(b, getStaticBytes(tenant.tensor));
    for (Value size : tenant.sizes)
      bytes = bytes * Scalar(b, size);
    tenant.offset = offset;
    tenant.end = offset + ((bytes + (alignment - 1)) & -alignment);
    total = max(total, Scalar(b, tenant.end));
  }
  return total;
}

/// Adds a copy of a dispatch that takes the arena, and offsets in place of its
/// tenants. Returns the arena after it.
static Value moveIn(DispatchOp op, Value arena, Value arenaSize,
                    const DenseMap<Value, Value> &offsets) {
  Block &body = op.getBody().front();
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value memory = body.insertArgument(
      0U, MemRefType::get(ShapedType::kDynamic, b.getI8Type()), op.getLoc());
  auto turnIntoOffset = [&](size_t from, size_t to) {
    BlockArgument argument = body.getArgument(from);
    Value offset = body.insertArgument(to, b.getIndexType(), op.getLoc());
    auto top = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), &body);
    argument.replaceAllUsesWith(
        layer::ViewOp::create(top, argument.getType(), memory, offset));
    body.eraseArgument(argument.getArgNumber());
  };

  SmallVector<Value> arguments{arena}, argumentSizes{arenaSize};
  OperandRange rest = op.getArgumentSizes();
  for (Value argument : op.getArguments()) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    size_t count = type ? type.getNumDynamicDims() : 0;
    if (Value offset = offsets.lookup(argument)) {
      turnIntoOffset(arguments.size(), arguments.size());
      argument = offset;
    } else {
      llvm::append_range(argumentSizes, rest.take_front(count));
    }
    arguments.push_back(argument);
    rest = rest.drop_front(count);
  }

  // Even a kernel that only reads the arena gives a new one, so that no later
  // kernel runs beside it.
  SmallVector<Type> types{arena.getType()};
  SmallVector<Value> kept, resultSizes{arenaSize};
  for (OpResult result : op->getResults()) {
    if (Value offset = offsets.lookup(result)) {
      turnIntoOffset(arguments.size() + kept.size(), arguments.size());
      arguments.push_back(offset);
    } else {
      kept.push_back(result);
      types.push_back(result.getType());
      llvm::append_range(resultSizes, op.getSizes(result));
    }
  }
  auto moved = DispatchOp::create(
      b, types, op.getKernel(), op.getWorkgroups(), arguments, argumentSizes,
      resultSizes, /*in_place=*/true, op.getThreadsAttr(), op.getLayersAttr());
  moved.getBody().takeBody(op.getBody());
  for (auto [index, result] : llvm::enumerate(kept))
    result.replaceAllUsesWith(moved.getResult(index + 1));
  return moved.getResult(0);
}

static void planMemory(Block &entry) {
  auto dispatches = llvm::to_vector(entry.getOps<DispatchOp>());
  EarlyScalars early = findEarlyScalars(entry);
  std::vector<Tenant> tenants = findTenants(dispatches, early);
  if (tenants.empty())
    return;

  // The checks of the input sizes come before any dispatch.
  Operation *start = tenants.front().tensor.getDefiningOp();
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(start->getIterator(), entry.end())))
    if (op.getNumResults() == 1 && early.contains(op.getResult(0)))
      op.moveBefore(start);
  ImplicitLocOpBuilder b(entry.getParentOp()->getLoc(), start);
  Scalar needed = computeOffsets(tenants, b);
  cf::AssertOp::create(b, needed <= maxArenaGiB << 30,
                       "the call would need more than " +
                           std::to_string(maxArenaGiB) +
                           " GiB of working memory");
  auto acquired = layer::AcquireArenaOp::create(
      b, RankedTensorType::get(ShapedType::kDynamic, b.getI8Type()),
      b.getIndexType(), needed);

  DenseMap<Value, Value> offsets;
  for (const Tenant &tenant : tenants)
    offsets[tenant.tensor] = tenant.offset;
  auto isTenant = [&](Value value) { return offsets.contains(value); };
  llvm::erase_if(dispatches, [&](DispatchOp op) {
    return llvm::none_of(op.getResults(), isTenant) &&
           llvm::none_of(op.getArguments(), isTenant);
  });
  Value arena = acquired.getArena();
  for (DispatchOp op : dispatches)
    arena = moveIn(op, arena, acquired.getSize(), offsets);
  b.setInsertionPointAfterValue(arena);
  layer::ReleaseArenaOp::create(b, arena);
  for (DispatchOp op : llvm::reverse(dispatches))
    op.erase();
}

namespace {
struct PlanMemoryPass : tflower::impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.isExternal() &&
        function.getOps<layer::AcquireArenaOp>().empty())
      planMemory(function.front());
  }
};
} // namespace
