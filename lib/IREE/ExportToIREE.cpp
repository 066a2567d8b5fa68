//===- ExportToIREE.cpp - Turns dispatches into IREE's ops ----------------===//

#include "Executables.h"
#include "Layers/Arithmetic.h"
#include "Layers/Layer.h"
#include "Limits.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tflower {
#define GEN_PASS_DEF_EXPORTTOIREEPASS
#include "tflower/Passes.h.inc"
} // namespace mlir::tflower

using namespace mlir;
using namespace mlir::tflower;

static Attribute getOpaqueAttr(Builder &b, StringRef dialect,
                               const Twine &text) {
  return OpaqueAttr::get(b.getStringAttr(dialect), text.str(), b.getNoneType());
}

static void replaceByOpaque(Operation *op, StringRef name,
                            NamedAttribute attribute) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(
      createOpaque(b, name, {}, op->getResultTypes(), attribute));
  op->erase();
}

/// Gives a kernel bindings in place of its memory. On a GPU, `hiddenZero` is an
/// argument that IREE does not know to be 0.
static void bindBuffers(Block &body, Value hiddenZero) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(body.getParentOp()->getLoc(), &body);
  // IREE may add an offset. CUDA drops one that the type does not declare, and
  // SPIR-V refuses to declare one that it knows to be 0.
  MemRefLayoutAttrInterface layout;
  if (hiddenZero)
    layout = StridedLayoutAttr::get(b.getContext(), ShapedType::kDynamic, {1});
  Value zero =
      hiddenZero ? Scalar(b, hiddenZero).toIndex() : Scalar::getIndex(b, 0);
  // IREE does not read a buffer's length.
  Value anyLength =
      Scalar::getIndex(b, hiddenZero ? INT32_MAX : int64_t{1} << 40);
  auto bind = [&](Value memory, Value binding, Value offset) {
    auto type = MemRefType::get(ShapedType::kDynamic,
                                getElementTypeOrSelf(memory), layout);
    Operation *subspan = createOpaque(b, "stream.binding.subspan",
                                      {binding, offset, anyLength}, type);
    memory.replaceUsesWithIf(subspan->getResult(0), [&](OpOperand &use) {
      return !isa<layer::ViewOp>(use.getOwner()) && use.getOwner() != subspan;
    });
  };
  for (BlockArgument argument : body.getArguments()) {
    if (!isa<MemRefType>(argument.getType()))
      continue;
    if (!llvm::all_of(argument.getUsers(), llvm::IsaPred<layer::ViewOp>))
      bind(argument, argument, zero);
  }
  for (auto view : llvm::to_vector(body.getOps<layer::ViewOp>())) {
    b.setInsertionPoint(view);
    bind(view, view.getArena(), view.getOffset());
    view.erase();
  }
  for (BlockArgument argument : body.getArguments())
    if (isa<MemRefType>(argument.getType()))
      argument.setType(OpaqueType::get(b.getStringAttr("stream"), "binding"));
}

static OwningOpRef<func::FuncOp> createKernelFunction(layer::DispatchOp op) {
  Builder b(op);
  OwningOpRef<func::FuncOp> function = func::FuncOp::create(
      op.getLoc(), op.getKernel(), b.getFunctionType({}, {}));
  function->getBody().takeBody(op.getBody());
  Block &body = function->front();
  body.back().erase();
  auto end = ImplicitLocOpBuilder::atBlockEnd(op.getLoc(), &body);
  func::ReturnOp::create(end);

  Value hiddenZero;
  if (std::optional<uint64_t> threads = op.getThreads()) {
    hiddenZero = body.insertArgument(op.getArguments().size(), b.getI32Type(),
                                     op.getLoc());
    (*function)->setAttr(
        "translation_info",
        getOpaqueAttr(b, "iree_codegen",
                      "translation_info<pipeline = #iree_codegen.no_pipeline "
                      "workgroup_size = [" +
                          Twine(*threads) + ", 1, 1]>"));
  }
  bindBuffers(body, hiddenZero);
  function->walk([&](Operation *inner) {
    if (auto workgroup = dyn_cast<layer::WorkgroupOp>(inner))
      replaceByOpaque(inner, "stream.dispatch.workgroup.id",
                      {"dimension", b.getIndexAttr(workgroup.getDimension())});
    else if (isa<layer::ThreadOp>(inner))
      replaceByOpaque(inner, "gpu.thread_id",
                      {"dimension", getOpaqueAttr(b, "gpu", "dim<x>")});
  });
  return function;
}

namespace {
class Exporter {
public:
  explicit Exporter(ModuleOp module) : symbols(module) {}

  void exportFunction(func::FuncOp function);
  LogicalResult finish() { return createExecutables(kernels, symbols); }

private:
  void exportDispatch(layer::DispatchOp op);
  void exportAcquire(layer::AcquireArenaOp op);
  /// The attribute by which an op refers to the arena's global.
  NamedAttribute getArenaSymbol(Type type);

  SymbolTable symbols;
  std::vector<ExportedKernel> kernels;
  FlatSymbolRefAttr arena;
  /// An int32 at the top of the present function.
  Value hiddenZero;
};
} // namespace

