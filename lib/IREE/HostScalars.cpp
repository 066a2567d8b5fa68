//===- HostScalars.cpp - Keeps counters out of tensors --------------------===//

#include "HostScalars.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

bool tflower::isOnDevice(Operation *op) {
  do
    op = op->getParentOp();
  while (isa<scf::SCFDialect>(op->getDialect()));
  return !isa<func::FuncOp>(op);
}

/// IREE's virtual machine has no narrow arithmetic.
static bool isWord(Type type) {
  return type.isIndex() || type.isInteger(1) || type.isInteger(32) ||
         type.isInteger(64);
}

static bool holdsOneWord(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.hasStaticShape() && type.getNumElements() == 1 &&
         isWord(type.getElementType());
}

/// The tensors of one word from which the host can compute that of `op`.
static std::optional<SmallVector<Value>> getWordInputs(Operation *op) {
  if (op->getNumResults() != 1 || !holdsOneWord(op->getResult(0)))
    return std::nullopt;
  if (isa<tensor::FromElementsOp, arith::ConstantOp>(op))
    return SmallVector<Value>();
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return SmallVector<Value>{op->getOperand(0)};
  auto loops = dyn_cast<linalg::LinalgOp>(op);
  auto isSimple = [](Operation &nested) {
    return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::CmpIOp,
               arith::SelectOp, arith::MinSIOp, arith::MaxSIOp, arith::AndIOp,
               arith::OrIOp, arith::XOrIOp, arith::ExtUIOp, arith::IndexCastOp,
               arith::ConstantOp, linalg::YieldOp>(nested) &&
           llvm::all_of(nested.getOperandTypes(), isWord);
  };
  if (auto fill = dyn_cast<linalg::FillOp>(op);
      fill && fill.value().getType() != getElementTypeOrSelf(op->getResult(0)))
    return std::nullopt;
  if (!loops || !llvm::all_of(*loops.getBlock(), isSimple))
    return std::nullopt;
  SmallVector<Value> inputs;
  for (OpOperand &operand : op->getOpOperands()) {
    if (loops.isScalar(&operand))
      continue;
    if (!holdsOneWord(operand.get()))
      return std::nullopt;
    if (loops.payloadUsesValueFromOperand(&operand))
      inputs.push_back(operand.get());
  }
  return inputs;
}

/// Adds to `known` the tensors of `block` that follow from it.
static void findKnown(Block &block, DenseSet<Value> &known) {
  for (Operation &op : block)
    if (auto inputs = getWordInputs(&op);
        inputs && llvm::all_of(*inputs, [&](Value input) {
          return known.contains(input);
        }))
      known.insert(op.getResult(0));
}

static Value readWord(ImplicitLocOpBuilder &b, Value tensor) {
  if (auto packed = tensor.getDefiningOp<tensor::FromElementsOp>())
    return packed.getElements().front();
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return fill.value();
  if (DenseElementsAttr values; matchPattern(tensor, m_Constant(&values)))
    return arith::ConstantOp::create(
        b, cast<TypedAttr>(values.getSplatValue<Attribute>()));
  return extract(b, tensor,
                 Scalars(cast<ShapedType>(tensor.getType()).getRank(),
                         Scalar::getIndex(b, 0)));
}

