//===- LateKernels.cpp - Keeps kernels from most of IREE's passes ---------===//

#include "tflower/IREE/LateKernels.h"
#include "Functions.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::tflower;

/// Whether only IREE's passes on `func.func` can lower `op`, or lower it well.
static bool needsExpanding(Operation *op) {
  if (isa_and_present<math::MathDialect>(op->getDialect()))
    return !isa<math::AbsFOp, math::CeilOp, math::CopySignOp,
                math::CountLeadingZerosOp, math::FloorOp, math::FmaOp,
                math::SqrtOp>(op);
  return isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op);
}

static bool isPlain(func::FuncOp function) {
  return !function
              .walk([](Operation *op) {
                return WalkResult(failure(needsExpanding(op)));
              })
              .wasInterrupted();
}

static Type toLLVM(Type type) {
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

static SmallVector<Value> toLLVM(ImplicitLocOpBuilder &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) -> Value {
    return Scalar(b, value).to(toLLVM(value.getType()));
  });
}

static void rewriteCall(func::CallOp call) {
  ImplicitLocOpBuilder b(call.getLoc(), call);
  auto types = llvm::map_to_vector(call.getResultTypes(),
                                   [](Type type) { return toLLVM(type); });
  Operation *replacement =
      buildLLVMCall(b, call.getCallee(), toLLVM(b, call.getOperands()), types);
  for (auto [old, result] :
       llvm::zip_equal(call.getResults(), replacement->getResults()))
    old.replaceAllUsesWith(Scalar(b, result).to(old.getType()));
  call.erase();
}

static void rewriteFunction(func::FuncOp function) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  for (BlockArgument argument : function.getArguments()) {
    if (!argument.getType().isIndex())
      continue;
    argument.setType(b.getI64Type());
    auto index = arith::IndexCastOp::create(b, b.getIndexType(), argument);
    argument.replaceAllUsesExcept(index, index);
  }
  for (auto end : llvm::to_vector(function.getOps<func::ReturnOp>())) {
    b.setInsertionPoint(end);
    createOpaque(b, "llvm.return", toLLVM(b, end.getOperands()));
    end.erase();
  }
  b.setInsertionPoint(function);
  Type result =
      function.getNumResults() ? toLLVM(function.getResultTypes()[0]) : Type();
  createLLVMFunction(b, function.getName(), function.front().getArgumentTypes(),
                     result)
      ->getRegion(0)
      .takeBody(function.getBody());
  function.erase();
}

static void detachFrom(ModuleOp programs, ModuleOp late) {
  llvm::StringSet<> rewritten;
  for (auto function : llvm::to_vector(programs.getOps<func::FuncOp>()))
    if (function.isPrivate() && isPlain(function)) {
      rewritten.insert(function.getName());
      rewriteFunction(function);
    }
  programs.walk([&](func::CallOp call) {
    if (rewritten.contains(call.getCallee()))
      rewriteCall(call);
  });

  SmallVector<Attribute> declared;
  for (Operation &function : programs.getOps()) {
    if (SymbolTable::getSymbolVisibility(&function) ==
        SymbolTable::Visibility::Public)
      continue;
    Operation *moved = function.cloneWithoutRegions();
    moved->getRegion(0).takeBody(function.getRegion(0));
    SymbolTable::setSymbolVisibility(moved, SymbolTable::Visibility::Public);
    late.push_back(moved);
    // Only a definition can be internal.
    function.removeAttr("linkage");
    declared.push_back(
        FlatSymbolRefAttr::get(SymbolTable::getSymbolName(&function)));
  }
  // IREE would drop the declarations that nothing names, and then link those
  // functions in after their callers.
  programs.getBody()->back().setAttr(
      "tflower.declared", ArrayAttr::get(late.getContext(), declared));
}

OwningOpRef<ModuleOp> tflower::detachKernels(ModuleOp module) {
  SmallVector<ModuleOp> executables;
  module.walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
    if (function->getParentOp() != module &&
        function.getName().starts_with(kernelSwitchName))
      executables.push_back(cast<ModuleOp>(function->getParentOp()));
    return WalkResult::skip();
  });
  if (executables.empty())
    return nullptr;
  OwningOpRef<ModuleOp> late = ModuleOp::create(module.getLoc());
  for (ModuleOp executable : executables)
    detachFrom(executable, *late);
  return late;
}
