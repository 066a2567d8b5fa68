//===- ExportToIREE.cpp - Turns dispatches and programs into IREE's ops ---===//

#include "Executables.h"
#include "GPUCode.h"
#include "Globals.h"
#include "Layers/Arithmetic.h"
#include "Layers/Group.h"
#include "Limits.h"
#include "ProgramCode.h"
#include "Repeats.h"
#include "SharedKernels.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_EXPORTTOIREEPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

static void replaceByOpaque(Operation *op, StringRef name,
                            NamedAttribute attribute) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(
      createOpaque(b, name, {}, op->getResultTypes(), attribute));
  op->erase();
}

static OwningOpRef<func::FuncOp> createKernelFunction(layer::DispatchOp op) {
  Builder b(op);
  OwningOpRef<func::FuncOp> function = takeKernel(op.getKernel(), op.getBody());
  Value hiddenZero;
  if (op.getThreads()) {
    hiddenZero = function->front().insertArgument(op.getArguments().size(),
                                                  b.getI32Type(), op.getLoc());
    markFinished(*function, op.getThreads());
  }
  bindBuffers(*function, hiddenZero);
  if (op.getThreads())
    viewAsVectors(*function);
  function->walk([&](Operation *inner) {
    if (auto workgroup = dyn_cast<layer::WorkgroupOp>(inner))
      replaceByOpaque(inner, "stream.dispatch.workgroup.id",
                      {"dimension", b.getIndexAttr(workgroup.getDimension())});
    else if (isa<layer::ThreadOp>(inner))
      replaceByOpaque(
          inner, "gpu.thread_id",
          {"dimension",
           OpaqueAttr::get(b.getStringAttr("gpu"), "dim<x>", b.getNoneType())});
  });
  return function;
}

/// Whether IREE's own code does enough in each call to need its threads. Those
/// would make a loop on the host slower.
static bool needsWorkersOfIREE(func::FuncOp function) {
  constexpr int64_t manyElements = 1 << 16;
  auto reflection = function->getAttrOfType<DictionaryAttr>(reflectionAttrName);
  if (reflection && reflection.contains("tflower.loops"))
    return false;
  DenseSet<Operation *> constant = findConstantOps(function);
  return llvm::any_of(function.getOps<linalg::LinalgOp>(), [&](auto op) {
    SmallVector<int64_t> ranges = op.getStaticLoopRanges();
    return !constant.contains(op) && !isa<linalg::FillOp>(op) &&
           (ShapedType::isDynamicShape(ranges) ||
            llvm::product_of(ranges) >= manyElements);
  });
}

namespace {
class Exporter {
public:
  explicit Exporter(ModuleOp module);
  LogicalResult run(const Architecture *architecture);

private:
  /// A program's function, and what each of its checks says.
  struct Entry {
    func::FuncOp function;
    SmallVector<StringAttr> messages;
    SetVector<int64_t> annexes;
  };

  void exportFunction(func::FuncOp function);
  void exportDispatch(layer::DispatchOp op);
  void addEntry(layer::ProgramOp op, const Architecture *architecture);
  Value locateAnnex(ImplicitLocOpBuilder &b, int64_t annex, Value board);
  void exportProgram(layer::ProgramOp op);
  StringAttr findName(const Twine &stem);

  ModuleOp module;
  SymbolTable symbols;
  Globals globals{symbols};
  ConstantPool pool;
  TypedAttr constants;
  ProgramCode code;
  DenseMap<Operation *, Entry> entries;
  StringAttr programsName;
  SmallVector<StringAttr> annexNames;
  std::vector<ExportedKernel> kernels;
  size_t names = 0;
  bool isForGPU = false;
  /// An int32 at the top of the present function.
  Value hiddenZero;
};
} // namespace

Exporter::Exporter(ModuleOp module)
    : module(module), symbols(module), code(module.getLoc(), pool) {}

