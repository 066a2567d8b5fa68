//===- Instructions.cpp - What LLVM does not find by itself ---------------===//

#include "Instructions.h"
#include "tflower/Dialect/IREEDialects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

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

Scalar tflower::addDotProducts(Scalar sums, Scalar inputs, Scalar weights,
                               const VectorUnit &unit) {
  Type type = sums.getType();
  if (getElementTypeOrSelf(inputs.getType()).isInteger(16))
    return sums + callIntrinsic(unit.bits == 512   ? "x86.avx512.pmaddw.d.512"
                                : unit.bits == 256 ? "x86.avx2.pmadd.wd"
                                                   : "x86.sse2.pmadd.wd",
                                {inputs, weights}, type);
  if (unit.byteProduct == ByteProduct::Vpdpbusd)
    return callIntrinsic("x86.avx512.vpdpbusd." + Twine(unit.bits),
                         {sums, inputs, weights}, type);
  return callIntrinsic(unit.byteProduct == ByteProduct::Sdot
                           ? "aarch64.neon.sdot"
                           : "aarch64.neon.usdot",
                       {sums, inputs, weights}, type);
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
  if (op.getType() != VectorType::get(unit.getLanes(), b.getI32Type()) ||
      !getElementTypeOrSelf(op.getIn()).isInteger(64) ||
      !matchPattern(op.getIn(),
                    m_Op<arith::ShRSIOp>(
                        m_Op<arith::AddIOp>(
                            m_Op<arith::MulIOp>(m_Any(&left), m_Any(&right)),
                            m_ConstantInt(&half)),
                        m_ConstantInt(&shift))) ||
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
  Scalar even = reinterpret(
      multiply(32).apply<arith::ShRUIOp>(shift.getSExtValue()), b.getI32Type());
  Scalar odd =
      reinterpret(multiply(0) << (32 - shift.getSExtValue()), b.getI32Type());
  SmallVector<int64_t> mask;
  for (int64_t lane : llvm::seq(unit.getLanes()))
    mask.push_back(lane + lane % 2 * unit.getLanes());
  op.replaceAllUsesWith(
      vector::ShuffleOp::create(b, even, odd, mask).getResult());
}

void tflower::selectInstructions(Operation *kernel, const VectorUnit &unit) {
  if (unit.multipliesPairs)
    kernel->walk([&](arith::TruncIOp op) { multiplyEvenAndOdd(op, unit); });
}
