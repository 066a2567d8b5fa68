//===- Repeats.cpp - Lets a runtime call a program without IREE -----------===//

#include "Repeats.h"
#include "Addresses.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::tflower;
namespace json = llvm::json;

namespace {
/// The words of a record. Saved models rely on the first.
enum RecordWord : uint8_t {
  Repeater,
  /// How IREE sets the FPU up, and how the caller had it.
  ProgramsMode,
  CallersMode,
  LeadersArguments,
  /// The team, the thread and the constants come first.
  BodysArguments = LeadersArguments + 3,
};
} // namespace

/// Whether an op beside a program does nothing that a repeat would miss.
static bool canBeSkipped(Operation *op) {
  if (isa<cf::AssertOp, func::ReturnOp, layer::AcquireArenaOp,
          layer::ReleaseArenaOp, ml_program::GlobalLoadOp, tensor::DimOp>(op) ||
      layer::isReshape(op))
    return true;
  return (isBarrier(op) || isMemoryEffectFree(op)) &&
         op->getNumRegions() == 0 &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
}

/// The ops that store a variable which the program has updated in place.
static SmallVector<Operation *> findKeptUpdates(layer::ProgramOp op) {
  SmallVector<Operation *> stores;
  for (auto [position, result] :
       llvm::zip_equal(op.getUpdated(),
                       op.getResults().take_back(op.getUpdated().size()))) {
    auto load =
        op.getArguments()[position].getDefiningOp<ml_program::GlobalLoadOp>();
    auto store = result.hasOneUse()
                     ? dyn_cast<ml_program::GlobalStoreOp>(*result.user_begin())
                     : nullptr;
    if (load && store && load.getGlobal() == store.getGlobal())
      stores.push_back(store);
  }
  return stores;
}

/// For each input, the words that take its address. IREE may have allocated any
/// other tensor just for one call, unless it is the arena or a variable.
static std::optional<json::Array> locateInputs(layer::ProgramOp op) {
  json::Array inputs;
  for ([[maybe_unused]] Value input : op->getBlock()->getArguments())
    inputs.push_back(json::Array());
  for (auto [position, argument] : llvm::enumerate(op.getArguments())) {
    if (auto input = dyn_cast<BlockArgument>(layer::skipReshapes(argument)))
      inputs[input.getArgNumber()].getAsArray()->push_back(BodysArguments +
                                                           position);
    else if (isa<TensorType>(argument.getType()) &&
             !argument.getDefiningOp<layer::AcquireArenaOp>() &&
             !llvm::is_contained(op.getUpdated(), position))
      return std::nullopt;
  }
  return inputs;
}

/// For each output, the word that takes its address, if each has its own.
static std::optional<json::Array> locateOutputs(layer::ProgramOp op,
                                                int64_t firstResultsWord) {
  ResultRange fresh =
      op.getResults().drop_front().drop_back(op.getUpdated().size());
  SetVector<int64_t> words;
  for (Value output : op->getBlock()->back().getOperands()) {
    auto result = dyn_cast<OpResult>(layer::skipReshapes(output));
    if (!llvm::is_contained(fresh, result) ||
        !words.insert(firstResultsWord + result.getResultNumber()))
      return std::nullopt;
  }
  if (words.size() != fresh.size())
    return std::nullopt;
  return json::Array(words);
}

bool tflower::offerRepeats(layer::ProgramOp op, ArrayRef<StringAttr> messages) {
  auto function = cast<func::FuncOp>(op->getParentOp());
  auto reflection = function->getAttrOfType<DictionaryAttr>(reflectionAttrName);
  SmallVector<Operation *> stores = findKeptUpdates(op);
  auto isCovered = [&](Operation &other) {
    return &other == op || canBeSkipped(&other) ||
           llvm::is_contained(stores, &other);
  };
  // As `tflower-plan-memory` leaves it, the first result is the working memory.
  bool hasArena = op.getInPlace();
  if (!reflection || op.getNumResults() == 0 ||
      (!hasArena && !op.getResult(0).use_empty()) ||
      stores.size() != op.getUpdated().size() ||
      !function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getOps(), isCovered))
    return false;
  int64_t afterOperands =
      BodysArguments + static_cast<int64_t>(op.getArguments().size());
  std::optional<json::Array> inputs = locateInputs(op);
  std::optional<json::Array> outputs =
      locateOutputs(op, afterOperands - (hasArena ? 1 : 0));
  if (!inputs || !outputs)
    return false;

  json::Array checks;
  for (StringAttr message : messages)
    checks.push_back(json::fixUTF8(message.getValue()));
  json::Object plan{{"words", BodysArguments + op.getBody().getNumArguments()},
                    {"inputs", std::move(*inputs)},
                    {"outputs", std::move(*outputs)},
                    {"checks", std::move(checks)}};
  if (!hasArena)
    plan["memory"] = json::Array{
        afterOperands,
        cast<ShapedType>(op.getResult(0).getType()).getNumElements()};
  NamedAttrList entries(reflection);
  entries.set(
      "tflower.repeats",
      StringAttr::get(op.getContext(),
                      llvm::formatv("{0}", json::Value(std::move(plan)))));
  function->setAttr(reflectionAttrName, entries.getDictionary(op.getContext()));
  return true;
}

std::string tflower::buildRepeater(ModuleOp module, func::FuncOp leader,
                                   const Architecture &architecture) {
  std::string name = ("repeat_" + leader.getName()).str();
  buildCallback(module, name, 1, [&](Scalars x) {
    ImplicitLocOpBuilder &b = x[0].getBuilder();
    Words record(x[0]);
    architecture.saveFloatMode(record.locate(CallersMode));
    architecture.loadFloatMode(record.locate(ProgramsMode));
    SmallVector<Value> arguments;
    for (auto [position, type] : llvm::enumerate(leader.getArgumentTypes()))
      arguments.push_back(fromWord(
          record.load(LeadersArguments + static_cast<int64_t>(position)),
          type));
    Scalar failed(b, func::CallOp::create(b, leader, arguments).getResult(0));
    architecture.loadFloatMode(record.locate(CallersMode));
    return failed;
  });
  return name;
}

void tflower::writeRecord(Scalar address, StringRef repeater,
                          ArrayRef<Scalar> arguments,
                          const Architecture &architecture) {
  ImplicitLocOpBuilder &b = address.getBuilder();
  scf::IfOp::create(b, isNot(isEqual(address, 0)), [&](OpBuilder &, Location) {
    Words record(address);
    record.store(Repeater, getCallbackAddress(b, repeater));
    architecture.saveFloatMode(record.locate(ProgramsMode));
    for (auto [position, argument] : llvm::enumerate(arguments))
      record.store(LeadersArguments + static_cast<int64_t>(position), argument);
    scf::YieldOp::create(b);
  });
}
