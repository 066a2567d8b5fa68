//===- MergeEqualOps.cpp - Common subexpressions, in linear time ----------===//

#include "tflower/Passes.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/ScopedHashTable.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_MERGEEQUALOPSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

namespace {
/// Tells ops apart by their regions too.
struct DeepOpInfo : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *key) {
    auto *op = const_cast<Operation *>(key);
    auto hashIfOutside = [&](Value value) {
      return op->isAncestor(value.getParentBlock()->getParentOp())
                 ? llvm::hash_code(0)
                 : hash_value(value);
    };
    llvm::hash_code hash(0);
    op->walk([&](Operation *nested) {
      hash =
          llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                       nested, hashIfOutside,
                                       OperationEquivalence::ignoreHashValue,
                                       OperationEquivalence::IgnoreLocations));
    });
    return hash;
  }

  static bool isEqual(const Operation *a, const Operation *b) {
    auto isOp = [](const Operation *op) {
      return op != getEmptyKey() && op != getTombstoneKey();
    };
    return a == b ||
           (isOp(a) && isOp(b) &&
            OperationEquivalence::isEquivalentTo(
                const_cast<Operation *>(a), const_cast<Operation *>(b),
                OperationEquivalence::IgnoreLocations));
  }
};

using KnownOps = llvm::ScopedHashTable<Operation *, Operation *, DeepOpInfo>;
} // namespace

static void mergeEqualOps(Block &block, KnownOps &known) {
  KnownOps::ScopeTy scope(known);
  for (Operation &op : llvm::make_early_inc_range(block)) {
    for (Region &region : op.getRegions()) {
      for (Block &nested : region) {
        if (op.mightHaveTrait<OpTrait::IsIsolatedFromAbove>()) {
          KnownOps none;
          mergeEqualOps(nested, none);
        } else {
          mergeEqualOps(nested, known);
        }
      }
    }
    if (op.mightHaveTrait<OpTrait::IsTerminator>() || !isMemoryEffectFree(&op))
      continue;
    if (Operation *earlier = known.lookup(&op)) {
      op.replaceAllUsesWith(earlier);
      op.erase();
    } else {
      known.insert(&op, &op);
    }
  }
}

namespace {
struct MergeEqualOpsPass
    : tflower::impl::MergeEqualOpsPassBase<MergeEqualOpsPass> {
  void runOnOperation() override {
    eraseDeadOps(getOperation());
    KnownOps known;
    for (Block &block : getOperation())
      mergeEqualOps(block, known);
  }
};
} // namespace
