//===- Arena.cpp - Lets kernels reuse one piece of memory -----------------===//

#include "Arena.h"
#include "Kernel.h"
#include "tflower/Dialect/IREEDialects.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// What the plan takes each dynamic input size to be.
constexpr int64_t typicalSize = 256;
constexpr int32_t typicalThreads = 2;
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

static RankedTensorType getArenaType(MLIRContext *context) {
  return RankedTensorType::get(ShapedType::kDynamic,
                               IntegerType::get(context, 8));
}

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
    if (op.getName().getStringRef() == deviceQueryName)
      early[op.getResult(1)] = Builder(&op).getI32IntegerAttr(typicalThreads);
    if (op.getNumResults() != 1 || op.getNumRegions() > 0 ||
        !op.getResult(0).getType().isIntOrIndex() || !isMemoryEffectFree(&op))
      continue;
    auto dim = dyn_cast<tensor::DimOp>(op);
    if (dim && isa<BlockArgument>(dim.getSource()) &&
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

static std::vector<Tenant> findTenants(Block &block,
                                       ArrayRef<Dispatch> dispatches,
                                       const EarlyScalars &early) {
  DenseMap<Operation *, size_t> positions;
  for (auto [position, dispatch] : llvm::enumerate(dispatches))
    if (dispatch.op->getBlock() == &block)
      positions[dispatch.op] = position;

  std::vector<Tenant> tenants;
  SmallVector<size_t> alive;
  auto consider = [&](OpResult tensor, size_t position) {
    SmallVector<Value> sizes =
        DispatchOperands(tensor.getOwner()).getSizes(tensor);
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
    if (positions.contains(dispatch.op))
      for (OpResult result : dispatch.op->getResults())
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
  Scalar total = Scalar::getIndex(b, cacheLineBytes);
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
    tenant.end = offset + ((bytes + (cacheLineBytes - 1)) & -cacheLineBytes);
    total = max(total, Scalar(b, tenant.end));
  }
  return total;
}

/// Makes a dispatch take the arena, and offsets in place of its tenants.
/// Returns the arena after it.
static Value moveIn(Dispatch &dispatch, Value arena, Value arenaSize,
                    const DenseMap<Value, Value> &offsets) {
  Operation *op = dispatch.op;
  Block &body = dispatch.function->front();
  ImplicitLocOpBuilder b(op->getLoc(), op);
  DispatchOperands operands(op);
  Value binding =
      body.insertArgument(0U, getBindingType(b.getContext()), op->getLoc());
  auto turnIntoOffset = [&](size_t from, size_t to) {
    BlockArgument argument = body.getArgument(from);
    Value offset = body.insertArgument(to, b.getIndexType(), op->getLoc());
    for (Operation *subspan : llvm::to_vector(argument.getUsers())) {
      subspan->setOperand(0, binding);
      subspan->setOperand(1, offset);
    }
    body.eraseArgument(argument.getArgNumber());
  };

  SmallVector<Value> sizes{arenaSize};
  ArrayRef<Value> rest = operands.argumentSizes;
  for (auto [position, argument] : llvm::enumerate(operands.arguments)) {
    auto type = dyn_cast<ShapedType>(argument.getType());
    size_t count = type ? type.getNumDynamicDims() : 0;
    if (Value offset = offsets.lookup(argument)) {
      turnIntoOffset(position + 1, position + 1);
      argument = offset;
    } else {
      llvm::append_range(sizes, rest.take_front(count));
    }
    rest = rest.drop_front(count);
  }
  operands.argumentSizes = sizes;
  operands.arguments.insert(operands.arguments.begin(), arena);

  // Even a kernel that only reads the arena gives a new one, so that no later
  // kernel runs beside it.
  SmallVector<Type> results{arena.getType()};
  SmallVector<Value> kept;
  sizes = {arenaSize};
  for (OpResult result : op->getResults()) {
    if (Value offset = offsets.lookup(result)) {
      turnIntoOffset(operands.arguments.size() + kept.size(),
                     operands.arguments.size());
      operands.arguments.push_back(offset);
    } else {
      kept.push_back(result);
      results.push_back(result.getType());
      llvm::append_range(sizes, operands.getSizes(result));
    }
  }
  operands.resultSizes = sizes;
  dispatch.op = operands.createOp(b, results);
  SmallVector<int64_t> ties(results.size(), -1);
  ties.front() = 0;
  dispatch.op->setAttr("tied_operands", b.getIndexArrayAttr(ties));
  for (auto [index, result] : llvm::enumerate(kept))
    result.replaceAllUsesWith(dispatch.op->getResult(index + 1));
  return dispatch.op->getResult(0);
}

FlatSymbolRefAttr Arena::getGlobal() {
  if (global)
    return global;
  ImplicitLocOpBuilder b(symbols.getOp()->getLoc(),
                         symbols.getOp()->getContext());
  return global = FlatSymbolRefAttr::get(symbols.insert(
             createOpaque(
                 b, "util.global", {}, {},
                 {{"sym_name", b.getStringAttr("arena")},
                  {"sym_visibility", b.getStringAttr("private")},
                  {"type", TypeAttr::get(getArenaType(b.getContext()))},
                  {"is_mutable", b.getUnitAttr()}}),
             symbols.getOp()->getRegion(0).front().begin()));
}

void Arena::adopt(func::FuncOp function, MutableArrayRef<Dispatch> dispatches) {
  Block &entry = function.front();
  EarlyScalars early = findEarlyScalars(entry);
  std::vector<Tenant> tenants = findTenants(entry, dispatches, early);
  if (tenants.empty())
    return;

  // The checks of the input sizes come before any dispatch.
  Operation *start = tenants.front().tensor.getDefiningOp();
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(start->getIterator(), entry.end())))
    if (op.getNumResults() == 1 && early.contains(op.getResult(0)))
      op.moveBefore(start);
  ImplicitLocOpBuilder b(function.getLoc(), start);
  Scalar needed = computeOffsets(tenants, b);
  cf::AssertOp::create(b, needed <= maxArenaGiB << 30,
                       "the call would need more than " +
                           std::to_string(maxArenaGiB) +
                           " GiB of working memory");

  NamedAttribute symbol("global", getGlobal());
  RankedTensorType type = getArenaType(b.getContext());
  auto load = [&]() -> std::pair<Value, Scalar> {
    Value arena =
        createOpaque(b, "util.global.load", {}, type, symbol)->getResult(0);
    return {arena, getSize(b, arena, 0)};
  };
  Scalar isTooSmall = load().second < needed;
  Block *rest = entry.splitBlock(start);
  Block *grow = b.createBlock(rest);
  // Pages cost nothing until they are touched, so there is room to spare. If
  // IREE saw a constant here, it would take the arena to start at that size.
  Value larger = tensor::EmptyOp::create(
      b, type, createBarrier(b, needed + (needed >> 1)));
  createOpaque(b, "util.global.store", larger, {}, symbol);
  cf::BranchOp::create(b, rest);
  b.setInsertionPointToEnd(&entry);
  cf::CondBranchOp::create(b, isTooSmall, grow, rest);

  DenseMap<Value, Value> offsets;
  for (const Tenant &tenant : tenants)
    offsets[tenant.tensor] = tenant.offset;
  auto isTenant = [&](Value value) { return offsets.contains(value); };
  b.setInsertionPoint(start);
  auto [arena, size] = load();
  SmallVector<Operation *> replaced;
  for (Dispatch &dispatch : dispatches) {
    if (llvm::none_of(dispatch.op->getResults(), isTenant) &&
        llvm::none_of(dispatch.op->getOperands(), isTenant))
      continue;
    replaced.push_back(dispatch.op);
    arena = moveIn(dispatch, arena, size, offsets);
  }
  b.setInsertionPointAfterValue(arena);
  createOpaque(b, "util.global.store", arena, {}, symbol);
  for (Operation *op : llvm::reverse(replaced))
    op->erase();
}
