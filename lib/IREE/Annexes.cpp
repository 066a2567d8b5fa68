//===- Annexes.cpp - Kernels in executables of their own ------------------===//

#include "Annexes.h"
#include "Addresses.h"
#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/IREE/LateKernels.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tflower;

/// Each executable costs as much time as about 1,500 ops. From these many on,
/// two and then four are worth that, even with two cores.
constexpr int64_t opsForTwo = 6000, opsForFour = 24000;
/// How many ops the programs and their team count as.
constexpr int64_t opsOfPrograms = 1000;
/// The bits of a kernel's word below its annex's address.
constexpr int64_t numberBits = 10, numberMask = (1 << numberBits) - 1;

constexpr StringLiteral annexJump = "jump_to_annex";

/// With `callsAnnexes`, any word past its own kernels is one of theirs.
static func::FuncOp buildSwitch(ModuleOp module, const Twine &name,
                                ArrayRef<func::FuncOp> kernels,
                                bool callsAnnexes) {
  auto build = [&](ImplicitLocOpBuilder &b, Scalars x) -> Scalars {
    auto count = static_cast<int64_t>(kernels.size());
    SmallVector<Value> arguments = getValues({toWord(x[1]), toWord(x[2])});
    OpBuilder::InsertionGuard guard(b);
    // A switch looks only at the lower 32 bits.
    if (callsAnnexes) {
      auto test = scf::IfOp::create(b, x[0] >= count, /*withElseRegion=*/true);
      b.setInsertionPointToStart(test.thenBlock());
      callAt(annexJump, x[0] >> numberBits, {x[0] & numberMask, x[1], x[2]});
      b.setInsertionPointToStart(test.elseBlock());
    }
    auto choice = scf::IndexSwitchOp::create(
        b, TypeRange(), x[0], llvm::to_vector(llvm::seq(count)), count);
    for (auto [region, kernel] :
         llvm::zip_equal(choice.getCaseRegions(), kernels)) {
      b.createBlock(&region);
      func::CallOp::create(b, kernel, arguments);
      scf::YieldOp::create(b);
    }
    b.createBlock(&choice.getDefaultRegion());
    scf::YieldOp::create(b);
    return {};
  };
  Type index = IndexType::get(module.getContext());
  return buildFunction(module, name, {index, index, index}, build);
}

static Annex buildAnnex(int64_t number, ArrayRef<func::FuncOp> kernels) {
  Annex annex{ModuleOp::create(func::FuncOp(kernels.front()).getLoc()), {}};
  for (func::FuncOp kernel : kernels) {
    kernel->remove();
    annex.module->push_back(kernel);
  }
  func::FuncOp choose = buildSwitch(
      *annex.module, kernelSwitchName + "_" + Twine(number), kernels, false);
  std::string door = "enter_annex_" + std::to_string(number);
  buildCallback(*annex.module, door, 3, [&](Scalars x) {
    func::CallOp::create(x[0].getBuilder(), choose, getValues(x));
    return x[0];
  });
  Type board = layer::getMemoryType(Builder(choose).getI64Type());
  annex.locator = buildFunction(
      *annex.module, "locate_annex_" + Twine(number), board,
      [&](ImplicitLocOpBuilder &b, Scalars x) -> Scalars {
        Words(getAddressOf(b, x[0]))
            .store(number, getCallbackAddress(b, door) << numberBits);
        return {};
      });
  makeExport(annex.locator);
  return annex;
}

func::FuncOp tflower::placeKernels(ModuleOp module,
                                   ArrayRef<func::FuncOp> kernels,
                                   const Architecture *architecture,
                                   SmallVectorImpl<Annex> &annexes,
                                   DenseMap<Operation *, KernelPlace> &places) {
  SmallVector<std::pair<int64_t, func::FuncOp>> sized;
  int64_t total = opsOfPrograms;
  for (func::FuncOp kernel : kernels) {
    sized.emplace_back(0, kernel);
    kernel.walk([&](Operation *) { ++sized.back().first; });
    total += sized.back().first;
  }
  int64_t count = total < opsForFour ? 2 : maxAnnexes + 1;
  if (!architecture || total < opsForTwo)
    count = 1;
  if (count > 1)
    llvm::stable_sort(sized, [](auto a, auto b) { return a.first > b.first; });

  // The largest kernels go first, each where there is least so far.
  SmallVector<SmallVector<func::FuncOp>> shares(count);
  SmallVector<int64_t> loads(count);
  loads[0] = opsOfPrograms;
  for (auto [size, kernel] : sized) {
    int64_t annex = llvm::min_element(loads) - loads.begin();
    annex = shares[annex].size() > numberMask ? 0 : annex;
    places[kernel] = {annex, static_cast<int64_t>(shares[annex].size())};
    shares[annex].push_back(kernel);
    loads[annex] += size;
  }
  for (int64_t annex = 1; annex < count && !shares[annex].empty(); ++annex)
    annexes.push_back(buildAnnex(annex, shares[annex]));
  if (!annexes.empty())
    architecture->declareJump(module, annexJump);
  return buildSwitch(module, kernelSwitchName, shares[0], !annexes.empty());
}
