//===- Dispatch.cpp - Hands kernels to IREE -------------------------------===//

#include "Dispatch.h"
#include "tflower/Builders/Scalar.h"
#include "tflower/Dialect/IREEDialects.h"
#include "tflower/Transforms/Interruption.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::tflower;

constexpr StringLiteral segmentsName = "operandSegmentSizes";

int64_t tflower::countFreeWords(func::FuncOp function, const VectorUnit &unit) {
  // IREE passes 64 words, of which the arena takes a few. Any Vulkan device
  // passes 32. An index takes two, and so does the offset of a binding.
  int64_t words = unit.isGpu ? 32 : 58;
  for (Type type : function.front().getArgumentTypes())
    words -= type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 32 ? 1 : 2;
  return words;
}

DispatchOperands::DispatchOperands(Operation *op) {
  OperandRange rest = op->getOperands();
  for (auto [segment, length] : llvm::zip_equal(
           std::array{&workgroups, &arguments, &argumentSizes, &resultSizes},
           op->getAttrOfType<DenseI32ArrayAttr>(segmentsName).asArrayRef())) {
    *segment = rest.take_front(length);
    rest = rest.drop_front(length);
  }
}

void DispatchOperands::assignTo(Operation *op) const {
  SmallVector<Value> values;
  SmallVector<int32_t> lengths;
  for (const auto *segment :
       {&workgroups, &arguments, &argumentSizes, &resultSizes}) {
    llvm::append_range(values, *segment);
    lengths.push_back(static_cast<int32_t>(segment->size()));
  }
  op->setOperands(values);
  op->setAttr(segmentsName, DenseI32ArrayAttr::get(op->getContext(), lengths));
}

Operation *DispatchOperands::createOp(ImplicitLocOpBuilder &b,
                                      TypeRange results) const {
  Operation *op = createOpaque(b, "flow.dispatch", {}, results);
  assignTo(op);
  return op;
}

SmallVector<Value> DispatchOperands::getSizes(OpResult result) const {
  ArrayRef<Value> rest = resultSizes;
  auto countSizes = [](Value tensor) {
    return cast<ShapedType>(tensor.getType()).getNumDynamicDims();
  };
  for (Value earlier :
       result.getOwner()->getResults().take_front(result.getResultNumber()))
    rest = rest.drop_front(countSizes(earlier));
  return SmallVector<Value>(rest.take_front(countSizes(result)));
}

Value tflower::queryThreads(ImplicitLocOpBuilder &b) {
  Value device =
      createOpaque(b, "hal.devices.get", Value(Scalar::getIndex(b, 0)),
                   OpaqueType::get(b.getStringAttr("hal"), "device"))
          ->getResult(0);
  Value threads =
      createOpaque(b, deviceQueryName, device, {b.getI1Type(), b.getI32Type()},
                   {{"category", b.getStringAttr("hal.dispatch")},
                    {"key", b.getStringAttr("concurrency")},
                    {"default_value", b.getI32IntegerAttr(1)}})
          ->getResult(1);
  return max(Scalar(b, threads).toIndex(), 1);
}

Type tflower::getBindingType(MLIRContext *context) {
  return OpaqueType::get(StringAttr::get(context, "stream"), "binding");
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
static LogicalResult unify(ArrayRef<Dispatch *> alike, const VectorUnit &unit) {
  auto integers = llvm::map_to_vector(
      alike, [](Dispatch *one) { return getIntegers(*one->function); });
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
  size_t count = DispatchOperands(alike.front()->op).arguments.size();
  if (!uses.empty() && static_cast<int64_t>(uses.size()) >
                           countFreeWords(*alike.front()->function, unit))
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
    for (auto [dispatch, value] : llvm::zip_equal(alike, values)) {
      ImplicitLocOpBuilder b(dispatch->op->getLoc(), dispatch->op);
      DispatchOperands operands(dispatch->op);
      operands.arguments.push_back(
          arith::ConstantOp::create(b, cast<TypedAttr>(value)));
      operands.assignTo(dispatch->op);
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

LogicalResult tflower::createExecutables(MutableArrayRef<Dispatch> dispatches,
                                         SymbolTable &symbols,
                                         const VectorUnit &unit) {
  llvm::StringMap<size_t> positions;
  std::vector<SmallVector<Dispatch *>> kinds;
  for (Dispatch &dispatch : dispatches) {
    if (isInterrupted(dispatch.op->getContext()))
      return failure();
    auto [entry, isNew] = positions.try_emplace(
        printWithoutIntegers(*dispatch.function), kinds.size());
    (isNew ? kinds.emplace_back() : kinds[entry->second]).push_back(&dispatch);
  }
  size_t number = 0;
  auto share = [&](ArrayRef<Dispatch *> users) {
    SymbolRefAttr entryPoint =
        createExecutable(std::move(users[0]->function), number++, symbols);
    for (Dispatch *user : users)
      user->op->setAttr("entry_points",
                        ArrayAttr::get(entryPoint.getContext(), entryPoint));
  };
  for (ArrayRef<Dispatch *> alike : kinds) {
    if (succeeded(unify(alike, unit)))
      share(alike);
    else
      llvm::for_each(alike, share);
  }
  return success();
}
