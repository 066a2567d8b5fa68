//===- AttentionKernel.cpp - Attention of single queries over a cache -----===//
//
// Each query visits only the keys from the first to the last that its mask
// shows. It takes them in chunks, and rescales what it has summed whenever a
// chunk has a higher score, so any number of keys fits the stack.
//
//===----------------------------------------------------------------------===//

#include "Accumulate.h"
#include "Generators.h"
#include "Kernels/Emission/Approximations.h"
#include "Kernels/Emission/Intrinsics.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t keysPerChunk = 512;
/// A key whose mask is this far below the highest has a weight of 0.
constexpr double hidingGap = 1e8;
/// How many sums run beside each other, to hide the latency of each.
constexpr int64_t parallelSums = 4;

namespace {
/// A matrix in a buffer, of which one stride is 1.
struct Matrix {
  Buffer buffer;
  Scalar start;
  int64_t rowStride, columnStride;
};

class AttentionKernel {
public:
  AttentionKernel(Kernel &kernel, layer::AttentionOp op)
      : kernel(kernel), op(op), depth(op.getKeyStrides().end()[-4]),
        keyCount(op.getKeyStrides().end()[-2]),
        valueDepth(getShape(op.getResult())[2]),
        width(std::gcd(std::gcd(depth, keyCount),
                       std::gcd(valueDepth, kernel.unit.getLanes()))),
        weights(kernel.allocate(keysPerChunk, kernel.getF32Type())),
        result(kernel.bind(op.getResult())) {}

  void attend(Scalar query);

private:
  Scalar locate(Scalar index, ArrayRef<int64_t> runs);
  Matrix getMatrix(Value tensor, ArrayRef<int64_t> runs, Scalar index) {
    return {kernel.bind(tensor), locate(index, runs.drop_back(4)),
            runs.end()[-3], runs.back()};
  }
  Scalar fill(double number) {
    return kernel.spread(Scalar::get(kernel, kernel.getF32Type(), number),
                         width);
  }
  Scalar loadMask(Scalar query, Scalar key);
  std::pair<Scalar, Scalar> findVisible(Scalar query);
  Scalar multiply(const Address &row, Scalar length, const Matrix &matrix);
  void mix(Scalar query, Scalar count, const Matrix &values, Scalar kept);

  Kernel &kernel;
  layer::AttentionOp op;
  int64_t depth, keyCount, valueDepth, width;
  Buffer weights, result;
};
} // namespace

/// The offset of the `index`th element of some runs.
Scalar AttentionKernel::locate(Scalar index, ArrayRef<int64_t> runs) {
  Scalar offset = kernel.getIndex(0);
  for (; !runs.empty(); runs = runs.drop_back(2)) {
    offset = offset + index.apply<arith::RemUIOp>(runs.end()[-2]) * runs.back();
    index = index.apply<arith::DivUIOp>(runs.end()[-2]);
  }
  return offset;
}

Scalar AttentionKernel::loadMask(Scalar query, Scalar key) {
  if (!op.getMask())
    return fill(0);
  return kernel.load(kernel.bind(op.getMask()),
                     locate(query, op.getMaskStrides()->drop_back(2)) + key,
                     width);
}

/// The start of the first vector of keys that counts, and the end of the last.
std::pair<Scalar, Scalar> AttentionKernel::findVisible(Scalar query) {
  Scalar count = kernel.getIndex(keyCount);
  if (!op.getMask())
    return {kernel.getIndex(0), count};
  auto higher = [](Scalar a, Scalar b) { return max(a, b); };
  Scalar highest = buildLoop(0, count, width, fill(-HUGE_VAL),
                             [&](Scalar key, Scalars running) -> Scalars {
                               return {max(running[0], loadMask(query, key))};
                             })[0];
  Scalar limit = kernel.spread(foldLanes(highest, higher) - hidingGap, width);
  auto getKey = [&](Scalar key) {
    return kernel.spread(key.to(kernel.getI32Type()), width);
  };
  // A NaN hides nothing.
  Scalars ends = buildLoop(
      0, count, width, {getKey(count), getKey(kernel.getIndex(0))},
      [&](Scalar key, Scalars running) -> Scalars {
        Scalar isHidden = loadMask(query, key) < limit;
        return {select(isHidden, running[0], min(running[0], getKey(key))),
                select(isHidden, running[1], getKey(key))};
      });
  Scalar first =
      foldLanes(ends[0], [](Scalar a, Scalar b) { return min(a, b); });
  return {first.toIndex(), foldLanes(ends[1], higher).toIndex() + width};
}

/// A vector that has the sum of the lanes of each of `vectors`.
static Scalar sumEach(Scalars vectors) {
  auto width = static_cast<int64_t>(vectors.size());
  // Each turn halves the lanes that belong to one vector.
  for (int64_t half = width / 2; half > 0; half /= 2) {
    for (int64_t i : llvm::seq(half)) {
      auto pick = [&](int64_t side) {
        return shuffle(vectors[i], vectors[i + half], width, [&](int64_t lane) {
          return (lane & half ? width - half : 0) + lane + side * half;
        });
      };
      Scalar low = pick(0);
      vectors[i] = low + pick(1);
    }
  }
  return vectors[0];
}

