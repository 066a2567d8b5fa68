//===- Intrinsics.cpp - Works on the registers of a kernel ----------------===//

#include "Intrinsics.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

Scalar tflower::callIntrinsic(const Twine &name, ArrayRef<Scalar> operands,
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
  return unit.isAVX512() &&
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

Scalar tflower::widenHalves(Scalar bits) {
  if (bits.isFloat())
    return bits;
  ImplicitLocOpBuilder &b = bits.getBuilder();
  Type halves = b.getF16Type();
  if (auto vector = dyn_cast<VectorType>(bits.getType()))
    halves = vector.clone(halves);
  return Scalar(b, arith::BitcastOp::create(b, halves, bits)).toFloat();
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
