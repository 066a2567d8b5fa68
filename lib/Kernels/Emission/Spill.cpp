//===- Spill.cpp - Passes a kernel's many integers in memory --------------===//
//
// IREE would fill a `tensor.from_elements` with a wait for the device at each
// element. So small kernels write the tensor: each copies that of the one
// before it, and appends its own arguments.
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// With two buffers, as many as any device can pass.
constexpr size_t integersPerHelper = 24;

/// Returns a tensor of the integers.
static Value writeIntegers(ArrayRef<Value> integers, Type type,
                           ImplicitLocOpBuilder &host, const Device &device) {
  Value written;
  for (size_t done = 0; done < integers.size(); done += integersPerHelper) {
    ArrayRef<Value> own =
        integers.drop_front(done).take_front(integersPerHelper);
    auto offset = static_cast<int64_t>(done);
    Value table = tensor::EmptyOp::create(
        host, {offset + static_cast<int64_t>(own.size())}, type);
    Kernel helper("spill", table, device);
    if (written) {
      Buffer earlier = helper.bind(written);
      buildLoop(0, helper.getIndex(offset), 1, [&](Scalar i) {
        helper.store(helper.bind(table), i, helper.load(earlier, i));
      });
    }
    for (Value integer : own)
      helper.store(helper.bind(table), helper.getIndex(offset++),
                   helper.pass(integer));
    written = helper.dispatch({}).getResult(0);
  }
  return written;
}

void Kernel::spillIntegers() {
  // A device that narrows its indices may lack int64.
  IntegerType type = getIntegerType(device.narrowsIndices ? 32 : 64);
  SmallVector<BlockArgument> arguments;
  SmallVector<Value> integers;
  for (auto [operand, argument] :
       llvm::zip(operands, function->getArguments())) {
    Type own = operand.getType();
    if (own.isIndex() || own.isInteger(32) || own == type) {
      arguments.push_back(argument);
      integers.push_back(operand);
    }
  }
  if (integers.empty())
    return;
  Value written = writeIntegers(integers, type, host, device);

  // The loads come before all else, so they cannot use what has been passed.
  scalars.clear();
  prologueEnd = &function->front().front();
  setInsertionPoint(prologueEnd);
  Buffer table = bind(written);
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    argument.replaceAllUsesWith(
        load(table, getIndex(static_cast<int64_t>(position)))
            .to(argument.getType()));
    operands.erase(operands.begin() + argument.getArgNumber());
    function->front().eraseArgument(argument.getArgNumber());
  }
}
