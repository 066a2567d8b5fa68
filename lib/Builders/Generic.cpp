//===- Generic.cpp - Builds maps, remaps and reductions -------------------===//

#include "tflower/Builders/Generic.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

Sizes tflower::getSizes(ImplicitLocOpBuilder &b, Value tensor) {
  return tensor::getMixedSizes(b, b.getLoc(), tensor);
}

Scalar tflower::getSize(ImplicitLocOpBuilder &b, Value tensor, int64_t axis) {
  return Scalar::getIndex(b, tensor::getMixedSize(b, b.getLoc(), tensor, axis));
}

Scalar tflower::extract(ImplicitLocOpBuilder &b, Value tensor,
                        ArrayRef<Scalar> indices) {
  return {b, b.createOrFold<tensor::ExtractOp>(tensor, getValues(indices))};
}

Value tflower::castTo(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(b, type, tensor);
}

Value tflower::buildFill(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                         Scalar value) {
  Value empty = tensor::EmptyOp::create(b, sizes, value.getType());
  return linalg::FillOp::create(b, Value(value), empty).getResult(0);
}

Value tflower::buildPad(ImplicitLocOpBuilder &b, Value tensor,
                        ArrayRef<OpFoldResult> before,
                        ArrayRef<OpFoldResult> after, Scalar value) {
  if (areAllConstantIntValue(before, 0) && areAllConstantIntValue(after, 0))
    return tensor;
  return tensor::PadOp::create(b, Type(), tensor, before, after, value);
}

DenseElementsAttr tflower::transposeConstant(Value tensor,
                                             ArrayRef<int64_t> permutation) {
  DenseElementsAttr values;
  if (!matchPattern(tensor, m_Constant(&values)) || values.empty() ||
      values.getElementType().isInteger(1))
    return {};
  ArrayRef<int64_t> from = values.getType().getShape();
  SmallVector<int64_t> shape = applyPermutation(from, permutation);
  ShapedType type = values.getType().clone(shape);
  if (values.isSplat())
    return values.resizeSplat(type);

  ArrayRef<char> source = values.getRawData();
  size_t width = source.size() / values.size();
  SmallVector<int64_t> steps =
      applyPermutation(computeSuffixProduct(from), permutation);
  std::vector<char> bytes(source.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t offset = 0;
    int64_t rest = i;
    for (auto [size, step] : llvm::reverse(llvm::zip_equal(shape, steps))) {
      offset += rest % size * step;
      rest /= size;
    }
    std::memcpy(&bytes[i * width], &source[offset * width], width);
  }
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

Value tflower::buildTranspose(ImplicitLocOpBuilder &b, Value tensor,
                              ArrayRef<int64_t> permutation) {
  if (DenseElementsAttr values = transposeConstant(tensor, permutation))
    return arith::ConstantOp::create(b, values);
  Sizes sizes = getSizes(b, tensor);
  Value empty =
      tensor::EmptyOp::create(b, applyPermutation(ArrayRef(sizes), permutation),
                              getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(b, tensor, empty, permutation)
      ->getResult(0);
}

TypedAttr tflower::getSplat(Value tensor) {
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)))
    return {};
  return dyn_cast<TypedAttr>(splat.getSplatValue<Attribute>());
}

Value tflower::buildMap(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> sizes,
                        Type elementType, ValueRange inputs,
                        function_ref<Scalar(Scalars)> body) {
  size_t rank = sizes.size();
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (Value input : inputs) {
    if (getSplat(input))
      continue;
    ArrayRef<int64_t> shape = cast<ShapedType>(input.getType()).getShape();
    SmallVector<AffineExpr> indices;
    for (auto [axis, size] :
         llvm::zip_equal(llvm::seq(rank - shape.size(), rank), shape))
      indices.push_back(size == 1 && !isOneInteger(sizes[axis])
                            ? b.getAffineConstantExpr(0)
                            : b.getAffineDimExpr(axis));
    operands.push_back(input);
    maps.push_back(AffineMap::get(rank, 0, indices, b.getContext()));
  }
  maps.push_back(b.getMultiDimIdentityMap(rank));

  Value empty = tensor::EmptyOp::create(b, sizes, elementType);
  auto buildBody = [&](OpBuilder &, Location, ValueRange arguments) {
    Scalars elements;
    auto next = arguments.begin();
    for (Value input : inputs) {
      TypedAttr splat = getSplat(input);
      elements.emplace_back(
          b, splat ? Value(arith::ConstantOp::create(b, splat)) : *next++);
    }
    linalg::YieldOp::create(b, Value(body(elements)));
  };
  return linalg::GenericOp::create(b, empty.getType(), operands, empty, maps,
                                   SmallVector<utils::IteratorType>(
                                       rank, utils::IteratorType::parallel),
                                   buildBody)
      .getResult(0);
}

Scalars tflower::getIndices(ImplicitLocOpBuilder &b, int64_t rank) {
  Scalars indices;
  for (int64_t axis = 0; axis < rank; ++axis)
    indices.emplace_back(b, linalg::IndexOp::create(b, axis));
  return indices;
}

Value tflower::buildGenerate(ImplicitLocOpBuilder &b,
                             ArrayRef<OpFoldResult> sizes, Type elementType,
                             function_ref<Scalar(Scalars)> body) {
  return buildMap(b, sizes, elementType, {}, [&](const Scalars &) {
    return body(getIndices(b, static_cast<int64_t>(sizes.size())));
  });
}

Value tflower::buildStretch(ImplicitLocOpBuilder &b, Value tensor,
                            ArrayRef<OpFoldResult> sizes,
                            ArrayRef<int64_t> axes) {
  Scalars steps;
  for (int64_t axis : axes)
    steps.push_back(select(isEqual(getSize(b, tensor, axis), 1),
                           Scalar::getIndex(b, 0), 1));
  return buildGenerate(b, sizes, getElementTypeOrSelf(tensor),
                       [&](Scalars indices) {
                         for (auto [axis, step] : llvm::zip_equal(axes, steps))
                           indices[axis] = indices[axis] * step;
                         return extract(b, tensor, indices);
                       });
}

SmallVector<Value>
tflower::buildReduce(ImplicitLocOpBuilder &b, Value input,
                     ArrayRef<int64_t> axes, ArrayRef<Scalar> initial,
                     function_ref<Scalars(Scalars, Scalar)> combine) {
  Sizes kept;
  SmallVector<utils::IteratorType> iterators;
  for (auto [axis, size] : llvm::enumerate(getSizes(b, input))) {
    bool reduced = llvm::is_contained(axes, static_cast<int64_t>(axis));
    iterators.push_back(reduced ? utils::IteratorType::reduction
                                : utils::IteratorType::parallel);
    if (!reduced)
      kept.push_back(size);
  }

  AffineMap identity = b.getMultiDimIdentityMap(iterators.size());
  SmallVector<AffineMap> maps{identity};
  SmallVector<Value> totals;
  for (const Scalar &value : initial) {
    maps.push_back(identity.dropResults(axes));
    totals.push_back(buildFill(b, kept, value));
  }
  auto buildBody = [&](OpBuilder &, Location, ValueRange arguments) {
    linalg::YieldOp::create(
        b, getValues(combine(getScalars(b, arguments.drop_front()),
                             {b, arguments.front()})));
  };
  return linalg::GenericOp::create(b, TypeRange(ValueRange(totals)), input,
                                   totals, maps, iterators, buildBody)
      .getResults();
}