/// A row of `length`, which is whole vectors, times a vector of columns.
Scalar AttentionKernel::multiply(const Address &row, Scalar length,
                                 const Matrix &matrix) {
  bool isByRows = matrix.columnStride == 1;
  auto step = [&](Scalar k, Scalars sums) {
    Scalar offset = matrix.start + k * matrix.rowStride;
    for (auto [i, sum] : llvm::enumerate(sums)) {
      auto index = static_cast<int64_t>(i);
      Scalar left =
          isByRows ? kernel.spread(
                         kernel.load(row.buffer, row.offset + k + index), width)
                   : kernel.load(row.buffer, row.offset + k, width);
      int64_t stride = isByRows ? matrix.rowStride : matrix.columnStride;
      sum = kernel.multiplyAdd(
          left, kernel.load(matrix.buffer, offset + index * stride, width),
          sum);
    }
    return sums;
  };
  int64_t count = isByRows ? std::min(parallelSums, width) : width;
  Scalars sums = buildLoop(0, length, count, Scalars(count, fill(0)), step);
  return isByRows ? std::accumulate(sums.begin() + 1, sums.end(), sums[0])
                  : sumEach(sums);
}

/// Adds `count` values by their weights to what is `kept` of the result.
void AttentionKernel::mix(Scalar query, Scalar count, const Matrix &values,
                          Scalar kept) {
  buildLoop(0, kernel.getIndex(valueDepth), width, [&](Scalar column) {
    Matrix part = values;
    part.start = values.start + column * values.columnStride;
    Scalar sum = multiply({weights, kernel.getIndex(0)}, count, part);
    Scalar offset = query * valueDepth + column;
    kernel.store(
        result, offset,
        kernel.multiplyAdd(kernel.load(result, offset, width), kept, sum));
  });
}

void AttentionKernel::attend(Scalar query) {
  Scalar index = query.apply<arith::DivUIOp>(getShape(op.getResult())[1]);
  Matrix keys = getMatrix(op.getKeys(), op.getKeyStrides(), index);
  Matrix values = getMatrix(op.getValues(), op.getValueStrides(), index);
  Address row{kernel.bind(op.getQueries()),
              locate(query, op.getQueryStrides().drop_back(2))};
  auto updateResult = [&](function_ref<Scalar(Scalar)> getNew) {
    buildLoop(0, kernel.getIndex(valueDepth), width, [&](Scalar column) {
      Scalar offset = query * valueDepth + column;
      kernel.store(result, offset, getNew(offset));
    });
  };
  updateResult([&](Scalar) { return fill(0); });

  Scalar begin, end;
  std::tie(begin, end) = findVisible(query);
  // It carries the highest score, and the sum of the weights.
  auto addChunk = [&](Scalar first, Scalars before) -> Scalars {
    Scalar count = min(end - first, keysPerChunk);
    auto score = [&](Scalar key, Scalars highest) -> Scalars {
      Matrix part = keys;
      part.start = keys.start + (first + key) * keys.columnStride;
      Scalar scores = multiply(row, kernel.getIndex(depth), part) *
                      op.getScale().convertToDouble();
      scores = scores + loadMask(query, first + key);
      kernel.store(weights, key, scores);
      return {max(highest[0], scores)};
    };
    Scalar highest =
        kernel.spread(foldLanes(buildLoop(0, count, width, before[0], score)[0],
                                [](Scalar a, Scalar b) { return max(a, b); }),
                      width);
    Scalar kept = approximateExp(kernel, before[0] - highest);
    auto weigh = [&](Scalar key, Scalars total) -> Scalars {
      Scalar weight =
          approximateExp(kernel, kernel.load(weights, key, width) - highest);
      kernel.store(weights, key, weight);
      return {total[0] + weight};
    };
    Scalar total = buildLoop(0, count, width, before[1] * kept, weigh)[0];
    Matrix part = values;
    part.start = values.start + first * values.rowStride;
    mix(query, count, part, kept);
    return {highest, total};
  };
  Scalars start{
      kernel.spread(Scalar::getLowest(kernel, kernel.getF32Type()), width),
      fill(0)};
  Scalar total = buildLoop(begin, end, keysPerChunk, start, addChunk)[1];
  Scalar share = kernel.spread(1 / foldLanes(total, std::plus<>()), width);
  updateResult([&](Scalar offset) {
    return kernel.load(result, offset, width) * share;
  });
}

DispatchOp tflower::generateAttentionKernel(Kernel &kernel,
                                            layer::AttentionOp op) {
  AttentionKernel attention(kernel, op);
  ArrayRef<int64_t> shape = getShape(op.getResult());
  constexpr int64_t maxBand = 16;
  int64_t products = shape[0] * shape[1] * op.getKeyStrides().end()[-2] *
                     (op.getKeyStrides().end()[-4] + shape[2]);
  Value work = Scalar::getIndex(kernel.host, products / kernel.unit.getLanes());
  DispatchOp dispatch = kernel.dispatchInBands(
      Scalar::getIndex(kernel.host, shape[0] * shape[1]),
      Scalar::getIndex(kernel.host, std::min(shape[1], maxBand)),
      [&](Scalar query) { attention.attend(query); });
  dispatch.getWorkMutable().assign(work);
  return dispatch;
}