void Exporter::exportDispatch(layer::DispatchOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> arguments = op.getArguments();
  if (op.getThreads()) {
    if (!hiddenZero) {
      auto top = ImplicitLocOpBuilder::atBlockBegin(
          op->getParentOp()->getLoc(),
          &op->getParentOfType<func::FuncOp>().front());
      hiddenZero = Scalar(top, createBarrier(top, Scalar::getIndex(top, 0)))
                       .to(b.getI32Type());
    }
    arguments.push_back(hiddenZero);
  }
  SmallVector<Value> operands;
  SmallVector<int32_t> segments;
  for (ValueRange segment :
       std::array<ValueRange, 4>{op.getWorkgroups(), arguments,
                                 op.getArgumentSizes(), op.getResultSizes()}) {
    llvm::append_range(operands, segment);
    segments.push_back(static_cast<int32_t>(segment.size()));
  }
  Operation *dispatch =
      createOpaque(b, "flow.dispatch", operands, op.getResultTypes(),
                   {{segmentsName, b.getDenseI32ArrayAttr(segments)}});
  if (op.getInPlace()) {
    SmallVector<int64_t> ties(op.getNumResults(), -1);
    ties.front() = 0;
    dispatch->setAttr("tied_operands", b.getIndexArrayAttr(ties));
  }
  int64_t freeWords = (op.getThreads() ? gpuArgumentWords : cpuArgumentWords) -
                      countWords(op.getBody().getArgumentTypes());
  kernels.push_back({dispatch, createKernelFunction(op), freeWords});
  op->replaceAllUsesWith(dispatch);
  op.erase();
}

NamedAttribute Exporter::getArenaSymbol(Type type) {
  ImplicitLocOpBuilder b(symbols.getOp()->getLoc(), type.getContext());
  if (!arena)
    arena = FlatSymbolRefAttr::get(symbols.insert(
        createOpaque(b, "util.global", {}, {},
                     {{"sym_name", b.getStringAttr("arena")},
                      {"sym_visibility", b.getStringAttr("private")},
                      {"type", TypeAttr::get(type)},
                      {"is_mutable", b.getUnitAttr()}}),
        symbols.getOp()->getRegion(0).front().begin()));
  return {"global", arena};
}

void Exporter::exportAcquire(layer::AcquireArenaOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  RankedTensorType type = op.getArena().getType();
  NamedAttribute symbol = getArenaSymbol(type);
  auto load = [&] {
    return createOpaque(b, "util.global.load", {}, type, symbol)->getResult(0);
  };
  Scalar needed(b, op.getNeeded());
  Scalar isTooSmall = getSize(b, load(), 0) < needed;
  Block *entry = op->getBlock();
  Block *rest = entry->splitBlock(op);
  Block *grow = b.createBlock(rest);
  // Pages cost nothing until they are touched, so there is room to spare. If
  // IREE saw a constant here, it would take the arena to start at that size.
  Value larger = tensor::EmptyOp::create(
      b, type, createBarrier(b, needed + (needed >> 1)));
  createOpaque(b, "util.global.store", larger, {}, symbol);
  cf::BranchOp::create(b, rest);
  b.setInsertionPointToEnd(entry);
  cf::CondBranchOp::create(b, isTooSmall, grow, rest);

  b.setInsertionPoint(op);
  Value loaded = load();
  op->replaceAllUsesWith(ValueRange{loaded, getSize(b, loaded, 0)});
  op.erase();
}

static void exportConcurrency(layer::ConcurrencyOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value device =
      createOpaque(b, "hal.devices.get", Value(Scalar::getIndex(b, 0)),
                   OpaqueType::get(b.getStringAttr("hal"), "device"))
          ->getResult(0);
  Value threads = createOpaque(b, "hal.device.query", device,
                               {b.getI1Type(), b.getI32Type()},
                               {{"category", b.getStringAttr("hal.dispatch")},
                                {"key", b.getStringAttr("concurrency")},
                                {"default_value", b.getI32IntegerAttr(1)}})
                      ->getResult(1);
  op.replaceAllUsesWith(Value(max(Scalar(b, threads).toIndex(), 1)));
  op.erase();
}

void Exporter::exportFunction(func::FuncOp function) {
  hiddenZero = {};
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(function.getOps())))
    TypeSwitch<Operation *>(op)
        .Case([&](layer::DispatchOp dispatch) { exportDispatch(dispatch); })
        .Case([&](layer::AcquireArenaOp acquire) { exportAcquire(acquire); })
        .Case([&](layer::ConcurrencyOp query) { exportConcurrency(query); })
        .Case([&](layer::ReleaseArenaOp release) {
          ImplicitLocOpBuilder b(op->getLoc(), op);
          createOpaque(b, "util.global.store", release.getArena(), {},
                       getArenaSymbol(release.getArena().getType()));
          release.erase();
        })
        .Default([](Operation *other) { other->removeAttr(noKernelName); });
}

namespace {
struct ExportToIREEPass
    : tflower::impl::ExportToIREEPassBase<ExportToIREEPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    expandArithmetic(module);
    module->removeAttr(vectorUnitName);
    Exporter exporter(module);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
      exporter.exportFunction(function);
    auto refuseLayers = [](Operation *op) -> WalkResult {
      if (isa_and_present<layer::LayerDialect>(op->getDialect()))
        return op->emitOpError("needs a kernel before IREE can take it");
      return success();
    };
    if (failed(exporter.finish()) ||
        module.walk<WalkOrder::PreOrder>(refuseLayers).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
