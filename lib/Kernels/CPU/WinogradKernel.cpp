//===- WinogradKernel.cpp - 3x3 convolutions with fewer products ----------===//
//
// Winograd's F(2x2, 3x3) gives a square of four outputs for 16 products where
// the direct way takes 36. Its transforms only add, so it is as accurate.
//
// A few squares go together. Their 4x4 inputs are transformed onto the stack,
// a part of the depth at a time. Each of the 16 points is then a matrix product
// with a row for each square, and the sums are transformed into the outputs.
//
//===----------------------------------------------------------------------===//

#include "Accumulate.h"
#include "Generators.h"

using namespace mlir;
using namespace mlir::tflower;

namespace {
class WinogradKernel : WinogradLayout {
public:
  WinogradKernel(Kernel &kernel, const Group &group);
  DispatchOp generate();

private:
  /// A square's image, and its first output.
  struct Square {
    Scalar image, y, x;
  };

  /// Visits up to `squaresAtOnce` squares from `first` on, and returns the
  /// next.
  Scalars forEachSquare(const Scalars &first, Scalar count,
                        function_ref<void(Scalar, const Square &)> visit);
  void transformInputs(Scalar slot, const Square &square, Scalar firstDepth);
  Scalar locateCorner(const Square &square);
  void prefetchNext(const Square &first, Scalar turn);
  void multiply(Scalar part, const Square &first);
  void transformSums(Scalar slot, const Square &square);

  const Group &group;
  const Layer &layer;
  Kernel &kernel;
  WindowAxis down, across;
  Tile tile;
  Buffer input, weights, inputs, sums;
  Scalar panel;
};
} // namespace

WinogradKernel::WinogradKernel(Kernel &kernel, const Group &group)
    : WinogradLayout(*group.layer, Tile::get(*group.layer, kernel.unit)),
      group(group), layer(*group.layer), kernel(kernel), down(kernel, layer, 0),
      across(kernel, layer, 1), tile(Tile::get(layer, kernel.unit)),
      input(kernel.bind(layer.input)), weights(kernel.bind(layer.weights)) {
  inputs =
      kernel.allocate(points * squaresAtOnce * partDepth, kernel.getF32Type());
  sums = kernel.allocate(points * squaresAtOnce * panelChannels,
                         kernel.getF32Type());
}

Scalars WinogradKernel::forEachSquare(
    const Scalars &first, Scalar count,
    function_ref<void(Scalar, const Square &)> visit) {
  return buildLoop(0, count, 1, first, [&](Scalar slot, Scalars at) -> Scalars {
    visit(slot, {at[0], at[1], at[2]});
    Scalar endsRow = at[2] + 2 >= across.outputSize;
    Scalar y = select(endsRow, at[1] + 2, at[1]);
    Scalar endsImage = y >= down.outputSize;
    return {select(endsImage, at[0] + 1, at[0]), select(endsImage, 0, y),
            select(endsRow, 0, at[2] + 2)};
  });
}

/// Applies a transform of four values to the rows of a 4x4 matrix, and then to
/// the columns. The result is transposed.
static Scalars
transformBothWays(ArrayRef<Scalar> matrix,
                  function_ref<Scalars(ArrayRef<Scalar>)> apply) {
  SmallVector<Scalars, 4> rows;
  for (size_t row = 0; row < 4; ++row)
    rows.push_back(apply(matrix.slice(4 * row, 4)));
  Scalars result;
  for (size_t column = 0; column < rows[0].size(); ++column)
    llvm::append_range(result, apply({rows[0][column], rows[1][column],
                                      rows[2][column], rows[3][column]}));
  return result;
}

Scalar WinogradKernel::locateCorner(const Square &square) {
  Scalar row = square.image * down.inputSize;
  row = (row + down.getStart(square.y)) * across.inputSize;
  return (row + across.getStart(square.x)) * layer.depth;
}

/// The next squares' two lower rows are new, and come from main memory. Each
/// turn of the products asks for a share of them.
void WinogradKernel::prefetchNext(const Square &first, Scalar turn) {
  constexpr int64_t lineElements = cacheLineBytes / sizeof(float);
  int64_t length = 2 * squaresAtOnce * layer.depth;
  int64_t share = llvm::divideCeilSigned(length, parts * points);
  Scalar offset = locateCorner(first) + (length + 2 * layer.depth);
  offset = offset + turn * share;
  for (int64_t row : {2, 3})
    for (int64_t i = 0; i < share; i += lineElements)
      kernel.prefetch(input,
                      offset + across.inputSize * (row * layer.depth) + i);
}

void WinogradKernel::transformInputs(Scalar slot, const Square &square,
                                     Scalar firstDepth) {
  int64_t width = std::min(tile.width, partDepth);
  Scalar top = down.getStart(square.y);
  Scalar left = across.getStart(square.x);
  Scalar corner = locateCorner(square) + firstDepth;
  Scalar pitch = across.inputSize * layer.depth;
  auto fits = [&](int64_t firstY, int64_t firstX, int64_t size) {
    Scalar within = top + firstY >= 0;
    within = within & (top + (firstY + size) <= down.inputSize);
    within = within & (left + firstX >= 0);
    return within & (left + (firstX + size) <= across.inputSize);
  };

  auto transform = [&](bool isInside) {
    buildLoop(0, kernel.getIndex(partDepth), width, [&](Scalar k) {
      k = partDepth % width ? min(k, partDepth - width) : k;
      Scalars patch;
      for (int64_t i = 0; i < points; ++i) {
        auto load = [&]() -> Scalars {
          Scalar start = corner + pitch * (i / 4);
          return {kernel.load(input, start + k + i % 4 * layer.depth, width)};
        };
        auto getZero = [&]() -> Scalars {
          return {kernel.spread(Scalar::get(kernel, kernel.getF32Type(), 0),
                                width)};
        };
        llvm::append_range(patch,
                           isInside ? load()
                                    : kernel.buildChoice(fits(i / 4, i % 4, 1),
                                                         load, getZero));
      }
      patch = transformBothWays(patch, [](ArrayRef<Scalar> d) -> Scalars {
        return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
      });
      Scalar offset = slot * partDepth + k;
      for (int64_t i = 0; i < points; ++i)
        kernel.store(inputs, offset + i * squaresAtOnce * partDepth,
                     patch[i % 4 * 4 + i / 4]);
    });
  };
  kernel.buildIf(
      fits(0, 0, 4), [&] { transform(true); }, [&] { transform(false); });
}