StringAttr Exporter::findName(const Twine &stem) {
  StringAttr name;
  while (!name || symbols.lookup(name))
    name = StringAttr::get(module.getContext(), stem + "_" + Twine(names++));
  return name;
}

void Exporter::exportDispatch(layer::DispatchOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  DispatchOperands operands{op.getWorkgroups(), op.getArguments(),
                            op.getArgumentSizes(), op.getResultSizes()};
  if (op.getThreads()) {
    if (!hiddenZero) {
      auto top = ImplicitLocOpBuilder::atBlockBegin(
          op->getParentOp()->getLoc(),
          &op->getParentOfType<func::FuncOp>().front());
      hiddenZero = Scalar(top, createBarrier(top, Scalar::getIndex(top, 0)))
                       .to(b.getI32Type());
    }
    operands.arguments.push_back(hiddenZero);
    isForGPU = true;
  }
  SmallVector<int64_t> ties(op.getNumResults(), -1);
  if (op.getInPlace())
    ties.front() = 0;
  Operation *dispatch = createDispatch(b, operands, op.getResultTypes(), ties);
  int64_t freeWords = (op.getThreads() ? gpuArgumentWords : cpuArgumentWords) -
                      countWords(op.getBody().getArgumentTypes());
  kernels.push_back({dispatch, createKernelFunction(op), freeWords});
  op->replaceAllUsesWith(dispatch);
  op.erase();
}

void Exporter::addEntry(layer::ProgramOp op, const Architecture *architecture) {
  Entry &entry = entries[op];
  op.walk([&](cf::AssertOp check) {
    entry.messages.push_back(check.getMsgAttr());
  });
  entry.annexes = code.findAnnexes(op);
  bool repeats = architecture && offerRepeats(op, entry.messages);
  entry.function = code.addProgram(op, repeats ? architecture : nullptr);
  bindBuffers(entry.function);
}

Value Exporter::locateAnnex(ImplicitLocOpBuilder &b, int64_t annex,
                            Value board) {
  Value one = Scalar::getIndex(b, 1);
  // If all were constant, IREE could run the dispatch at compile time.
  Operation *dispatch =
      createDispatch(b, {{createBarrier(b, one), one, one}, {board}, {}, {}},
                     board.getType(), 0);
  setEntryPoint(dispatch, annexNames[annex - 1],
                code.annexes[annex - 1].locator.getNameAttr());
  return dispatch->getResult(0);
}

void Exporter::exportProgram(layer::ProgramOp op) {
  auto [entry, messages, annexes] = entries.lookup(op);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value one = Scalar::getIndex(b, 1);
  Value workers = Globals::countWorkers(b);
  auto boardType =
      RankedTensorType::get(ProgramCode::boardWords, b.getI64Type());
  Value zero = Scalar::get(b, b.getI64Type(), 0);
  Value board =
      createOpaque(b, "flow.tensor.splat", zero, boardType)->getResult(0);
  for (int64_t annex : annexes)
    board = locateAnnex(b, annex, board);
  Value pooled = constants
                     ? globals.loadConstants(b, constants)
                     : Value(tensor::EmptyOp::create(b, {1}, b.getI8Type()));
  DispatchOperands operands{{workers, one, one},
                            op.getArguments(),
                            op.getArgumentSizes(),
                            op.getResultSizes()};
  operands.arguments.append({pooled, board, globals.loadTeam(b), workers});

  SmallVector<Type> types(op.getResultTypes());
  SmallVector<int64_t> ties(types.size(), -1);
  if (op.getInPlace())
    ties.front() = 0;
  llvm::copy(op.getUpdated(), ties.end() - op.getUpdated().size());
  types.push_back(boardType);
  ties.push_back(static_cast<int64_t>(op.getArguments().size()) + 1);
  Operation *dispatch = createDispatch(b, operands, types, ties);
  programsName = programsName ? programsName : findName("programs");
  setEntryPoint(dispatch, programsName, entry.getNameAttr());

  // The arena goes back before a check can end the call.
  if (isa<layer::ReleaseArenaOp>(op->getNextNode()))
    b.setInsertionPointAfter(op->getNextNode());
  if (!messages.empty()) {
    Scalar failed =
        extract(b, dispatch->getResults().back(), Scalar::getIndex(b, 0));
    for (auto [position, message] : llvm::enumerate(messages))
      cf::AssertOp::create(
          b, isNot(isEqual(failed, static_cast<int64_t>(position) + 1)),
          message);
  }
  op->replaceAllUsesWith(dispatch->getResults().drop_back());
  op.erase();
}

