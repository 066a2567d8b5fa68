//===- Window.cpp - Builds convolutions, pools and resizes ----------------===//

#include "tflower/Builders/Window.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// The sizes of the result, with `channels` last.
static Sizes getResultSizes(ImplicitLocOpBuilder &b, Value image,
                            const Window &window, OpFoldResult channels) {
  Sizes sizes = getSizes(b, image);
  sizes.back() = channels;
  AffineExpr size, before, after;
  bindSymbols(b.getContext(), size, before, after);
  for (auto [i, stride] : llvm::enumerate(window.strides)) {
    int64_t reach = (window.sizes[i] - 1) * window.dilations[i] + 1;
    OpFoldResult room = affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), size + before + after + (stride - reach),
        {sizes[i + 1], window.padBefore[i], window.padAfter[i]});
    std::optional<int64_t> front = getConstantIntValue(window.padBefore[i]);
    std::optional<int64_t> back = getConstantIntValue(window.padAfter[i]);
    if (front.value_or(0) + back.value_or(0) + stride < reach)
      room = getAsOpFoldResult(Value(max(Scalar::getIndex(b, room), 0)));
    sizes[i + 1] = affine::makeComposedFoldedAffineApply(
        b, b.getLoc(), size.floorDiv(stride), {room});
  }
  return sizes;
}

static Value padImage(ImplicitLocOpBuilder &b, Value image,
                      const Window &window, Scalar value) {
  auto surround = [&](Sizes amounts) {
    amounts.insert(amounts.begin(), b.getIndexAttr(0));
    amounts.push_back(b.getIndexAttr(0));
    return amounts;
  };
  return buildPad(b, image, surround(window.padBefore),
                  surround(window.padAfter), value);
}

static Value padWithZeros(ImplicitLocOpBuilder &b, Value image,
                          const Window &window) {
  return padImage(b, image, window,
                  Scalar::get(b, getElementTypeOrSelf(image), 0));
}

template <typename Op>
static Value slide(ImplicitLocOpBuilder &b, Value padded, Value filter,
                   const Window &window, ArrayRef<OpFoldResult> sizes,
                   Scalar initial) {
  Value result = buildFill(b, sizes, initial);
  return Op::create(b, result.getType(), ValueRange{padded, filter}, result,
                    b.getI64TensorAttr(window.strides),
                    b.getI64TensorAttr(window.dilations))
      ->getResult(0);
}

static Value expand(ImplicitLocOpBuilder &b, Value tensor,
                    ArrayRef<ReassociationIndices> groups,
                    ArrayRef<OpFoldResult> sizes) {
  auto type = RankedTensorType::get(decomposeMixedValues(sizes).first,
                                    getElementTypeOrSelf(tensor));
  Type collapsed = tensor::CollapseShapeOp::inferCollapsedType(type, groups);
  return b.createOrFold<tensor::ExpandShapeOp>(
      type, castTo(b, tensor, collapsed), groups, sizes);
}

static Value collapse(ImplicitLocOpBuilder &b, Value tensor,
                      ArrayRef<ReassociationIndices> groups) {
  return b.createOrFold<tensor::CollapseShapeOp>(tensor, groups);
}

/// Cuts `axis` of a rank-4 tensor into `groups` and the rest.
static Value splitIntoGroups(ImplicitLocOpBuilder &b, Value tensor,
                             int64_t axis, int64_t groups) {
  Sizes sizes = getSizes(b, tensor);
  sizes[axis] = b.getIndexAttr(getShape(tensor)[axis] / groups);
  sizes.insert(sizes.begin() + axis, b.getIndexAttr(groups));
  if (axis == 0)
    return expand(b, tensor, {{0, 1}, {2}, {3}, {4}}, sizes);
  return expand(b, tensor, {{0}, {1}, {2}, {3, 4}}, sizes);
}

Value tflower::buildBatchMatMul(ImplicitLocOpBuilder &b, Value left,
                                Value right, Type accumulatorType) {
  Sizes sizes = getSizes(b, left);
  sizes.back() = getSizes(b, right).back();
  Value result = buildFill(b, sizes, Scalar::get(b, accumulatorType, 0));
  return linalg::BatchMatmulOp::create(b, result.getType(),
                                       ValueRange{left, right}, result)
      .getResult(0);
}

