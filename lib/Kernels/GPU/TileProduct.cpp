//===- TileProduct.cpp - Multiplies through workgroup memory --------------===//

#include "TileProduct.h"

using namespace mlir;
using namespace mlir::tflower;

TileProduct::TileProduct(GPUKernel &kernel, Factors &factors,
                         const TileShape &shape, const Buffer &memory,
                         Scalar matrix, Scalar top, Scalar left)
    : kernel(kernel), factors(factors), shape(shape), memory(memory),
      thread(kernel.getThread()), matrix(matrix), top(top), left(left) {
  std::tie(threadRow, threadQuad) = divide(thread, shape.columnThreads);
  slice = kernel.getIndex(0);
  if (shape.getSlices() > 1)
    std::tie(slice, threadRow) = divide(threadRow, shape.rowThreads);
  weightShares = factors.weightsRunAlongDepth
                     ? share(shape.getWidth(), shape.stepQuads)
                     : share(shape.stepQuads * quad, shape.getWidth() / quad);
}

SmallVector<std::pair<Scalar, Scalar>> TileProduct::share(int64_t lines,
                                                          int64_t quads) {
  auto [line, place] = divide(thread, quads);
  int64_t linesPerTurn = workgroupThreads / quads;
  SmallVector<std::pair<Scalar, Scalar>> shares;
  // Threads that are left over repeat the last line.
  for (int64_t first = 0; first < lines; first += linesPerTurn)
    shares.emplace_back(first + linesPerTurn <= lines
                            ? line + first
                            : min(line + first, lines - 1),
                        place);
  return shares;
}

Scalar TileProduct::locateInput(Scalar depthQuad, Scalar row) {
  Scalar place = depthQuad * shape.getPitch(shape.getHeight()) + row;
  return (place + shape.stepQuads * shape.getPitch(shape.getWidth())) * quad;
}

Scalar TileProduct::locateWeights(Scalar depthQuad, Scalar line,
                                  Scalar columnQuad) {
  Scalar place = depthQuad * shape.getPitch(shape.getWidth()) + columnQuad;
  return (place + line * (shape.getWidth() / quad)) * quad;
}

Scalars TileProduct::getZeros() {
  Scalar zero = Scalar::get(kernel, memory.elementType, 0);
  return Scalars(shape.threadRows * shape.threadQuads,
                 kernel.spread(zero, quad));
}

SmallVector<Scalars> TileProduct::fetchWeights(Scalar k) {
  SmallVector<Scalars> fetched;
  for (auto [line, place] : weightShares) {
    Scalar along = place * quad;
    bool isDeep = factors.weightsRunAlongDepth;
    Scalar depth = k + (isDeep ? along : line);
    fetched.push_back(
        factors.fetchWeights(matrix, depth, left + (isDeep ? line : along)));
  }
  return fetched;
}

void TileProduct::storeWeights(ArrayRef<Scalars> fetched) {
  for (auto [share, weights] : llvm::zip_equal(weightShares, fetched)) {
    auto [block, line] = divide(share.first, quad);
    Scalar offset = factors.weightsRunAlongDepth
                        ? locateWeights(share.second, line, block)
                        : locateWeights(block, line, share.second);
    kernel.store(memory, offset, factors.widenWeights(weights));
  }
}

