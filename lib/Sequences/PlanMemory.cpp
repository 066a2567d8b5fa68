//===- PlanMemory.cpp - Turns sequences into programs on memory -----------===//
//
// IREE would allocate memory of dynamic size anew in each call. So that lies in
// an arena instead, which outlives the call and grows when it has to.
//
//===----------------------------------------------------------------------===//

#include "Arrangement.h"
#include "Layers/HostSizes.h"
#include "Members.h"
#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t maxArenaGiB = 32;

static MemRefType getMemoryTypeOf(Value tensor) {
  return layer::getMemoryType(getElementTypeOrSelf(tensor));
}

namespace {
/// Rewrites one sequence. Each of its tensors is mapped to a `memref`.
class Planner {
public:
  explicit Planner(layer::SequenceOp sequence)
      : sequence(sequence), host(sequence.getLoc(), sequence),
        b(sequence.getLoc(), sequence.getContext()),
        arrangement(arrangeTensors(sequence, host)) {}

  void replace();

private:
  Value get(Value value);
  Value takeFromHost(Value value);
  Scalar getOffset(Operation *user, ArrayRef<OpFoldResult> indices);
  void convert(Operation &op);
  void convertDispatch(layer::DispatchOp op);
  void convertLoop(scf::WhileOp op);

  layer::SequenceOp sequence;
  ImplicitLocOpBuilder host, b;
  Arrangement arrangement;
  Region region;
  Value memory;
  /// What is computed from the host's values comes before it.
  Operation *start = nullptr;
  IRMapping values;
  DenseMap<Root, Value> roots;
  SmallVector<Value> arguments;
};
} // namespace

Value Planner::takeFromHost(Value value) {
  auto [source, axis] = getRoot(value);
  Value &inside = roots[{source, axis}];
  if (!inside) {
    Type type = value.getType();
    inside = region.front().insertArgument(
        arguments.size(), isa<TensorType>(type) ? getMemoryTypeOf(value) : type,
        value.getLoc());
    arguments.push_back(axis < 0 ? value : Value(getSize(host, source, axis)));
  }
  return inside;
}

Value Planner::get(Value value) {
  if (Value known = values.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (!isRepeatable(op))
    return takeFromHost(value);
  OpBuilder::InsertionGuard guard(b);
  if (!sequence->isAncestor(op))
    b.setInsertionPoint(start);
  convert(*op);
  return values.lookup(value);
}

/// Where an element is in the first operand of `user`.
Scalar Planner::getOffset(Operation *user, ArrayRef<OpFoldResult> indices) {
  ImplicitLocOpBuilder before(user->getLoc(), user);
  HostSizes sizes(before);
  Scalar offset = Scalar::getIndex(before, 0);
  for (auto [axis, index] : llvm::enumerate(indices)) {
    offset =
        offset * sizes.get(user->getOperand(0), static_cast<int64_t>(axis));
    offset = offset + Scalar::getIndex(before, index);
  }
  return {b, get(offset)};
}

void Planner::convertDispatch(layer::DispatchOp op) {
  auto getAll = [&](ValueRange range) {
    return llvm::map_to_vector(range, [&](Value value) { return get(value); });
  };
  SmallVector<Value> operands = getAll(op.getArguments());
  if (op.getInPlace())
    values.map(op.getResult(0), operands[0]);
  for (Value result : op.getResults().drop_front(op.getInPlace() ? 1 : 0)) {
    if (Value offset = arrangement.offsets.lookup(result))
      values.map(result, layer::ViewOp::create(b, getMemoryTypeOf(result),
                                               memory, get(offset)));
    operands.push_back(values.lookup(result));
  }
  SmallVector<Value> workgroups = getAll(op.getWorkgroups());
  Value work = op.getWork() ? get(op.getWork()) : Scalar::getIndex(b, 0);
  layer::StepOp::create(b, op.getKernel(), workgroups, operands, work,
                        op.getLayersAttr())
      .getBody()
      .takeBody(op.getBody());
}

void Planner::convertLoop(scf::WhileOp op) {
  SmallVector<unsigned> scalars;
  Scalars first;
  for (auto [position, initial] : llvm::enumerate(op.getInits())) {
    Value inside = get(initial);
    if (!isa<TensorType>(initial.getType())) {
      scalars.push_back(position);
      first.emplace_back(b, inside);
      continue;
    }
    values.map(op.getBeforeArguments()[position], inside);
    values.map(op.getAfterArguments()[position], inside);
    values.map(op.getResult(position), inside);
  }
  auto define = [&](ValueRange all, const Scalars &carried) {
    for (auto [position, scalar] : llvm::zip_equal(scalars, carried))
      values.map(all[position], Value(scalar));
  };
  auto convertBlock = [&](Block *block, const Scalars &carried) {
    define(block->getArguments(), carried);
    for (Operation &inner : block->without_terminator())
      convert(inner);
  };
  define(op.getResults(),
         buildWhile(
             first,
             [&](const Scalars &carried) {
               convertBlock(op.getBeforeBody(), carried);
               return Scalar(b, get(op.getConditionOp().getCondition()));
             },
             [&](const Scalars &carried) {
               convertBlock(op.getAfterBody(), carried);
               Scalars next;
               for (unsigned position : scalars)
                 next.emplace_back(b,
                                   get(op.getYieldOp().getOperand(position)));
               return next;
             }));
}

void Planner::convert(Operation &op) {
  if (auto dispatch = dyn_cast<layer::DispatchOp>(op))
    return convertDispatch(dispatch);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return convertLoop(loop);
  if (isa<tensor::DimOp>(op))
    return;

  Value converted;
  if (isPooled(&op)) {
    converted = layer::ConstantOp::create(
        b, getMemoryTypeOf(op.getResult(0)),
        cast<ElementsAttr>(cast<arith::ConstantOp>(op).getValue()));
  } else if (layer::isReshape(&op)) {
    converted = get(op.getOperand(0));
  } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    Value source = get(slice.getSource());
    converted = layer::ViewOp::create(
        b, source.getType(), source,
        getOffset(slice, slice.getMixedOffsets()) * getElementBytes(slice));
  } else if (auto read = dyn_cast<tensor::ExtractOp>(op)) {
    Value source = get(read.getTensor());
    Value offset = getOffset(read, getAsOpFoldResult(read.getIndices()));
    converted =
        Scalar(b, memref::LoadOp::create(b, source, offset)).to(read.getType());
  } else {
    auto operands =
        llvm::map_to_vector(op.getOperands(), [&](Value v) { return get(v); });
    if (auto formula = dyn_cast<affine::AffineApplyOp>(op)) {
      converted =
          affine::expandAffineMap(b, op.getLoc(), formula.getMap(), operands)
              ->front();
    } else {
      Operation *copy = b.clone(op);
      copy->setOperands(operands);
      return values.map(op.getResults(), copy->getResults());
    }
  }
  values.map(op.getResult(0), converted);
}

