//===- ProgramCode.cpp - The functions that programs become ---------------===//

#include "ProgramCode.h"
#include "Addresses.h"
#include "Condense.h"
#include "Repeats.h"
#include "Sequences/Members.h"
#include "SharedKernels.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::tflower;

ProgramCode::Callee ProgramCode::addKernel(func::FuncOp kernel) {
  SmallVector<layer::WorkgroupOp> positions;
  int64_t counts = 0;
  kernel.walk([&](layer::WorkgroupOp op) {
    positions.push_back(op);
    counts = std::max(counts, static_cast<int64_t>(op.getDimension()));
  });
  Block &body = kernel.front();
  DenseMap<Value, Value> pointers;
  auto build = [&](ImplicitLocOpBuilder &b, Scalars x) -> Scalars {
    Value record = getPointer(x[0]);
    int64_t word = 0;
    auto loadNext = [&](Type type) {
      Value place =
          advance(b, record, b.getI64Type(), b.getI64IntegerAttr(word++));
      // The words are little-endian.
      return createOpaque(b, "llvm.load", place, type)->getResult(0);
    };
    for (BlockArgument argument : body.getArguments()) {
      Type type = argument.getType();
      if (isa<MemRefType>(type))
        pointers[argument] = loadNext(record.getType());
      else
        argument.replaceAllUsesWith(
            Scalar(b, loadNext(type.isInteger(1) ? b.getI8Type() : type))
                .to(type));
    }
    Scalars indices{x[1].toIndex()};
    for (int64_t i : llvm::seq(counts)) {
      Scalar count(b, loadNext(b.getIndexType()));
      indices.push_back(indices[i].apply<arith::DivUIOp>(count));
      indices[i] = indices[i].apply<arith::RemUIOp>(count);
    }
    for (layer::WorkgroupOp op : positions) {
      op.replaceAllUsesWith(Value(indices[op.getDimension()]));
      op.erase();
    }
    body.back().erase();
    b.getBlock()->getOperations().splice(b.getBlock()->end(),
                                         body.getOperations());
    return {};
  };
  Type i64 = Builder(kernel).getI64Type();
  func::FuncOp function = buildFunction(
      *module, kernel.getName() + "_" + Twine(functions++), {i64, i64}, build);
  condense(function, std::move(pointers));
  kernels.push_back(function);
  return {function, counts};
}

LogicalResult ProgramCode::addKernels(ModuleOp source,
                                      const Architecture *architecture,
                                      bool mayHaveAnnexes) {
  std::vector<ExportedKernel> steps;
  source.walk<WalkOrder::PreOrder>([&](layer::StepOp step) {
    stepNumbers[step] = static_cast<int64_t>(steps.size());
    steps.push_back(
        {step, takeKernel(step.getKernel(), step.getBody()), INT64_MAX});
    return WalkResult::skip();
  });
  LogicalResult result =
      shareKernels(steps, [&](ArrayRef<ExportedKernel *> users) {
        Callee callee = addKernel(*users[0]->function);
        for (ExportedKernel *user : users)
          callees[user->op] = callee;
      });
  func::FuncOp runKernel =
      placeKernels(*module, kernels, mayHaveAnnexes ? architecture : nullptr,
                   annexes, places);
  Team team(*module, runKernel, architecture);
  runner = StepTable::buildRunner(*module, team);
  return result;
}

SetVector<int64_t> ProgramCode::findAnnexes(layer::ProgramOp op) const {
  SetVector<int64_t> numbers;
  op.walk([&](layer::StepOp step) {
    if (int64_t annex = places.at(callees.at(step).function).annex)
      numbers.insert(annex);
  });
  return numbers;
}

void ProgramCode::runSteps(Block &block, StepTable &table,
                           ArrayRef<Value> annexWords) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    ImplicitLocOpBuilder b(op.getLoc(), &op);
    auto step = dyn_cast<layer::StepOp>(op);
    if (!step) {
      if (!isScalarArithmetic(&op))
        table.flush(b);
      for (Region &region : op.getRegions())
        runSteps(region.front(), table, annexWords);
      continue;
    }
    Callee callee = callees.lookup(step);
    KernelPlace place = places.lookup(callee.function);
    Scalars counts = getScalars(b, step.getWorkgroups());
    Scalars words{Scalar::getIndex(b, stepNumbers.lookup(step)),
                  Scalar(b, annexWords[place.annex]) + place.number,
                  counts[0] * counts[1] * counts[2],
                  {b, step.getWork()}};
    llvm::append_range(words, getScalars(b, step.getArguments()));
    words.append(counts.begin(), counts.begin() + callee.counts);
    table.add(b, words);
    step.erase();
  }
}

