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

Scalar tflower::shuffle(Scalar first, Scalar second, int64_t count,
                        function_ref<int64_t(int64_t)> getSource) {
  ImplicitLocOpBuilder &b = first.getBuilder();
  return {b, vector::ShuffleOp::create(
                 b, first, second,
                 llvm::map_to_vector(llvm::seq(count), getSource))};
}

Scalar
tflower::pickLanes(Scalar source, int64_t count,
                   function_ref<std::optional<int64_t>(int64_t)> getSource) {
  ImplicitLocOpBuilder &b = source.getBuilder();
  if (!isa<VectorType>(source.getType()))
    source = {b, vector::BroadcastOp::create(
                     b, VectorType::get(1, source.getType()), source)};
  int64_t zero = cast<VectorType>(source.getType()).getNumElements();
  return shuffle(source, source.like(0), count,
                 [&](int64_t lane) { return getSource(lane).value_or(zero); });
}

/// Each `stride`th lane of as many `vectors`, from `first` on.
static Scalar pickStrided(ArrayRef<Scalar> vectors, int64_t first,
                          int64_t stride) {
  int64_t width = cast<VectorType>(vectors[0].getType()).getNumElements();
  Scalar picked = vectors[0];
  for (int64_t turn = 1; turn < stride; ++turn)
    picked =
        shuffle(picked, vectors[std::min<size_t>(turn, vectors.size() - 1)],
                width, [&](int64_t lane) {
                  int64_t source = first + lane * stride;
                  if (source / width == turn)
                    return width + source % width;
                  return turn == 1 && source < width ? source : lane;
                });
  return picked;
}

Scalars tflower::foldRuns(Scalars vectors, int64_t length,
                          function_ref<Scalar(Scalar, Scalar)> combine) {
  while (length > 1) {
    int64_t stride = length % 2 ? length : 2;
    Scalars folded;
    for (size_t i = 0; i < vectors.size(); i += stride) {
      ArrayRef<Scalar> some =
          ArrayRef(vectors).drop_front(i).take_front(stride);
      Scalar total = pickStrided(some, 0, stride);
      for (int64_t first = 1; first < stride; ++first)
        total = combine(total, pickStrided(some, first, stride));
      folded.push_back(total);
    }
    vectors = folded;
    length /= stride;
  }
  return vectors;
}

Scalar tflower::foldLanesTo(Scalar lanes, int64_t count,
                            function_ref<Scalar(Scalar, Scalar)> combine) {
  for (int64_t width = cast<VectorType>(lanes.getType()).getNumElements() / 2;
       width >= count; width /= 2) {
    auto getHalf = [&](int64_t first) {
      // IREE's MLIR spells a strided slice differently.
      return shuffle(lanes, lanes, width, [&](int64_t i) { return first + i; });
    };
    Scalar low = getHalf(0);
    lanes = combine(low, getHalf(width));
  }
  return lanes;
}

Scalar tflower::foldLanes(Scalar lanes,
                          function_ref<Scalar(Scalar, Scalar)> combine) {
  ImplicitLocOpBuilder &b = lanes.getBuilder();
  return {b, vector::ExtractOp::create(b, foldLanesTo(lanes, 1, combine), 0)};
}

constexpr int64_t tableBytes = 256;

bool tflower::fitsRegisters(Value table, int64_t width,
                            const VectorUnit &unit) {
  bool fitsWidth = unit.bits == 512 ? width == 16 || (unit.permutesBytes &&
                                                      width > 1 && width <= 64)
                                    : unit.bits == 256 && width == 32;
  return unit.pairProduct && fitsWidth &&
         table.getType() ==
             RankedTensorType::get(tableBytes,
                                   IntegerType::get(table.getContext(), 8));
}

static Scalar permuteWords(ArrayRef<Scalar> table, Scalar indices) {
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

/// Each permutation picks among the bytes of two registers.
static Scalar permuteBytes(ArrayRef<Scalar> table, Scalar indices) {
  constexpr int64_t bytes = 64, any = -1;
  indices = indices.to(indices.getBuilder().getI8Type());
  int64_t width = cast<VectorType>(indices.getType()).getNumElements();
  Scalar filled = shuffle(indices, indices, bytes,
                          [&](int64_t i) { return i < width ? i : any; });
  auto pick = [&](size_t first) {
    Scalar all = callIntrinsic("x86.avx512.vpermi2var.qi.512",
                               {table[first], filled, table[first + 1]},
                               filled.getType());
    return shuffle(all, all, width, [](int64_t i) { return i; });
  };
  Scalar lower = pick(0);
  Scalar upper = pick(2);
  return select(indices < 0, upper, lower);
}

/// A shuffle picks among 16 bytes by the lower half of an index, and gives 0 if
/// the index is negative. Each further bit of it chooses between two results.
static Scalar shuffleBytes(ArrayRef<Scalar> table, Scalar indices) {
  ImplicitLocOpBuilder &b = indices.getBuilder();
  auto pick = [&](Scalar part, Scalar lanes) {
    return callIntrinsic(
        "x86.avx2.pshuf.b",
        {shuffle(part, part, 32, [](int64_t i) { return i % 16; }), lanes},
        lanes.getType());
  };
  indices = indices.to(b.getI8Type());
  Scalar flipped = indices ^ -128;
  auto choose = [&](auto &self, size_t first, int64_t bit) -> Scalar {
    if (bit < 4) {
      Scalar lower = pick(table[first], indices);
      return lower | pick(table[first + 8], flipped);
    }
    Scalar lower = self(self, first, bit - 1);
    Scalar upper = self(self, first + (1 << (bit - 4)), bit - 1);
    return select((indices << (7 - bit)) < 0, upper, lower);
  };
  return choose(choose, 0, 6);
}

Scalar tflower::lookUpBytes(Scalar indices, const VectorUnit &unit,
                            function_ref<Scalar(int64_t, int64_t)> loadPart) {
  int64_t length = unit.isAVX512() ? 64 : 16;
  Scalars table;
  for (int64_t start = 0; start < tableBytes; start += length)
    table.push_back(loadPart(start, length));
  if (!unit.isAVX512())
    return shuffleBytes(table, indices);
  return unit.permutesBytes ? permuteBytes(table, indices)
                            : permuteWords(table, indices);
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