Value tflower::buildFullyConnected(ImplicitLocOpBuilder &b, Value rows,
                                   Value weights, Type accumulatorType) {
  Value result = buildFill(b, {getSizes(b, rows)[0], getSizes(b, weights)[0]},
                           Scalar::get(b, accumulatorType, 0));
  return linalg::MatmulTransposeBOp::create(b, b.getLoc(), result.getType(),
                                            ValueRange{rows, weights}, result)
      .getResult(0);
}

Value tflower::buildConv2D(ImplicitLocOpBuilder &b, Value image, Value filter,
                           const Window &window, Type accumulatorType) {
  int64_t channels = getShape(filter)[0];
  int64_t depth = getShape(image)[3];
  int64_t groups =
      ShapedType::isStatic(depth) ? depth / getShape(filter)[3] : 1;
  Sizes sizes = getResultSizes(b, image, window, b.getIndexAttr(channels));
  Value padded = padWithZeros(b, image, window);
  Scalar zero = Scalar::get(b, accumulatorType, 0);

  if (groups > 1) {
    sizes.back() = b.getIndexAttr(groups);
    sizes.push_back(b.getIndexAttr(channels / groups));
    Value grouped = slide<linalg::Conv2DNhwgcGfhwcOp>(
        b, splitIntoGroups(b, padded, 3, groups),
        splitIntoGroups(b, filter, 0, groups), window, sizes, zero);
    return collapse(b, grouped, {{0}, {1}, {2}, {3, 4}});
  }

  // Every target has its best code for a matrix product.
  SmallVector<int64_t> ones{1, 1};
  if (window.sizes == ones && window.strides == ones && padded == image) {
    Value rows = buildFullyConnected(b, collapse(b, image, {{0, 1, 2}, {3}}),
                                     collapse(b, filter, {{0}, {1, 2, 3}}),
                                     accumulatorType);
    return expand(b, rows, {{0, 1, 2}, {3}}, sizes);
  }
  return slide<linalg::Conv2DNhwcFhwcOp>(b, padded, filter, window, sizes,
                                         zero);
}

Value tflower::buildDepthwiseConv2D(ImplicitLocOpBuilder &b, Value image,
                                    Value filter, const Window &window,
                                    Type accumulatorType) {
  Sizes sizes =
      getResultSizes(b, image, window, b.getIndexAttr(getShape(filter)[2]));
  Value padded = padWithZeros(b, image, window);
  Scalar zero = Scalar::get(b, accumulatorType, 0);
  int64_t multiplier = getShape(filter)[3];
  if (multiplier == 1)
    return slide<linalg::DepthwiseConv2DNhwcHwcOp>(
        b, padded, collapse(b, filter, {{0}, {1}, {2, 3}}), window, sizes,
        zero);
  sizes.push_back(b.getIndexAttr(multiplier));
  return collapse(b,
                  slide<linalg::DepthwiseConv2DNhwcHwcmOp>(b, padded, filter,
                                                           window, sizes, zero),
                  {{0}, {1}, {2}, {3, 4}});
}

/// As [batch, `count`, height, width, tap, channel]: the frames of a volume
/// that each position of the window covers.
static Value stackFrames(ImplicitLocOpBuilder &b, Value volume,
                         const Window &window, OpFoldResult count,
                         int64_t channels) {
  Sizes sizes = getSizes(b, volume);
  sizes[1] = count;
  sizes[4] = b.getIndexAttr(window.sizes[0]);
  sizes.push_back(b.getIndexAttr(channels));
  Window frames = window;
  for (Sizes *side : {&frames.padBefore, &frames.padAfter})
    (*side)[1] = (*side)[2] = b.getIndexAttr(0);
  Value padded = padWithZeros(b, volume, frames);
  if (window.sizes[0] == 1 && window.strides[0] == 1)
    return expand(b, padded, {{0}, {1}, {2}, {3}, {4, 5}}, sizes);
  return buildGenerate(b, sizes, getElementTypeOrSelf(volume), [&](Scalars i) {
    Scalar first = i[1] * window.strides[0];
    Scalar frame = first + i[4] * window.dilations[0];
    return extract(b, padded, {i[0], frame, i[2], i[3], i[5]});
  });
}