/// Makes the function return the number of the first check that fails.
static void returnAtChecks(func::FuncOp function) {
  SmallVector<cf::AssertOp> checks;
  function.walk([&](cf::AssertOp check) { checks.push_back(check); });
  if (checks.empty())
    return;
  RewritePatternSet patterns(function.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  ConversionTarget target(*function.getContext());
  target.addIllegalOp<scf::WhileOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  (void)applyPartialConversion(function, target, frozen);

  for (auto [position, check] : llvm::enumerate(checks)) {
    ImplicitLocOpBuilder b(check.getLoc(), check);
    Block *before = check->getBlock();
    Block *after = before->splitBlock(check);
    Block *failing = b.createBlock(after);
    func::ReturnOp::create(
        b, Value(Scalar::getIndex(b, static_cast<int64_t>(position) + 1)));
    b.setInsertionPointToEnd(before);
    cf::CondBranchOp::create(b, check.getArg(), after, failing);
    check.erase();
  }
}

/// The function takes the team's block, the thread's number, the constants, and
/// then the arguments of the program's body, with addresses for memory.
func::FuncOp ProgramCode::addLeader(layer::ProgramOp op) {
  Block &body = op.getBody().front();
  Type index = IndexType::get(op.getContext());
  SmallVector<Type> types(3, index);
  for (Type type : body.getArgumentTypes())
    types.push_back(isa<MemRefType>(type) ? index : type);
  SmallVector<Operation *> ops;
  size_t maxWords = 0;
  body.walk([&](Operation *inner) {
    ops.push_back(inner);
    if (isa<layer::StepOp>(inner))
      maxWords = std::max<size_t>(maxWords, inner->getNumOperands());
  });

  auto build = [&](ImplicitLocOpBuilder &top, Scalars x) -> Scalars {
    StepTable table(top, runner, pool, x[0], x[2],
                    static_cast<int64_t>(maxWords) + StepTable::headWords);
    Block *first = top.getBlock();
    Block *helping =
        top.createBlock(first->getParent(), first->getParent()->end());
    table.help(top, x[1]);
    func::ReturnOp::create(top, Value(x[1]));
    Block *leading =
        top.createBlock(first->getParent(), first->getParent()->end());
    top.setInsertionPointToEnd(first);
    cf::CondBranchOp::create(top, x[1] > 0, helping, leading);
    top.setInsertionPointToEnd(leading);
    Team::begin(x[0]);
    SmallVector<Value> annexWords(annexes.size() + 1, Scalar::getIndex(top, 0));
    for (int64_t annex : findAnnexes(op))
      annexWords[annex] = Team::getAnnexWord(x[0], annex).load(0);
    for (auto [argument, given] :
         llvm::zip_equal(body.getArguments(), llvm::drop_begin(x, 3)))
      argument.replaceAllUsesWith(given);
    top.getBlock()->getOperations().splice(top.getBlock()->end(),
                                           body.getOperations());
    for (Operation *inner : ops) {
      ImplicitLocOpBuilder b(inner->getLoc(), inner);
      auto replace = [&](Value start, const Operand &offset) {
        inner->getResult(0).replaceAllUsesWith(Scalar(b, start) + offset);
        inner->erase();
      };
      if (auto constant = dyn_cast<layer::ConstantOp>(inner))
        replace(x[2], pool.add(constant.getValue()));
      else if (isa<layer::ViewOp>(inner))
        replace(inner->getOperand(0), Scalar(b, inner->getOperand(1)));
      else if (isa<memref::LoadOp>(inner))
        accessAt(inner, advance(b, getPointer({b, inner->getOperand(0)}),
                                inner->getResultTypes()[0],
                                Value(toWord({b, inner->getOperand(1)}))));
    }
    runSteps(*leading, table, annexWords);
    leading->back().erase();
    return {Scalar::getIndex(top, 0)};
  };
  func::FuncOp leader =
      buildFunction(*module, "lead_" + Twine(functions++), types, build);
  mergeRepeats(leader);
  returnAtChecks(leader);
  return leader;
}

func::FuncOp ProgramCode::addProgram(layer::ProgramOp op,
                                     const Architecture *repeatOn) {
  Builder builder(op);
  SmallVector<Type> types(op.getBody().getArgumentTypes());
  size_t first = op.getArguments().size();
  types.insert(types.begin() + first,
               {layer::getMemoryType(builder.getI8Type()),
                layer::getMemoryType(builder.getI64Type()),
                builder.getI64Type(), builder.getIndexType()});
  SetVector<int64_t> called = findAnnexes(op);
  func::FuncOp leader = addLeader(op);
  std::string repeater =
      repeatOn ? buildRepeater(*module, leader, *repeatOn) : "";

  auto build = [&](ImplicitLocOpBuilder &b, Scalars x) -> Scalars {
    for (Scalar &argument : x)
      if (isa<MemRefType>(argument.getType()))
        argument = getAddressOf(b, argument);
    Words board(x[first + 1]);
    Scalar own = board.locate(boardWords - Team::words);
    Scalar given = x[first + 2].toIndex();
    Scalar number = Team::arrive(own, x[first + 3]);
    Scalars arguments{select(isEqual(given, 0), own, given), number, x[first]};
    arguments.append(x.begin(), x.begin() + first);
    arguments.append(x.begin() + first + 4, x.end());
    for (int64_t annex : called)
      Team::getAnnexWord(arguments[0], annex).store(0, board.load(annex));
    if (repeatOn)
      writeRecord(Team::getRecord(arguments[0]), repeater, arguments,
                  *repeatOn);
    Value failed =
        func::CallOp::create(b, leader, getValues(arguments)).getResult(0);
    scf::IfOp::create(b, isEqual(number, 0), [&](OpBuilder &, Location) {
      board.store(0, Scalar(b, failed));
      Team::dismiss(own);
      scf::YieldOp::create(b);
    });
    return {};
  };
  func::FuncOp entry =
      buildFunction(*module, "program_" + Twine(functions++), types, build);
  makeExport(entry);
  return entry;
}
