//===- Executables.cpp - IREE's ops for kernels and dispatches ------------===//

#include "Executables.h"
#include "SharedKernels.h"
#include "tflower/Builders/Scalar.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tflower;

void tflower::bindBuffers(func::FuncOp kernel, Value hiddenZero) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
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
  for (BlockArgument argument : kernel.front().getArguments()) {
    if (!isa<MemRefType>(argument.getType()))
      continue;
    auto type = MemRefType::get(ShapedType::kDynamic,
                                getElementTypeOrSelf(argument), layout);
    Operation *subspan = createOpaque(b, "stream.binding.subspan",
                                      {argument, zero, anyLength}, type);
    argument.replaceAllUsesExcept(subspan->getResult(0), subspan);
    argument.setType(OpaqueType::get(b.getStringAttr("stream"), "binding"));
  }
}

void tflower::markFinished(func::FuncOp function,
                           std::optional<uint64_t> threads) {
  Builder b(function);
  std::string text = "translation_info<pipeline = #iree_codegen.no_pipeline";
  if (threads) {
    text += " workgroup_size = [" + std::to_string(*threads) + ", 1, 1]";
    // Otherwise NVIDIA's assembler may spill registers to fit in more blocks.
    function->setAttr("nvvm.minctasm", b.getI32IntegerAttr(1));
  }
  function->setAttr("translation_info",
                    OpaqueAttr::get(b.getStringAttr("iree_codegen"), text + ">",
                                    b.getNoneType()));
}

void tflower::createExecutable(OwningOpRef<ModuleOp> module, StringAttr name,
                               SymbolTable &symbols) {
  ImplicitLocOpBuilder b(module->getLoc(), module->getContext());
  Operation *executable = createOpaque(
      b, "stream.executable", {}, {},
      {{"sym_name", name}, {"sym_visibility", b.getStringAttr("private")}}, 1);
  symbols.insert(executable);
  b.setInsertionPointToStart(&executable->getRegion(0).front());
  for (auto function : module->getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    function.setType(
        b.getFunctionType(function.front().getArgumentTypes(), {}));
    Operation *exported =
        createOpaque(b, "stream.executable.export", {}, {},
                     {{"sym_name", function.getNameAttr()},
                      {"function_ref", FlatSymbolRefAttr::get(function)}},
                     1);
    // The host has already counted the workgroups.
    Block &counter = exported->getRegion(0).front();
    for (int dimension = 0; dimension < 3; ++dimension)
      counter.addArgument(b.getIndexType(), b.getLoc());
    auto inside = ImplicitLocOpBuilder::atBlockEnd(b.getLoc(), &counter);
    createOpaque(inside, "stream.return", counter.getArguments());
  }
  b.insert(module.release());
  createOpaque(b, "stream.executable.end");
}

Operation *tflower::createDispatch(ImplicitLocOpBuilder &b,
                                   const DispatchOperands &operands,
                                   TypeRange results, ArrayRef<int64_t> ties) {
  SmallVector<Value> all;
  SmallVector<int32_t> segments;
  for (const SmallVector<Value> *segment :
       {&operands.workgroups, &operands.arguments, &operands.argumentSizes,
        &operands.resultSizes}) {
    llvm::append_range(all, *segment);
    segments.push_back(static_cast<int32_t>(segment->size()));
  }
  Operation *dispatch =
      createOpaque(b, "flow.dispatch", all, results,
                   {{segmentsName, b.getDenseI32ArrayAttr(segments)}});
  if (llvm::any_of(ties, [](int64_t tie) { return tie >= 0; }))
    dispatch->setAttr("tied_operands", b.getIndexArrayAttr(ties));
  return dispatch;
}

void tflower::setEntryPoint(Operation *dispatch, StringAttr executable,
                            StringAttr function) {
  Attribute symbol =
      SymbolRefAttr::get(executable, {FlatSymbolRefAttr::get(function)});
  dispatch->setAttr("entry_points",
                    ArrayAttr::get(symbol.getContext(), symbol));
}