// Each frame of the result is an image of a batch, whose channels are those of
// all the frames that it covers. So this gets the kernels for two axes.
Value tflower::buildConv3D(ImplicitLocOpBuilder &b, Value volume, Value filter,
                           const Window &window, Type accumulatorType) {
  Sizes sizes =
      getResultSizes(b, volume, window, b.getIndexAttr(getShape(filter)[0]));
  Value frames = stackFrames(b, volume, window, sizes[1], getShape(filter)[4]);
  Value images = collapse(b, frames, {{0, 1}, {2}, {3}, {4, 5}});
  filter = collapse(b, buildTranspose(b, filter, {0, 2, 3, 1, 4}),
                    {{0}, {1}, {2}, {3, 4}});
  auto dropFirst = [](auto all) {
    return decltype(all)(llvm::drop_begin(all));
  };
  Window plane{dropFirst(window.sizes), dropFirst(window.strides),
               dropFirst(window.dilations), dropFirst(window.padBefore),
               dropFirst(window.padAfter)};
  return expand(b, buildConv2D(b, images, filter, plane, accumulatorType),
                {{0, 1}, {2}, {3}, {4}}, sizes);
}

/// Merges all axes but the last.
static Value collapseToRows(ImplicitLocOpBuilder &b, Value tensor) {
  auto last = static_cast<int64_t>(getShape(tensor).size()) - 1;
  return collapse(b, tensor, {llvm::to_vector<2>(llvm::seq(last)), {last}});
}

// One matrix product gives what each input pixel adds through each tap. Each
// output then sums the few that land on it, so no inserted zero is multiplied.
Value tflower::buildTransposeConv(ImplicitLocOpBuilder &b, Value image,
                                  Value filter, const Window &window,
                                  ArrayRef<OpFoldResult> sizes,
                                  Type accumulatorType) {
  Value products = buildFullyConnected(
      b, collapseToRows(b, image), collapseToRows(b, filter), accumulatorType);
  int64_t channels = getShape(filter).drop_back().back();
  Scalars limits;
  SmallVector<int64_t> candidates;
  for (auto [axis, size] : llvm::enumerate(window.sizes)) {
    limits.push_back(getSize(b, image, static_cast<int64_t>(axis) + 1));
    candidates.push_back(
        window.dilations[axis] == 1
            ? llvm::divideCeilSigned(size, window.strides[axis])
            : size);
  }

  return buildGenerate(b, sizes, accumulatorType, [&](Scalars i) {
    auto addCandidate = [&](Scalar candidate, Scalars sum) -> Scalars {
      Scalar row = i.front();
      Scalar column = Scalar::getIndex(b, 0);
      Scalar lands = Scalar::get(b, b.getI1Type(), 1);
      for (auto [axis, size] : llvm::enumerate(window.sizes)) {
        int64_t stride = window.strides[axis];
        Scalar position =
            i[axis + 1] + Scalar::getIndex(b, window.padBefore[axis]);
        Scalar tap = candidate % candidates[axis];
        candidate = candidate / candidates[axis];
        if (window.dilations[axis] == 1)
          tap = tap * stride + position % stride;
        Scalar origin = position - tap * window.dilations[axis];
        Scalar source = origin / stride;
        lands = lands & (origin >= 0) & isEqual(source * stride, origin);
        lands = lands & (tap < size) & (source < limits[axis]);
        row = row * limits[axis] + source;
        column = column * size + tap;
      }
      Scalar product =
          extract(b, products,
                  {select(lands, row, 0),
                   select(lands, column, 0) * channels + i.back()});
      return {sum[0] + select(lands, product, 0)};
    };
    constexpr int64_t maxUnrolled = 32;
    int64_t count = llvm::product_of(candidates);
    Scalars sum{Scalar::get(b, accumulatorType, 0)};
    if (count > maxUnrolled)
      return buildLoop(0, Scalar::getIndex(b, count), 1, sum, addCandidate)[0];
    for (int64_t candidate = 0; candidate < count; ++candidate)
      sum = addCandidate(Scalar::getIndex(b, candidate), sum);
    return sum[0];
  });
}