/// Makes a loop carry as scalars the tensors that the host can follow.
static void unwrapCounters(scf::WhileOp loop, const DenseSet<Value> &outside) {
  if (!llvm::equal(loop.getConditionOp().getArgs(), loop.getBeforeArguments()))
    return;
  SmallVector<unsigned> counters;
  for (auto [index, initial] : llvm::enumerate(loop.getInits()))
    if (outside.contains(initial))
      counters.push_back(index);
  for (size_t before = 0; before != counters.size();) {
    before = counters.size();
    DenseSet<Value> known = outside;
    for (unsigned index : counters)
      known.insert(loop.getAfterArguments()[index]);
    findKnown(*loop.getAfterBody(), known);
    llvm::erase_if(counters, [&](unsigned index) {
      return !known.contains(loop.getYieldOp().getOperand(index));
    });
  }

  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  for (unsigned index : counters) {
    for (Operation *giver :
         {loop.getOperation(), &loop.getAfterBody()->back()}) {
      b.setInsertionPoint(giver);
      giver->setOperand(index, readWord(b, giver->getOperand(index)));
    }
    for (Value taken : {Value(loop.getBeforeArguments()[index]),
                        Value(loop.getAfterArguments()[index]),
                        Value(loop.getResult(index))}) {
      b.setInsertionPointAfterValue(taken);
      auto wrapped = tensor::FromElementsOp::create(b, taken.getType(), taken);
      taken.setType(getElementTypeOrSelf(taken));
      taken.replaceAllUsesExcept(wrapped, wrapped);
    }
    loop.getConditionOp().getArgsMutable()[index].set(
        loop.getBeforeArguments()[index]);
  }
}

static Value computeWord(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto loops = dyn_cast<linalg::LinalgOp>(op);
  if (!loops)
    return readWord(b, op->getOperand(0));
  IRMapping values;
  for (OpOperand *operand : loops.getOpOperandsMatchingBBargs())
    if (loops.payloadUsesValueFromOperand(operand))
      values.map(loops.getMatchingBlockArgument(operand),
                 loops.isScalar(operand) ? operand->get()
                                         : readWord(b, operand->get()));
  for (Operation &nested : loops.getBlock()->without_terminator())
    b.clone(nested, values);
  return values.lookupOrDefault(loops.getBlock()->back().getOperand(0));
}

/// Lets a map take the words that it reads as scalars.
static void captureWords(linalg::GenericOp map, const DenseSet<Value> &known) {
  ImplicitLocOpBuilder b(map.getLoc(), map);
  auto maps = map.getIndexingMapsArray();
  for (OpOperand *input : map.getDpsInputOperands()) {
    if (!known.contains(input->get()) || map.getNumReductionLoops() > 0 ||
        !input->get().getDefiningOp<tensor::FromElementsOp>())
      continue;
    input->set(readWord(b, input->get()));
    maps[input->getOperandNumber()] =
        AffineMap::get(map.getNumLoops(), 0, b.getContext());
  }
  map.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
}

static void computeInBlock(Block &block, DenseSet<Value> &known) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto inputs = getWordInputs(&op);
    if (inputs &&
        llvm::all_of(*inputs, [&](Value v) { return known.contains(v); })) {
      Value result = op.getResult(0);
      // A fill stays, since it marks the start of a sum.
      if (!isa<tensor::FromElementsOp, arith::ConstantOp, linalg::FillOp>(op)) {
        ImplicitLocOpBuilder b(op.getLoc(), &op);
        result = tensor::FromElementsOp::create(b, result.getType(),
                                                computeWord(&op));
        op.getResult(0).replaceAllUsesWith(result);
      }
      known.insert(result);
    } else if (isa<scf::WhileOp, scf::IfOp, scf::ForOp>(op)) {
      if (auto loop = dyn_cast<scf::WhileOp>(op))
        unwrapCounters(loop, known);
      for (Operation *user : op.getUsers())
        if (isa<tensor::FromElementsOp>(user) && getWordInputs(user))
          known.insert(user->getResult(0));
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          computeInBlock(nested, known);
    } else if (auto map = dyn_cast<linalg::GenericOp>(op)) {
      captureWords(map, known);
    }
  }
}

void tflower::computeScalarsOnHost(func::FuncOp function) {
  DenseSet<Value> known;
  for (Block &block : function)
    computeInBlock(block, known);
  function.walk([&](tensor::ExtractOp read) {
    if (!known.contains(read.getTensor()))
      return;
    ImplicitLocOpBuilder b(read.getLoc(), read);
    read.replaceAllUsesWith(readWord(b, read.getTensor()));
  });
  eraseDeadOps(function);
}