void WinogradKernel::multiply(Scalar part, const Square &first) {
  int64_t columns = tile.getChannels();
  buildLoop(0, kernel.getIndex(points), 1, [&](Scalar point) {
    prefetchNext(first, part * points + point);
    SmallVector<Address> rows;
    Scalar firstInput = point * (squaresAtOnce * partDepth);
    for (int64_t row = 0; row < squaresAtOnce; ++row)
      rows.push_back({inputs, firstInput + row * partDepth});
    Scalar run = ((panel * parts + part) * points + point) * panelChannels;

    buildLoop(0, kernel.getIndex(panelChannels), columns, [&](Scalar column) {
      Scalar firstSum = point * (squaresAtOnce * panelChannels) + column;
      auto locate = [&](int64_t i) {
        return firstSum + (i / tile.vectors * panelChannels +
                           i % tile.vectors * tile.width);
      };
      int64_t count = tile.rows * tile.vectors;
      Scalars running = kernel.buildChoice(
          isEqual(part, 0),
          [&] {
            return Scalars(
                count,
                kernel.spread(Scalar::get(kernel, kernel.getF32Type(), 0),
                              tile.width));
          },
          [&] {
            return llvm::map_to_vector<4>(llvm::seq(count), [&](int64_t i) {
              return kernel.load(sums, locate(i), tile.width);
            });
          });
      running = accumulate(kernel, tile, running, rows,
                           {weights, (run + column) * partDepth}, partDepth);
      for (int64_t i : llvm::seq(count))
        kernel.store(sums, locate(i), running[i]);
    });
  });
}

void WinogradKernel::transformSums(Scalar slot, const Square &square) {
  Scalar firstChannel =
      min(panel * panelChannels, layer.channels - panelChannels);
  // An output past the edge goes first, to the place of one that follows.
  Scalar right = min(square.x + 1, across.outputSize - 1);
  Scalar below = min(square.y + 1, down.outputSize - 1);
  buildLoop(0, kernel.getIndex(panelChannels), tile.width, [&](Scalar column) {
    Scalar offset = slot * panelChannels + column;
    Scalars matrix;
    for (int64_t i = 0; i < points; ++i)
      matrix.push_back(kernel.load(
          sums, offset + i * squaresAtOnce * panelChannels, tile.width));
    matrix = transformBothWays(matrix, [](ArrayRef<Scalar> m) -> Scalars {
      return {m[1] - m[2] - m[3], m[0] + m[1] + m[2]};
    });
    for (auto [i, value] : llvm::enumerate(matrix))
      Evaluator(kernel, group, tile.width)
          .store(locatePixel(group, down, across, square.image,
                             i % 2 ? square.y : below, i / 2 ? square.x : right,
                             {firstChannel + column, /*isRamp=*/true}),
                 value);
  });
}

DispatchOp WinogradKernel::generate() {
  Scalar height = divideRoundingUp(kernel.getHostSize(layer.sums, 1), 2);
  Scalar length = divideRoundingUp(kernel.getHostSize(layer.sums, 2), 2);
  Scalar squares = kernel.getHostSize(layer.sums, 0) * height * length;
  int64_t cost =
      points * squaresAtOnce * layer.depth * panelChannels / tile.width;
  int64_t band = squaresAtOnce * llvm::divideCeilSigned(workgroupCost, cost);

  panel = panels == 1 ? kernel.getIndex(0) : kernel.getWorkgroup(1);
  Scalar begin = kernel.getWorkgroup(0) * band;
  Scalar end = min(begin + band, kernel.pass(squares));
  Scalar line = begin / kernel.pass(length);
  Scalars first{line / kernel.pass(height), line % kernel.pass(height) * 2,
                begin % kernel.pass(length) * 2};
  // The rows of a last, short tile are never stored, but should not be slow.
  kernel.buildIf(end - begin < squaresAtOnce, [&] {
    buildLoop(0, kernel.getIndex(points * squaresAtOnce * partDepth), 1,
              [&](Scalar i) {
                kernel.store(inputs, i,
                             Scalar::get(kernel, kernel.getF32Type(), 0));
              });
  });
  buildLoop(begin, end, squaresAtOnce, first, [&](Scalar i, const Scalars &at) {
    Scalar count = min(end - i, squaresAtOnce);
    buildLoop(0, kernel.getIndex(parts), 1, [&](Scalar part) {
      Scalar firstDepth = min(part * partDepth, layer.depth - partDepth);
      forEachSquare(at, count, [&](Scalar slot, const Square &square) {
        transformInputs(slot, square, firstDepth);
      });
      multiply(part, {at[0], at[1], at[2]});
    });
    return forEachSquare(at, count, [&](Scalar slot, const Square &square) {
      transformSums(slot, square);
    });
  });
  return kernel.dispatch(
      {divideRoundingUp(squares, band), Scalar::getIndex(kernel.host, panels)});
}

DispatchOp tflower::generateWinogradKernel(Kernel &kernel, const Group &group) {
  return WinogradKernel(kernel, group).generate();
}
