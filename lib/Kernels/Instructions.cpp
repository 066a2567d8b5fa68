//===- Instructions.cpp - What LLVM does not find by itself ---------------===//

#include "Instructions.h"
#include "tflower/Dialect/IREEDialects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::tflower;

static Scalar callIntrinsic(const Twine &name, ArrayRef<Scalar> operands,
                            Type result) {
  ImplicitLocOpBuilder &b = operands.front().getBuilder();
  auto count = static_cast<int32_t>(operands.size());
  return {b, createOpaque(
                 b, "llvm.call_intrinsic", getValues(operands), result,
                 {{"intrin", b.getStringAttr("llvm." + name)},
                  {"op_bundle_sizes", b.getDenseI32ArrayAttr({})},
                  {"operandSegmentSizes", b.getDenseI32ArrayAttr({count, 0})}})
                 ->getResult(0)};
}

int64_t tflower::getFilledLanes(int64_t count, const VectorUnit &unit) {
  constexpr int64_t minLanes = 4;
  int64_t lanes = unit.getLanes();
  while (lanes > count)
    lanes /= 2;
  return lanes >= minLanes ? lanes : 0;
}

Scalar tflower::addDotProducts(Scalar sums, Scalar inputs, Scalar weights,
                               const VectorUnit &unit) {
  auto type = cast<VectorType>(sums.getType());
  int64_t bits = type.getNumElements() * 32;
  if (getElementTypeOrSelf(inputs.getType()).isInteger(16))
    return sums + callIntrinsic(bits == 512   ? "x86.avx512.pmaddw.d.512"
                                : bits == 256 ? "x86.avx2.pmadd.wd"
                                              : "x86.sse2.pmadd.wd",
                                {inputs, weights}, type);
  if (unit.byteProduct == ByteProduct::Vpdpbusd)
    return callIntrinsic("x86.avx512.vpdpbusd." + Twine(bits),
                         {sums, inputs, weights}, type);
  return callIntrinsic(unit.byteProduct == ByteProduct::Sdot
                           ? "aarch64.neon.sdot"
                           : "aarch64.neon.usdot",
                       {sums, inputs, weights}, type);
}

Scalar tflower::foldLanes(Scalar lanes,
                          function_ref<Scalar(Scalar, Scalar)> combine) {
  ImplicitLocOpBuilder &b = lanes.getBuilder();
  for (int64_t width = cast<VectorType>(lanes.getType()).getNumElements() / 2;
       width > 0; width /= 2) {
    auto getHalf = [&](int64_t first) {
      // IREE's MLIR spells a strided slice differently.
      return Scalar(b, vector::ShuffleOp::create(
                           b, lanes, lanes,
                           llvm::to_vector(llvm::seq(first, first + width))));
    };
    Scalar low = getHalf(0);
    lanes = combine(low, getHalf(width));
  }
  return {b, vector::ExtractOp::create(b, lanes, 0)};
}

bool tflower::fitsRegisters(Value table, const VectorUnit &unit) {
  return unit.multipliesPairs && unit.bits == 512 &&
         table.getType() == RankedTensorType::get(
                                256, IntegerType::get(table.getContext(), 8));
}

Scalar tflower::lookUpBytes(ArrayRef<Scalar> table, Scalar indices) {
  ImplicitLocOpBuilder &b = indices.getBuilder();
  Type i32 = b.getI32Type();
  indices = indices.to(i32);
  // Each permutation picks among the words of two registers.
  auto pick = [&](size_t first) {
    return callIntrinsic("x86.avx512.vpermi2var.d.512",
                         {reinterpret(table[first], i32), indices >> 2,
                          reinterpret(table[first + 1], i32)},
                         indices.getType());
  };
  Scalar lower = pick(0);
  Scalar upper = pick(2);
  Scalar words = select(indices < 128, lower, upper);
  return (words >> ((indices & 3) << 3)).to(b.getI8Type());
}

int64_t tflower::getByteBias(const VectorUnit &unit) {
  return unit.byteProduct == ByteProduct::Sdot ? 0 : 128;
}

Scalar tflower::reinterpret(Scalar vector, Type elementType) {
  auto type = cast<VectorType>(vector.getType());
  int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
  ImplicitLocOpBuilder &b = vector.getBuilder();
  return {b, vector::BitCastOp::create(
                 b,
                 VectorType::get(bits / elementType.getIntOrFloatBitWidth(),
                                 elementType),
                 vector)};
}

