//===- StepTable.cpp - Runs of steps, as data -----------------------------===//

#include "StepTable.h"
#include "Addresses.h"
#include "Condense.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tflower;

/// They are on the stack.
constexpr int64_t usualSlots = 128;

func::FuncOp StepTable::buildRunner(ModuleOp module, const Team &team) {
  auto build = [&](ImplicitLocOpBuilder &b, Scalars x) -> Scalars {
    Scalar block = x[0], begin = x[1], end = x[2];
    Words slots(x[3]), words(x[4]);
    auto runStep = [&](Scalars place) -> Scalars {
      Words row(place[0]);
      Scalar count = row.load(0);
      buildLoop(0, count, 1, [&](Scalar i) {
        Words pair = row.from(i * 2);
        Scalar base = slots.load(pair.load(1));
        words.store(i, base + pair.load(2));
      });
      team.run(block, {words.load(0), words.load(1), words.locate(headWords),
                       words.load(2), words.load(3)});
      return {row.locate(count * 2 + 1)};
    };
    // IREE allows only one path of calls to the team.
    scf::IfOp::create(b, x[5] > 0, [&](OpBuilder &, Location) {
      team.help(block, x[5]);
      scf::YieldOp::create(b);
    });
    buildWhile(begin, [&](Scalars place) { return place[0] < end; }, runStep);
    return {};
  };
  SmallVector<Type> types(6, IndexType::get(module.getContext()));
  return buildFunction(module, "run_steps", types, build);
}

StepTable::StepTable(ImplicitLocOpBuilder &b, func::FuncOp runner,
                     ConstantPool &pool, Value block, Value constants,
                     int64_t maxWords)
    : runner(runner), pool(pool), block(block), constants(constants),
      slotCount(usualSlots + maxWords) {
  auto type = MemRefType::get(slotCount + maxWords, b.getI64Type());
  memory = getAddressOf(b, memref::AllocaOp::create(b, type));
  // The slot of the words that are plain numbers.
  Words({b, memory}).store(0, 0);
}

void StepTable::add(ImplicitLocOpBuilder &b, ArrayRef<Scalar> words) {
  if (slots.size() >= usualSlots)
    flush(b);
  works.push_back(words[headWords - 1]);
  rows.push_back(static_cast<int64_t>(words.size()));
  for (Scalar word : words) {
    auto [base, number] =
        splitOffset(word.getType().isIndex() ? word : toWord(word));
    if (base && slots.try_emplace(base, slots.size() + 1).second)
      Words({b, memory}).store(slots[base], Scalar(b, base));
    rows.append({slots.lookup(base), number});
  }
}

void StepTable::flush(ImplicitLocOpBuilder &b) {
  if (rows.empty())
    return;
  Words table(Scalar(b, constants) + pool.add(b.getI64TensorAttr(rows)));
  Words own({b, memory});
  Scalar total = Scalar::getIndex(b, 0);
  for (Value work : works)
    total = total + Scalar(b, work);
  Team::announce({b, block}, total);
  func::CallOp::create(
      b, runner,
      ValueRange{block, table.locate(0),
                 table.locate(static_cast<int64_t>(rows.size())), memory,
                 own.locate(slotCount), Scalar::getIndex(b, 0)});
  rows.clear();
  works.clear();
  slots.clear();
}

void StepTable::help(ImplicitLocOpBuilder &b, Value number) {
  func::CallOp::create(
      b, runner, ValueRange{block, number, number, number, number, number});
}