void Exporter::exportFunction(func::FuncOp function) {
  hiddenZero = {};
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(function.getOps())))
    TypeSwitch<Operation *>(op)
        .Case([&](layer::DispatchOp own) { exportDispatch(own); })
        .Case([&](layer::ProgramOp own) { exportProgram(own); })
        .Case([&](layer::AcquireArenaOp own) { globals.exportAcquire(own); })
        .Case([&](layer::ReleaseArenaOp own) { globals.exportRelease(own); })
        .Case([&](layer::ConcurrencyOp own) { globals.exportConcurrency(own); })
        .Default([](Operation *other) { other->removeAttr(noKernelName); });
}

LogicalResult Exporter::run(const Architecture *architecture) {
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  bool needsWorkers = llvm::any_of(functions, needsWorkersOfIREE);
  // IREE's own kernels are many and small, so then all is linked into one.
  bool isAlone = !module
                      .walk([](linalg::LinalgOp op) {
                        return WalkResult(success(isa<linalg::FillOp>(op)));
                      })
                      .wasInterrupted();
  if (failed(code.addKernels(module, architecture, isAlone)))
    return failure();
  for (Annex &annex : code.annexes) {
    bindBuffers(annex.locator);
    annexNames.push_back(findName("annex"));
  }
  for (func::FuncOp function : functions)
    for (auto program : function.getOps<layer::ProgramOp>())
      addEntry(program, architecture);
  constants = pool.getBytes();
  for (func::FuncOp function : functions)
    exportFunction(function);
  if (programsName) {
    auto finish = [&](OwningOpRef<ModuleOp> own, StringAttr name) {
      for (auto function : own->getOps<func::FuncOp>())
        markFinished(function);
      createExecutable(std::move(own), name, symbols);
    };
    finish(std::move(code.module), programsName);
    for (auto [annex, name] : llvm::zip_equal(code.annexes, annexNames))
      finish(std::move(annex.module), name);
    if (architecture)
      globals.offerTeam(needsWorkers);
  }

  return shareKernels(kernels, [&](ArrayRef<ExportedKernel *> users) {
    func::FuncOp function = users[0]->function.release();
    StringAttr name = findName(function.getName());
    function.setName(name);
    // Only now, or sizes would become arguments of the kernels that share it.
    if (isForGPU)
      narrowIndices(function);
    OwningOpRef<ModuleOp> own = ModuleOp::create(function.getLoc());
    own->push_back(function);
    createExecutable(std::move(own), name, symbols);
    for (ExportedKernel *user : users)
      setEntryPoint(user->op, name, name);
  });
}

namespace {
struct ExportToIREEPass
    : tflower::impl::ExportToIREEPassBase<ExportToIREEPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    expandArithmetic(module);
    auto refuseLayers = [](Operation *op) -> WalkResult {
      if (isa_and_present<layer::LayerDialect>(op->getDialect()))
        return op->emitOpError("needs a kernel before IREE can take it");
      return success();
    };
    auto refuseSequences = [](layer::SequenceOp op) -> WalkResult {
      return op.emitOpError(
          "needs tflower-plan-memory before IREE can take it");
    };
    if (module.walk(refuseSequences).wasInterrupted() ||
        failed(Exporter(module).run(Architecture::find(architecture))) ||
        module.walk<WalkOrder::PreOrder>(refuseLayers).wasInterrupted())
      signalPassFailure();
    module->removeAttr(vectorUnitName);
  }
};
} // namespace