void Planner::replace() {
  Block &old = sequence.getBody().front();
  Block *body = b.createBlock(&region);
  start = Value(Scalar::getIndex(b, 0)).getDefiningOp();
  Type bytes = host.getI8Type();
  memory = body->addArgument(layer::getMemoryType(bytes), b.getLoc());
  SmallVector<Value> updates;
  for (auto dispatch : old.getOps<layer::DispatchOp>())
    if (dispatch.getInPlace() &&
        !sequence->isAncestor(getFirstOwner(dispatch.getResult(0))
                                  .getParentBlock()
                                  ->getParentOp()))
      updates.push_back(dispatch.getResult(0));
  SmallVector<Value> results =
      llvm::filter_to_vector(old.back().getOperands(), [&](Value result) {
        return !llvm::is_contained(updates, result);
      });
  for (Value result : results)
    values.map(getFirstOwner(result),
               Value(body->addArgument(getMemoryTypeOf(result), b.getLoc())));

  // The working memory is the first result. The arena is an argument too.
  std::optional<int64_t> known = getConstantIntValue(Value(arrangement.total));
  SmallVector<Type> types{
      RankedTensorType::get(known.value_or(ShapedType::kDynamic), bytes)};
  SmallVector<Value> sizes;
  if (!known || *known > maxArenaGiB << 30)
    cf::AssertOp::create(host, arrangement.total <= maxArenaGiB << 30,
                         "the call would need more than " +
                             std::to_string(maxArenaGiB) +
                             " GiB of working memory");
  if (!known) {
    auto arena = layer::AcquireArenaOp::create(
        host, types[0], host.getIndexType(), arrangement.total);
    arguments.push_back(arena.getArena());
    sizes.push_back(arena.getSize());
  }
  for (Operation &op : old.without_terminator())
    convert(op);
  layer::YieldOp::create(b, Value());

  SmallVector<Value> argumentSizes = sizes;
  llvm::append_range(
      argumentSizes,
      HostSizes(host).getDynamic(ArrayRef(arguments).drop_front(!known)));
  auto updated = llvm::map_to_vector(updates, [&](Value update) -> int64_t {
    return llvm::find(arguments, getFirstOwner(update)) - arguments.begin();
  });
  llvm::append_range(results, updates);
  llvm::append_range(types, ValueRange(results).getTypes());
  llvm::append_range(sizes, sequence.getResultSizes());
  auto program = layer::ProgramOp::create(host, types, arguments, argumentSizes,
                                          sizes, /*in_place=*/!known, updated);
  program.getBody().takeBody(region);
  if (!known)
    layer::ReleaseArenaOp::create(host, program.getResult(0));
  for (auto [inner, outer] :
       llvm::zip_equal(results, program.getResults().drop_front()))
    for (OpOperand &use : inner.getUses())
      if (use.getOwner() == &old.back())
        sequence.getResult(use.getOperandNumber()).replaceAllUsesWith(outer);
  sequence.erase();
}

namespace {
struct PlanMemoryPass : tflower::impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    // The later ones go first, while the sizes of their inputs can be seen.
    auto sequences = llvm::to_vector(function.getOps<layer::SequenceOp>());
    for (layer::SequenceOp sequence : llvm::reverse(sequences))
      Planner(sequence).replace();
    eraseDeadOps(function);
  }
};
} // namespace
