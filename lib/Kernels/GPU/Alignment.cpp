//===- Alignment.cpp - Finds the quads that are aligned -------------------===//
//
// A GPU moves a quad at once only if its address is a multiple of its size.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tflower;

namespace {
class Divisors {
public:
  explicit Divisors(DispatchOp op) : op(op) {}
  /// The greatest divisor of `quad` that `integer` is known to be a multiple
  /// of.
  int64_t get(Value integer) {
    if (!known.contains(integer)) {
      int64_t divisor = std::gcd(find(integer), quad);
      known[integer] = divisor;
    }
    return known[integer];
  }

private:
  int64_t find(Value integer);

  DispatchOp op;
  DenseMap<Value, int64_t> known;
};
} // namespace

int64_t Divisors::find(Value integer) {
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return *constant % quad;
  if (scf::ForOp loop = scf::getForInductionVarOwner(integer))
    return std::gcd(get(loop.getLowerBound()), get(loop.getStep()));
  if (auto argument = dyn_cast<BlockArgument>(integer))
    return argument.getOwner()->getParentOp() == op
               ? get(op.getArguments()[argument.getArgNumber()])
               : 1;
  Operation *source = integer.getDefiningOp();
  if (isa<arith::IndexCastOp>(source))
    return get(source->getOperand(0));
  if (isa<arith::MulIOp>(source))
    return get(source->getOperand(0)) * get(source->getOperand(1));
  if (isa<arith::AddIOp, arith::SubIOp>(source))
    return std::gcd(get(source->getOperand(0)), get(source->getOperand(1)));
  return 1;
}

/// Whether IREE may write `tensor` straight into a part of a larger one.
static bool mayBeInserted(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    if (!isa<func::FuncOp>(user->getParentOp()))
      return false;
    return layer::isView(user)
               ? mayBeInserted(user->getResult(0))
               : isa<tensor::ConcatOp, tensor::InsertSliceOp, tensor::PadOp>(
                     user);
  });
}

/// Whether `tensor` is known to start where its memory does.
static bool startsAligned(Value tensor) {
  tensor = layer::skipReshapes(tensor);
  Operation *source = tensor.getDefiningOp();
  if (!source)
    return tensor.getParentBlock()->isEntryBlock();
  return (isa<arith::ConstantOp, DispatchOp>(source) ||
          layer::isLayer(source)) &&
         !mayBeInserted(tensor);
}

static void splitAccess(Operation *access) {
  ImplicitLocOpBuilder b(access->getLoc(), access);
  Scalar offset(b, access->getOperands().back());
  if (auto load = dyn_cast<vector::LoadOp>(access)) {
    Value lanes = arith::ConstantOp::create(b, b.getZeroAttr(load.getType()));
    for (int64_t lane : llvm::seq(quad))
      lanes = vector::InsertOp::create(
          b, memref::LoadOp::create(b, load.getBase(), Value(offset + lane)),
          lanes, lane);
    load.replaceAllUsesWith(lanes);
  } else {
    auto store = cast<vector::StoreOp>(access);
    for (int64_t lane : llvm::seq(quad)) {
      Value element =
          vector::ExtractOp::create(b, store.getValueToStore(), lane);
      memref::StoreOp::create(b, element, store.getBase(),
                              Value(offset + lane));
    }
  }
  access->erase();
}

void tflower::splitUnalignedQuads(DispatchOp op) {
  Divisors divisors(op);
  auto movesQuad = llvm::IsaPred<vector::LoadOp, vector::StoreOp>;
  for (auto [tensor, memory] :
       llvm::zip_equal(llvm::concat<Value>(op.getArguments(), op.getResults()),
                       op.getBody().getArguments())) {
    if (!isa<MemRefType>(memory.getType()))
      continue;
    // A buffer has one type in SPIR-V, so it is all quads or none.
    if (startsAligned(tensor) &&
        llvm::all_of(memory.getUsers(), [&](Operation *user) {
          return movesQuad(user) &&
                 divisors.get(user->getOperands().back()) == quad;
        }))
      continue;
    for (Operation *user : llvm::to_vector(memory.getUsers()))
      if (movesQuad(user))
        splitAccess(user);
  }
}
