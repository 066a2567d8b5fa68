//===- Instructions.cpp - What LLVM does not find by itself ---------------===//

#include "Instructions.h"
#include "Layers/Arithmetic.h"
#include "tflower/Dialect/Layer/LayerOps.h"
#include "tflower/Transforms/DeadOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::tflower;

Scalar tflower::addDotProducts(const ProductInstruction &instruction,
                               Scalar sums, Scalar inputs, Scalar weights) {
  auto type = cast<VectorType>(sums.getType());
  int64_t lanes = type.getNumElements();
  StringRef name = instruction.intrinsics[lanes < 8 ? 0 : lanes < 16 ? 1 : 2];
  if (instruction.accumulates)
    return callIntrinsic(name, {sums, inputs, weights}, type);
  return sums + callIntrinsic(name, {inputs, weights}, type);
}

/// x86 multiplies the even int32 lanes into int64. Widening in order, as LLVM
/// would for `multiplyHigh`, takes many shuffles across the register.
static Scalar multiplyEvenAndOdd(const Scalar &x, const Scalar &mantissa,
                                 int64_t shift) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  auto multiply = [&](int64_t unusedHigh) {
    auto get = [&](const Scalar &narrow) {
      return (reinterpret(narrow, b.getI64Type()) << unusedHigh) >> 32;
    };
    Scalar first = get(x);
    return first * get(mantissa) + (int64_t{1} << 30);
  };
  // The results lie in the upper halves, or else the even ones in the lower.
  bool isUpper = shift == 32;
  Scalar even = reinterpret(
      multiply(32).apply<arith::ShRUIOp>(isUpper ? 0 : shift), b.getI32Type());
  Scalar odd = reinterpret(multiply(0) << (32 - shift), b.getI32Type());
  int64_t lanes = cast<VectorType>(x.getType()).getNumElements();
  return shuffle(even, odd, lanes, [&](int64_t lane) {
    return lane % 2 ? lane + lanes : lane + isUpper;
  });
}

static void roundDownInOneGo(layer::FloorFmaOp op) {
  constexpr int64_t lanes = 16, downwards = 9;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (op.getType() != VectorType::get(lanes, b.getI32Type()))
    return;
  Scalar mode = Scalar::get(b, b.getI32Type(), downwards);
  Scalars x = getScalars(b, op.getOperands());
  Scalar sum = callIntrinsic("x86.avx512.vfmadd.ps.512",
                             {x[0], x[1], x[2], mode}, x[0].getType());
  Scalar unused = Scalar::get(b, op.getType(), 0);
  Scalar everyLane = Scalar::get(b, b.getI16Type(), -1);
  op.replaceAllUsesWith(
      Value(callIntrinsic("x86.avx512.mask.cvtps2dq.512",
                          {sum, unused, everyLane, mode}, op.getType())));
}

/// Moves a column's bias and the like out of the loop that stores its rows.
/// LLVM cannot tell that two tensors in one buffer are apart.
static void hoistLoads(scf::ForOp loop) {
  std::optional<APInt> turns = loop.getStaticTripCount();
  auto stores = llvm::to_vector(loop.getOps<vector::StoreOp>());
  if (!turns || turns->isZero() || stores.size() != 1 ||
      llvm::any_of(*loop.getBody(), std::mem_fn(&Operation::getNumRegions)))
    return;
  moveLoopInvariantCode(
      &loop.getRegion(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [&](Operation *op, Region *) {
        auto load = dyn_cast<vector::LoadOp>(op);
        return load ? load.getBase() != stores[0].getBase() : isPure(op);
      },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

void tflower::selectInstructions(Operation *kernel, const VectorUnit &unit) {
  if (unit.isAVX512())
    kernel->walk(roundDownInOneGo);
  expandArithmetic(kernel, [&](const Scalar &x, const Operand &mantissa,
                               int64_t shift) {
    auto type = dyn_cast<VectorType>(x.getType());
    bool fillsRegister = type && type.getNumElements() ==
                                     unit.getFilledLanes(type.getNumElements());
    return unit.pairProduct && fillsRegister
               ? multiplyEvenAndOdd(x, x.like(mantissa), shift)
               : multiplyHigh(x, mantissa, shift);
  });
  kernel->walk(hoistLoads);
  eraseDeadOps(kernel);
}
