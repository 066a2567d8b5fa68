//===- PollInLoops.cpp - Lets the runtime stop a loop ---------------------===//

#include "tflower/Builders/Scalar.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Dominance.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_POLLINLOOPSPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

constexpr StringLiteral pollName = "tflower.poll";
constexpr StringLiteral counterName = "tflower.turns_left";
/// What a runtime without the import calls instead. IREE would delete a
/// function of our own, and this one has the right type and no effect.
constexpr StringLiteral fallbackName = "hal.devices.count";

/// The blocks that a later block jumps back to.
static SetVector<Block *> findLoopHeaders(func::FuncOp function) {
  SetVector<Block *> headers;
  DominanceInfo dominance;
  for (Block &block : function)
    for (Block *next : block.getSuccessors())
      if (dominance.dominates(next, &block))
        headers.insert(next);
  return headers;
}

static NamedAttribute getCounter(Builder &b) {
  return {"global", FlatSymbolRefAttr::get(b.getContext(), counterName)};
}

static void countTurn(Block *header, func::FuncOp poll) {
  ImplicitLocOpBuilder b(header->front().getLoc(), poll.getContext());
  Block *rest = header->splitBlock(header->begin());
  Block *polling = b.createBlock(rest);
  createOpaque(b, "util.global.store",
               func::CallOp::create(b, poll).getResults(), {}, getCounter(b));
  cf::BranchOp::create(b, rest);

  b.setInsertionPointToStart(header);
  Operation *load =
      createOpaque(b, "util.global.load", {}, b.getI32Type(), getCounter(b));
  Scalar left = Scalar(b, load->getResult(0)) - 1;
  createOpaque(b, "util.global.store", Value(left), {}, getCounter(b));
  cf::CondBranchOp::create(b, left < 0, polling, rest);
}

/// Declares the counter and the imports. Returns the poll.
static func::FuncOp declare(ModuleOp module) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
  createOpaque(b, "util.global", {}, {},
               {{"sym_name", b.getStringAttr(counterName)},
                {"sym_visibility", b.getStringAttr("private")},
                {"type", TypeAttr::get(b.getI32Type())},
                {"is_mutable", b.getUnitAttr()}});
  FunctionType type = b.getFunctionType({}, b.getI32Type());
  func::FuncOp::create(b, fallbackName, type).setPrivate();
  auto poll = func::FuncOp::create(b, pollName, type);
  poll.setPrivate();
  poll->setAttr("vm.fallback",
                FlatSymbolRefAttr::get(b.getContext(), fallbackName));
  return poll;
}

namespace {
struct PollInLoopsPass : tflower::impl::PollInLoopsPassBase<PollInLoopsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.lookupSymbol(pollName))
      return;
    func::FuncOp poll;
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      SetVector<Block *> headers = findLoopHeaders(function);
      if (headers.empty())
        continue;
      poll = poll ? poll : declare(module);
      for (Block *header : headers)
        countTurn(header, poll);
      // The turns of this call may be far slower than those of the last.
      auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                                  &function.front());
      createOpaque(b, "util.global.store",
                   Value(Scalar::get(b, b.getI32Type(), 1)), {}, getCounter(b));
    }
  }
};
} // namespace