Scalars TileProduct::addStep(ArrayRef<Scalar> sums,
                             function_ref<Scalar(Scalar, int64_t)> loadInput) {
  // For each of a quad of the depth, a quad of columns.
  auto loadBlock = [&](Scalar depthQuad, Scalar columnQuad) {
    Scalars lines;
    for (int64_t line : llvm::seq(quad))
      lines.push_back(kernel.load(
          memory, locateWeights(depthQuad, kernel.getIndex(line), columnQuad),
          quad));
    if (!factors.weightsRunAlongDepth)
      return lines;
    return llvm::map_to_vector<4>(llvm::seq(quad), [&](int64_t k) {
      return kernel.joinLanes(llvm::map_to_vector(
          lines, [&](Scalar line) { return kernel.getLane(line, k); }));
    });
  };
  auto addQuad = [&](Scalar turn, Scalars running) {
    Scalar depthQuad = turn + slice;
    SmallVector<Scalars> blocks;
    for (int64_t column : llvm::seq(shape.threadQuads))
      blocks.push_back(
          loadBlock(depthQuad, threadQuad + column * shape.columnThreads));
    for (int64_t row : llvm::seq(shape.threadRows)) {
      Scalar inputs = loadInput(depthQuad, row);
      for (int64_t k : llvm::seq(quad)) {
        Scalar input = kernel.spread(kernel.getLane(inputs, k), quad);
        for (auto [column, block] : llvm::enumerate(blocks)) {
          Scalar &sum = running[row * shape.threadQuads + column];
          sum = kernel.multiplyAdd(input, block[k], sum);
        }
      }
    }
    return running;
  };
  return buildLoop(0, kernel.getIndex(shape.stepQuads), shape.getSlices(), sums,
                   addQuad);
}

Scalars TileProduct::multiply() {
  auto inputShares = share(shape.getHeight(), shape.stepQuads);
  auto rows = llvm::map_to_vector(inputShares, [&](auto share) {
    return factors.locateRow(matrix, top + share.first);
  });
  auto loadInput = [&](Scalar depthQuad, int64_t row) {
    return kernel.load(
        memory, locateInput(depthQuad, threadRow + row * shape.rowThreads),
        quad);
  };
  auto takeStep = [&](Scalar k, Scalars sums) {
    Scalar ownDepth = k + inputShares[0].second * quad;
    auto inputs = llvm::map_to_vector(rows, [&](const Factors::Row &row) {
      return factors.fetchInput(row, ownDepth);
    });
    SmallVector<Scalars> weights = fetchWeights(k);
    sums = kernel.buildChoice(
        k > 0, [&] { return addStep(sums, loadInput); }, [&] { return sums; });
    kernel.synchronize();
    for (auto [share, input] : llvm::zip_equal(inputShares, inputs))
      kernel.store(memory, locateInput(share.second, share.first), input);
    storeWeights(weights);
    kernel.synchronize();
    return sums;
  };
  int64_t step = shape.stepQuads * quad;
  Scalar end = kernel.pass(factors.hostDepth) + step;
  return buildLoop(0, end, step, getZeros(), takeStep);
}

void TileProduct::mergeSlices(const Group &group, ArrayRef<Scalar> sums) {
  for (auto [row, sum] : llvm::enumerate(sums))
    kernel.store(memory,
                 (thread + static_cast<int64_t>(row) * workgroupThreads) * quad,
                 sum);
  kernel.synchronize();
  int64_t sliceThreads = workgroupThreads / shape.getSlices();
  kernel.buildIf(thread < sliceThreads * shape.threadRows, [&] {
    auto [turn, place] = divide(thread, sliceThreads);
    Scalar first = turn * workgroupThreads + place;
    auto add = [&](Scalar offset, Scalars total) -> Scalars {
      return {total[0] + kernel.load(memory, (first + offset) * quad, quad)};
    };
    Scalar total = buildLoop(0, kernel.getIndex(workgroupThreads), sliceThreads,
                             sums[0].like(0), add)[0];
    Scalar row = top + divide(thread, shape.columnThreads).first;
    factors.storeSums(group, matrix, row, left + threadQuad * quad, total);
  });
}

void TileProduct::store(const Group &group, ArrayRef<Scalar> sums) {
  if (shape.getSlices() > 1)
    return mergeSlices(group, sums);
  kernel.forEachRun(sums, shape.threadQuads,
                    [&](Scalar turn, ArrayRef<Scalar> quads) {
                      Scalar row = top + (threadRow + turn * shape.rowThreads);
                      for (int64_t column : llvm::seq(shape.threadQuads)) {
                        Scalar own = threadQuad + column * shape.columnThreads;
                        factors.storeSums(group, matrix, row, left + own * quad,
                                          quads[column]);
                      }
                    });
}
