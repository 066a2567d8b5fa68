//===- ArgMax.cpp - Lowers an argmax to two reductions --------------------===//
//
// Upstream's one loop takes an element at a time. Finding the maximum, and then
// the least index that has it, can go in vectors or on many threads.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// Each element's index on `axis`. Short rows read it from a constant, so that
/// a vector can take several of them.
static Value buildPlaces(ImplicitLocOpBuilder &b, Value tensor, int64_t axis) {
  constexpr int64_t shortRow = 16;
  ArrayRef<int64_t> rest = getShape(tensor).drop_front(axis);
  if (rest.size() == 1 && rest[0] > 0 && rest[0] <= shortRow)
    return arith::ConstantOp::create(
        b, b.getI32TensorAttr(llvm::to_vector_of<int32_t>(llvm::seq(rest[0]))));
  return buildGenerate(b, getSizes(b, tensor), b.getI32Type(),
                       [&](Scalars i) { return i[axis].to(b.getI32Type()); });
}

Value tflower::lowerArgMax(tosa::ArgMaxOp op, ImplicitLocOpBuilder &b) {
  Value input = op.getInput();
  Type type = getElementTypeOrSelf(input), i32 = b.getI32Type();
  if (op.getNanMode() != tosa::NanPropagationMode::IGNORE ||
      getElementTypeOrSelf(op.getType()) != i32 ||
      !(type.isSignlessInteger() || isa<FloatType>(type)))
    return {};
  auto passOverNaN = [&](Scalar x) {
    Scalar lowest = Scalar::getLowest(b, type);
    return x.isFloat() ? select(x > lowest, x, lowest) : x;
  };
  uint32_t axis = op.getAxis();
  Sizes sizes = getSizes(b, input);
  SmallVector<int64_t> kept(getShape(input));
  kept[axis] = 1;

  Value numbers = isa<FloatType>(type)
                      ? buildMap(b, sizes, type, input,
                                 [&](Scalars x) { return passOverNaN(x[0]); })
                      : input;
  Value best = tosa::ReduceMaxOp::create(b, RankedTensorType::get(kept, type),
                                         numbers, axis);
  Value places = buildPlaces(b, input, axis);
  places = buildMap(b, sizes, i32, {input, best, places}, [&](Scalars x) {
    return select(passOverNaN(x[0]) < x[1], INT32_MAX, x[2]);
  });
  Value first = tosa::ReduceMinOp::create(b, RankedTensorType::get(kept, i32),
                                          places, axis);

  SmallVector<ReassociationIndices> groups(kept.size() - 1);
  for (size_t i = 0; i < kept.size() && !groups.empty(); ++i)
    groups[i == 0 || i < axis ? i : i - 1].push_back(static_cast<int64_t>(i));
  return tensor::CollapseShapeOp::create(b, first, groups);
}
