//===- Executables.cpp - Lets equal kernels share their code --------------===//

#include "Executables.h"
#include "tflower/IREE/Dialects.h"
#include "tflower/Transforms/Interruption.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::tflower;

static SmallVector<int32_t> getSegments(Operation *dispatch) {
  return llvm::to_vector(
      dispatch->getAttrOfType<DenseI32ArrayAttr>(segmentsName).asArrayRef());
}

static void appendArgument(Operation *dispatch, Value argument) {
  SmallVector<int32_t> segments = getSegments(dispatch);
  dispatch->insertOperands(segments[0] + segments[1]++, argument);
  dispatch->setAttr(segmentsName,
                    DenseI32ArrayAttr::get(dispatch->getContext(), segments));
}

/// The constants that may be zero points, multipliers and the like.
static SmallVector<arith::ConstantOp> getIntegers(func::FuncOp function) {
  SmallVector<arith::ConstantOp> found;
  function.walk([&](arith::ConstantOp op) {
    Type type = getElementTypeOrSelf(op.getType());
    if ((type.isInteger(8) || type.isInteger(16) || type.isInteger(32)) &&
        isa<IntegerAttr, SplatElementsAttr>(op.getValue()))
      found.push_back(op);
  });
  return found;
}

static std::string printWithoutIntegers(func::FuncOp function) {
  OwningOpRef<func::FuncOp> copy = function.clone();
  for (arith::ConstantOp op : getIntegers(*copy))
    op.setValueAttr(Builder(op).getZeroAttr(op.getType()));
  std::string text;
  llvm::raw_string_ostream stream(text);
  copy->print(stream, OpPrintingFlags().printGenericOpForm().assumeVerified());
  return text;
}

/// Turns the integers in which the kernels differ into arguments of the first.
/// It fails if that would take too many.
static LogicalResult unify(ArrayRef<ExportedKernel *> alike) {
  auto integers = llvm::map_to_vector(
      alike, [](ExportedKernel *one) { return getIntegers(*one->function); });
  llvm::MapVector<ArrayAttr, SmallVector<arith::ConstantOp>> uses;
  for (auto [position, op] : llvm::enumerate(integers.front())) {
    SmallVector<Attribute> values;
    for (SmallVector<arith::ConstantOp> &ops : integers) {
      auto splat = dyn_cast<SplatElementsAttr>(ops[position].getValue());
      values.push_back(splat ? splat.getSplatValue<Attribute>()
                             : ops[position].getValue());
    }
    if (!llvm::all_equal(values))
      uses[ArrayAttr::get(op.getContext(), values)].push_back(op);
  }
  size_t count = getSegments(alike.front()->op)[1];
  if (!uses.empty() &&
      static_cast<int64_t>(uses.size()) > alike.front()->freeWords)
    return failure();

  for (auto &[values, ops] : uses) {
    Value argument = alike.front()->function->front().insertArgument(
        count++, cast<TypedAttr>(values[0]).getType(), ops[0].getLoc());
    for (arith::ConstantOp op : ops) {
      ImplicitLocOpBuilder b(op.getLoc(), op);
      op.replaceAllUsesWith(
          isa<VectorType>(op.getType())
              ? vector::BroadcastOp::create(b, op.getType(), argument)
              : argument);
      op.erase();
    }
    for (auto [kernel, value] : llvm::zip_equal(alike, values)) {
      ImplicitLocOpBuilder b(kernel->op->getLoc(), kernel->op);
      appendArgument(kernel->op,
                     arith::ConstantOp::create(b, cast<TypedAttr>(value)));
    }
  }
  return success();
}

static SymbolRefAttr createExecutable(OwningOpRef<func::FuncOp> function,
                                      size_t number, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(function->getLoc(), function->getContext());
  StringAttr name;
  while (!name || symbols.lookup(name))
    name = b.getStringAttr(function->getName() + "_" + Twine(number++));
  function->setType(
      b.getFunctionType(function->front().getArgumentTypes(), {}));
  function->setName(name);

  Operation *executable = createOpaque(
      b, "stream.executable", {}, {},
      {{"sym_name", name}, {"sym_visibility", b.getStringAttr("private")}}, 1);
  symbols.insert(executable);
  b.setInsertionPointToStart(&executable->getRegion(0).front());
  Operation *exported = createOpaque(
      b, "stream.executable.export", {}, {},
      {{"sym_name", name}, {"function_ref", FlatSymbolRefAttr::get(name)}}, 1);
  ModuleOp::create(b).push_back(function.release());
  createOpaque(b, "stream.executable.end");

  // The host has already counted the workgroups.
  Block &counter = exported->getRegion(0).front();
  for (int dimension = 0; dimension < 3; ++dimension)
    counter.addArgument(b.getIndexType(), b.getLoc());
  b.setInsertionPointToStart(&counter);
  createOpaque(b, "stream.return", counter.getArguments());
  return SymbolRefAttr::get(name, {FlatSymbolRefAttr::get(name)});
}

LogicalResult
tflower::createExecutables(MutableArrayRef<ExportedKernel> kernels,
                           SymbolTable &symbols) {
  llvm::StringMap<size_t> positions;
  std::vector<SmallVector<ExportedKernel *>> kinds;
  for (ExportedKernel &kernel : kernels) {
    if (isInterrupted(kernel.op->getContext()))
      return failure();
    auto [entry, isNew] = positions.try_emplace(
        printWithoutIntegers(*kernel.function), kinds.size());
    (isNew ? kinds.emplace_back() : kinds[entry->second]).push_back(&kernel);
  }
  size_t number = 0;
  auto share = [&](ArrayRef<ExportedKernel *> users) {
    SymbolRefAttr entryPoint =
        createExecutable(std::move(users[0]->function), number++, symbols);
    for (ExportedKernel *user : users)
      user->op->setAttr("entry_points",
                        ArrayAttr::get(entryPoint.getContext(), entryPoint));
  };
  for (ArrayRef<ExportedKernel *> alike : kinds) {
    if (succeeded(unify(alike)))
      share(alike);
    else
      llvm::for_each(alike, share);
  }
  return success();
}