/// `wide` as int32, if it is known to fit, or else null.
static Value getNarrow(Value wide, ImplicitLocOpBuilder &b) {
  if (auto spread = wide.getDefiningOp<vector::BroadcastOp>()) {
    Value narrow = getNarrow(spread.getSource(), b);
    return narrow ? vector::BroadcastOp::create(
                        b, spread.getType().clone(b.getI32Type()), narrow)
                  : Value();
  }
  APInt known;
  if (matchPattern(wide, m_ConstantInt(&known)) && known.isSignedIntN(32))
    return Scalar(b, wide).to(b.getI32Type());
  auto extended = wide.getDefiningOp<arith::ExtSIOp>();
  return extended && getElementTypeOrSelf(extended.getIn()).isInteger(32)
             ? extended.getIn()
             : Value();
}

/// x86 multiplies the even int32 lanes into int64. Widening in order, as LLVM
/// would for `(a * b + half) >> 31`, takes many shuffles across the register.
static void multiplyEvenAndOdd(arith::TruncIOp op, const VectorUnit &unit) {
  using matchers::m_Any;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value left, right;
  APInt half, shift;
  auto type = dyn_cast<VectorType>(op.getType());
  Operation *shifted = op.getIn().getDefiningOp();
  if (!type || !type.getElementType().isInteger(32) ||
      type.getNumElements() != getFilledLanes(type.getNumElements(), unit) ||
      !getElementTypeOrSelf(op.getIn()).isInteger(64) ||
      !isa_and_present<arith::ShRSIOp, arith::ShRUIOp>(shifted) ||
      !matchPattern(
          shifted->getOperand(0),
          m_Op<arith::AddIOp>(m_Op<arith::MulIOp>(m_Any(&left), m_Any(&right)),
                              m_ConstantInt(&half))) ||
      !matchPattern(shifted->getOperand(1), m_ConstantInt(&shift)) ||
      shift.ugt(32))
    return;
  left = getNarrow(left, b);
  right = getNarrow(right, b);
  if (!left || !right)
    return;

  auto multiply = [&](int64_t unusedHigh) {
    auto get = [&](Value narrow) {
      return (reinterpret({b, narrow}, b.getI64Type()) << unusedHigh) >> 32;
    };
    Scalar first = get(left);
    return first * get(right) + half.getSExtValue();
  };
  // The results lie in the upper halves, or else the even ones in the lower.
  bool isUpper = shift == 32;
  Scalar even = reinterpret(
      multiply(32).apply<arith::ShRUIOp>(isUpper ? 0 : shift.getSExtValue()),
      b.getI32Type());
  Scalar odd =
      reinterpret(multiply(0) << (32 - shift.getSExtValue()), b.getI32Type());
  SmallVector<int64_t> mask;
  for (int64_t lane : llvm::seq(type.getNumElements()))
    mask.push_back(lane % 2 ? lane + type.getNumElements() : lane + isUpper);
  op.replaceAllUsesWith(
      vector::ShuffleOp::create(b, even, odd, mask).getResult());
}

/// Takes off a zero point by never adding it. LLVM cannot, because shared
/// kernels get it as an argument.
static void cancelZeroPoint(arith::SubIOp op) {
  using matchers::m_Any;
  Value narrow, clamped;
  APInt added, taken, low, high;
  if (!matchPattern(op.getResult(),
                    m_Op<arith::SubIOp>(m_Op<arith::ExtSIOp>(m_Any(&narrow)),
                                        m_ConstantInt(&taken))) ||
      !matchPattern(narrow, m_Op<arith::TruncIOp>(m_Op<arith::AddIOp>(
                                m_Any(&clamped), m_ConstantInt(&added)))) ||
      !getElementTypeOrSelf(clamped).isInteger(32) ||
      !matchPattern(clamped,
                    m_Op<arith::MinSIOp>(
                        m_Op<arith::MaxSIOp>(m_Any(), m_ConstantInt(&low)),
                        m_ConstantInt(&high))))
    return;
  int64_t zero = added.getSExtValue();
  auto fits = [&](const APInt &bound) {
    return llvm::isIntN(getElementTypeOrSelf(narrow).getIntOrFloatBitWidth(),
                        bound.getSExtValue() + zero);
  };
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (taken.getSExtValue() == zero && fits(low) && fits(high))
    op.replaceAllUsesWith(
        Value(Scalar(b, clamped).to(getElementTypeOrSelf(op.getType()))));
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
  kernel->walk(cancelZeroPoint);
  if (unit.multipliesPairs)
    kernel->walk([&](arith::TruncIOp op) { multiplyEvenAndOdd(op, unit); });
  kernel->walk(hoistLoads);
}
