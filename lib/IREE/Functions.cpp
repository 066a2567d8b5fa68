//===- Functions.cpp - Functions of an executable, and of C ---------------===//

#include "Functions.h"
#include "Addresses.h"
#include "tflower/IREE/Dialects.h"

using namespace mlir;
using namespace mlir::tflower;

constexpr std::array<Architecture, 2> architectures{{
    {"x86_64", "jmp *%r8", "pause", "stmxcsr ($1)", "ldmxcsr ($1)"},
    {"aarch64", "mov x16, x4; br x16", "yield", "mrs $0, fpcr; str $0, [$1]",
     "ldr $0, [$1]; msr fpcr, $0"},
}};

constexpr int32_t jumpWords = 5;

func::FuncOp tflower::buildFunction(
    ModuleOp module, const Twine &name, TypeRange arguments,
    function_ref<Scalars(ImplicitLocOpBuilder &, Scalars)> build) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto function =
      func::FuncOp::create(b, name.str(), b.getFunctionType(arguments, {}));
  function.setPrivate();
  function.setNoInline(true);
  function->setAttr("passthrough", b.getStrArrayAttr({"noinline"}));
  b.setInsertionPointToStart(function.addEntryBlock());
  SmallVector<Value> results =
      getValues(build(b, getScalars(b, function.getArguments())));
  func::ReturnOp::create(b, results);
  function.setType(b.getFunctionType(arguments, ValueRange(results)));
  return function;
}

void tflower::makeExport(func::FuncOp function) {
  function.setPublic();
  function.setNoInline(false);
  function->removeAttr("passthrough");
}

Operation *tflower::createLLVMFunction(ImplicitLocOpBuilder &b, StringRef name,
                                       TypeRange arguments, Type result) {
  std::string type;
  llvm::raw_string_ostream stream(type);
  stream << "func<";
  (result ? stream << result : stream << "void") << " (";
  llvm::interleaveComma(arguments, stream);
  stream << ")>";
  Attribute linkage = OpaqueAttr::get(b.getStringAttr("llvm"),
                                      "linkage<internal>", b.getNoneType());
  return createOpaque(b, "llvm.func", {}, {},
                      {{"sym_name", b.getStringAttr(name)},
                       {"sym_visibility", b.getStringAttr("private")},
                       {"function_type", TypeAttr::get(getLLVMType(b, type))},
                       {"no_inline", b.getUnitAttr()},
                       {"linkage", linkage}},
                      1);
}

Operation *tflower::buildLLVMCall(ImplicitLocOpBuilder &b, StringRef callee,
                                  ValueRange arguments, TypeRange results) {
  auto count = static_cast<int32_t>(arguments.size());
  return createOpaque(
      b, "llvm.call", arguments, results,
      {{"callee", FlatSymbolRefAttr::get(b.getContext(), callee)},
       {"op_bundle_sizes", b.getDenseI32ArrayAttr({})},
       {"operandSegmentSizes", b.getDenseI32ArrayAttr({count, 0})}});
}

/// Adds a function on words, and lets `b` insert into it.
static Operation *startLLVMFunction(ImplicitLocOpBuilder &b, StringRef name,
                                    Type result, size_t words) {
  SmallVector<Type> types(words, b.getI64Type());
  Operation *function = createLLVMFunction(b, name, types, result);
  Block &body = function->getRegion(0).front();
  body.addArguments(types, SmallVector<Location>(words, b.getLoc()));
  b.setInsertionPointToStart(&body);
  return function;
}

void tflower::buildCallback(ModuleOp module, StringRef name, size_t words,
                            function_ref<Scalar(Scalars)> build) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  startLLVMFunction(b, name, b.getI64Type(), words);
  Scalars arguments = getScalars(b, b.getBlock()->getArguments());
  for (Scalar &argument : arguments)
    argument = argument.toIndex();
  createOpaque(b, "llvm.return", Value(toWord(build(arguments))));
}

Scalar tflower::getCallbackAddress(ImplicitLocOpBuilder &b, StringRef name) {
  Operation *pointer = createOpaque(
      b, "llvm.mlir.addressof", {}, getLLVMType(b, "ptr"),
      {{"global_name", FlatSymbolRefAttr::get(b.getContext(), name)}});
  Operation *number =
      createOpaque(b, "llvm.ptrtoint", pointer->getResults(), b.getI64Type());
  return Scalar(b, number->getResult(0)).toIndex();
}

const Architecture *Architecture::find(StringRef name) {
  for (const Architecture &architecture : architectures)
    if (architecture.name == name)
      return &architecture;
  return nullptr;
}

/// With an `operand`, that is `$1` in the text, and `$0` is a free register.
static void buildAssembly(ImplicitLocOpBuilder &b, StringRef text,
                          ValueRange operand = {}) {
  StringRef constraints = operand.empty() ? "~{memory}" : "=&r,r,~{memory}";
  createOpaque(b, "llvm.inline_asm", operand, operand.getTypes(),
               {{"asm_string", b.getStringAttr(text)},
                {"constraints", b.getStringAttr(constraints)},
                {"has_side_effects", b.getUnitAttr()}});
}

void Architecture::declareJump(ModuleOp module, StringRef jumpName) const {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  startLLVMFunction(b, jumpName, b.getI32Type(), jumpWords)
      ->setAttr("passthrough", b.getStrArrayAttr({"naked"}));
  buildAssembly(b, jump);
  createOpaque(b, "llvm.unreachable");
}

void Architecture::buildPause(ImplicitLocOpBuilder &b) const {
  buildAssembly(b, pause);
}

void Architecture::saveFloatMode(Scalar address) const {
  buildAssembly(address.getBuilder(), saveMode, Value(toWord(address)));
}

void Architecture::loadFloatMode(Scalar address) const {
  buildAssembly(address.getBuilder(), loadMode, Value(toWord(address)));
}

Scalar tflower::callAt(StringRef jumpName, Scalar address,
                       ArrayRef<Scalar> arguments) {
  ImplicitLocOpBuilder &b = address.getBuilder();
  SmallVector<Value> words;
  for (const Scalar &argument : arguments)
    words.push_back(argument.to(b.getI64Type()));
  words.resize(jumpWords, address.to(b.getI64Type()));
  return {b, buildLLVMCall(b, jumpName, words, b.getI32Type())->getResult(0)};
}