/// Pools `image`, padded with the value that leaves a result as it is.
template <typename Op>
static Value pool(ImplicitLocOpBuilder &b, Value image, const Window &window,
                  Scalar neutral) {
  Type type = getElementTypeOrSelf(image);
  Value cells = tensor::EmptyOp::create(b, window.sizes, type);
  return slide<Op>(
      b, padImage(b, image, window, neutral.to(type)), cells, window,
      getResultSizes(b, image, window, getSizes(b, image).back()), neutral);
}

Value tflower::buildMaxPool(ImplicitLocOpBuilder &b, Value image,
                            const Window &window) {
  Scalar lowest = Scalar::getLowest(b, getElementTypeOrSelf(image));
  // A large window is quicker as a row and then a column.
  constexpr int64_t costOfStoring = 16;
  int64_t height = window.sizes[0], width = window.sizes[1];
  if (window.strides[0] * (width + costOfStoring) + height >= height * width)
    return pool<linalg::PoolingNhwcMaxOp>(b, image, window, lowest);
  for (int64_t unmoved : {0, 1}) {
    Window line = window;
    line.sizes[unmoved] = line.strides[unmoved] = 1;
    line.padBefore[unmoved] = line.padAfter[unmoved] = b.getIndexAttr(0);
    image = pool<linalg::PoolingNhwcMaxOp>(b, image, line, lowest);
  }
  return image;
}

Value tflower::buildAveragePool(ImplicitLocOpBuilder &b, Value image,
                                const Window &window, Type accumulatorType,
                                Type resultType,
                                function_ref<Scalar(Scalar, Scalar)> divide) {
  Value sums = pool<linalg::PoolingNhwcSumOp>(
      b, image, window, Scalar::get(b, accumulatorType, 0));
  Scalars limits{getSize(b, image, 1), getSize(b, image, 2)};

  auto countCells = [&](int64_t axis) {
    if (isZeroInteger(window.padBefore[axis]) &&
        isZeroInteger(window.padAfter[axis]))
      return Scalar::getIndex(b, window.sizes[axis]);
    Scalar position(b, linalg::IndexOp::create(b, axis + 1));
    Scalar first = position * window.strides[axis] -
                   Scalar::getIndex(b, window.padBefore[axis]);
    return min(first + window.sizes[axis], limits[axis]) - max(first, 0);
  };
  return buildMap(b, getSizes(b, sums), resultType, sums, [&](Scalars sum) {
    Scalar rows = countCells(0);
    return divide(sum[0], (rows * countCells(1)).to(accumulatorType));
  });
}

Value tflower::buildResizeNearest(ImplicitLocOpBuilder &b, Value image,
                                  ArrayRef<OpFoldResult> sizes,
                                  Sampler<Scalar> sample) {
  return buildGenerate(b, sizes, getElementTypeOrSelf(image), [&](Scalars i) {
    return extract(b, image, {i[0], sample(1, i[1]), sample(2, i[2]), i[3]});
  });
}

Value tflower::buildResizeBilinear(ImplicitLocOpBuilder &b, Value image,
                                   ArrayRef<OpFoldResult> sizes,
                                   Sampler<Sample> sample, int64_t one,
                                   function_ref<Scalar(Scalar)> load,
                                   function_ref<Scalar(Scalar)> store) {
  return buildGenerate(b, sizes, getElementTypeOrSelf(image), [&](Scalars i) {
    Sample y = sample(1, i[1]);
    Sample x = sample(2, i[2]);
    // The order of the operations is LiteRT's, which matters to uint8 images.
    Scalar total;
    for (bool right : {false, true}) {
      for (bool below : {false, true}) {
        Scalar pixel = load(extract(
            b, image,
            {i[0], below ? y.high : y.low, right ? x.high : x.low, i[3]}));
        pixel = pixel * (below ? y.weight : one - y.weight);
        pixel = pixel * (right ? x.weight : one - x.weight);
        total = right || below ? total + pixel : pixel;
      }
    }
    return store(total);
  });
}
