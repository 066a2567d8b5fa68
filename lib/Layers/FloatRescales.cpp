//===- FloatRescales.cpp - Requantises exactly in floats ------------------===//
//
// LiteRT's two roundings come to floor(x * multiplier + offset), with a lower
// offset for a negative x. Where a multiply-add can round down, two of them
// compute that in half the instructions that 64-bit integers take.
//
// Both ways only ever rise with x, and a clamped result has at most 255 steps.
// So they are equal everywhere if they are at the two sides of each step, and
// that is checked for each channel.
//
//===----------------------------------------------------------------------===//

#include "FloatRescales.h"
#include "Group.h"
#include "Normalization.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

namespace {
/// A channel's requantisation as LiteRT has it. Its `x` includes the bias.
struct IntegerForm {
  int64_t bias, mantissa, shift, lowest, highest;

  int64_t apply(int64_t x) const {
    int64_t high = (x * mantissa + (int64_t{1} << 30)) >> 31;
    high = (((high - (high < 0)) >> (shift - 1)) + 1) >> 1;
    return std::clamp(high, lowest, highest);
  }
  /// What rounding adds to the product of the mantissa and `x`.
  int64_t getOffset(bool isNegative) const {
    return (int64_t{1} << (30 + shift)) +
           (isNegative ? -1 : 1) * (int64_t{1} << 30);
  }
  /// The least `x` that gives `result`.
  int64_t findStep(int64_t result) const {
    return llvm::divideCeilSigned(result * (int64_t{1} << (31 + shift)) -
                                      getOffset(result <= 0),
                                  mantissa);
  }
};

/// The whole part of the offset, in units of `x`, is the `lead`. It is added
/// with the bias, and leaves so little that a float holds it closely enough.
struct FloatForm {
  int64_t lead = 0;
  /// The multiplier is their sum.
  float upper = 0, lower = 0;
  float offset = 0, negativeOffset = 0;

  /// Takes `x` to be negative if it is below `turn` with its lead. None if the
  /// result depends on how `layer.floor_fma` is computed.
  std::optional<int64_t> apply(int64_t x, int64_t turn) const {
    auto led = static_cast<float>(x + lead);
    double rest =
        std::fma(led, lower, x + lead < turn ? negativeOffset : offset);
    double product = static_cast<double>(led) * upper;
    double sum = product + rest;
    if (sum == std::floor(sum) && sum - product != rest)
      return std::nullopt;
    return static_cast<int64_t>(std::floor(sum));
  }
};

/// The rows of the map's table.
enum TableRow : uint8_t { Addend, Upper, Lower, Offset, NegativeOffset };
} // namespace

/// None if the shift is too long for the arithmetic here.
static std::optional<FloatForm> toFloats(const IntegerForm &exact,
                                         int64_t bound) {
  constexpr int64_t maxShift = 22, lowerBits = 127;
  int64_t least = exact.apply(exact.bias - bound);
  if (least == exact.apply(exact.bias + bound))
    return FloatForm{0, 0, 0, static_cast<float>(least),
                     static_cast<float>(least)};
  if (exact.shift > maxShift)
    return std::nullopt;
  auto scale = [&](int64_t units) {
    return std::ldexp(static_cast<float>(units),
                      static_cast<int>(-31 - exact.shift));
  };
  int64_t lead = exact.getOffset(false) / exact.mantissa;
  return FloatForm{lead, scale(exact.mantissa & ~lowerBits),
                   scale(exact.mantissa & lowerBits),
                   scale(exact.getOffset(false) - lead * exact.mantissa),
                   scale(exact.getOffset(true) - lead * exact.mantissa)};
}

static bool agree(const IntegerForm &exact, const FloatForm &quick,
                  int64_t bound, int64_t turn) {
  auto gives = [&](int64_t x, int64_t expected) {
    std::optional<int64_t> result = quick.apply(x, turn);
    return result &&
           std::clamp(*result, exact.lowest, exact.highest) == expected;
  };
  int64_t first = exact.bias - bound, last = exact.bias + bound;
  int64_t least = exact.apply(first), greatest = exact.apply(last);
  return llvm::isInt<32>(last + quick.lead) && gives(first, least) &&
         gives(last, greatest) &&
         llvm::all_of(llvm::seq(least, greatest), [&](int64_t result) {
           int64_t step = exact.findStep(result + 1);
           return gives(step - 1, result) && gives(step, result + 1);
         });
}

/// The op that a map applies to each element of `tensor`, if that is all the
/// map does, and nothing else reads `tensor`.
template <typename Op>
static Op getOnlyStep(Value tensor) {
  auto map = tensor.hasOneUse()
                 ? dyn_cast<linalg::GenericOp>(*tensor.user_begin())
                 : nullptr;
  if (!map || !layer::isMap(map) || map->getOperand(0) != tensor ||
      !map.getIndexingMapsArray()[0].isIdentity() ||
      !isAligned(map->getOpOperand(0)))
    return nullptr;
  auto op = map.getBody()->back().getOperand(0).getDefiningOp<Op>();
  return op && op->getOperand(0) == map.getBody()->getArgument(0) ? op
                                                                  : nullptr;
}

static Value getMapped(Operation *step) {
  return step->getParentOp()->getResult(0);
}

/// What an operand of such an op is in each channel. Empty if that is unknown.
static SmallVector<int64_t> readChannels(Value operand, size_t channels) {
  APInt one;
  if (matchPattern(operand, m_ConstantInt(&one)))
    return SmallVector<int64_t>(channels, one.getSExtValue());
  auto element = dyn_cast<BlockArgument>(operand);
  auto map =
      element ? dyn_cast<linalg::GenericOp>(element.getOwner()->getParentOp())
              : nullptr;
  OpOperand *input = map ? map.getMatchingOpOperand(element) : nullptr;
  DenseIntElementsAttr all;
  if (!input || !matchPattern(input->get(), m_Constant(&all)) ||
      all.getType().getRank() != 1 ||
      !map.getMatchingIndexingMap(input).isMinorIdentity())
    return {};
  return llvm::to_vector_of<int64_t>(all.getValues<int32_t>());
}

/// The rows of `table` are the inputs after `sums`.
static Value buildFloatMap(linalg::GenericOp replaced, Value sums,
                           ArrayRef<int32_t> table,
                           std::optional<int64_t> turn) {
  ImplicitLocOpBuilder b(replaced.getLoc(), replaced);
  int64_t channels = getShape(sums).back();
  int64_t rows = turn ? NegativeOffset + 1 : Offset + 1;
  Value constant = arith::ConstantOp::create(
      b, DenseElementsAttr::get(
             RankedTensorType::get({rows, channels}, b.getI32Type()),
             table.take_front(rows * channels)));
  unsigned rank = replaced.getNumLoops();
  SmallVector<AffineMap> maps(rows + 2, b.getMultiDimIdentityMap(rank));
  SmallVector<Value> inputs{sums};
  for (int64_t row : llvm::seq(rows)) {
    inputs.push_back(constant);
    maps[row + 1] = AffineMap::get(
        rank, 0, {b.getAffineConstantExpr(row), b.getAffineDimExpr(rank - 1)},
        b.getContext());
  }
  auto build = [&](OpBuilder &nested, Location loc, ValueRange x) {
    ImplicitLocOpBuilder body(loc, nested);
    auto get = [&](TableRow row) {
      return Scalar(
          body, arith::BitcastOp::create(body, body.getF32Type(), x[row + 1]));
    };
    Scalar led = Scalar(body, x[0]) + Scalar(body, x[Addend + 1]);
    Scalar offset = get(Offset);
    if (turn) {
      Scalar isNegative = led < *turn;
      offset = select(isNegative, get(NegativeOffset), offset);
    }
    led = led.toFloat();
    Scalar rest = led.apply<math::FmaOp>(get(Lower), offset);
    Value result = layer::FloorFmaOp::create(body, body.getI32Type(), led,
                                             get(Upper), rest);
    linalg::YieldOp::create(body, result);
  };
  return linalg::GenericOp::create(b, replaced.getResultTypes(), inputs,
                                   replaced.getOutputs(), maps,
                                   replaced.getIteratorTypesArray(), build)
      .getResult(0);
}

SmallVector<int64_t> tflower::boundSums(const Layer &layer) {
  DenseElementsAttr weights = layer.getConstantWeights();
  Type type = getElementTypeOrSelf(layer.input);
  if (!weights || !layer.getSumType().isInteger() ||
      type.getIntOrFloatBitWidth() > 16 ||
      (layer.kind != Layer::Kind::Dense &&
       layer.kind != Layer::Kind::Depthwise))
    return {};
  int64_t largest =
      type.isInteger(8) || getCentring(layer::skipReshapes(layer.input))
          ? UINT8_MAX
          : -INT16_MIN;
  std::array<int64_t, 2> strides = layer.getWeightStrides();
  auto bound = [&](auto values) {
    return llvm::map_to_vector(llvm::seq(layer.channels), [&](int64_t channel) {
      int64_t total = 0;
      for (int64_t k : llvm::seq(layer.getTaps() * layer.depth))
        total += std::abs(values[channel * strides[0] + k * strides[1]]);
      return total * largest;
    });
  };
  if (weights.getElementType().isInteger(8))
    return bound(weights.getValues<int8_t>());
  if (weights.getElementType().isInteger(16))
    return bound(weights.getValues<int16_t>());
  return {};
}

void tflower::rescaleInFloats(Value sums, const Layer &layer) {
  if (!layer.getSumType().isInteger(32))
    return;
  while (sums.hasOneUse() && layer::isReshape(*sums.user_begin()) &&
         keepsLastAxis(*sums.user_begin()))
    sums = sums.user_begin()->getResult(0);
  auto add = getOnlyStep<arith::AddIOp>(sums);
  auto rescale = getOnlyStep<layer::RescaleOp>(add ? getMapped(add) : sums);
  auto floor =
      rescale ? getOnlyStep<arith::MaxSIOp>(getMapped(rescale)) : nullptr;
  auto ceiling =
      floor ? getOnlyStep<arith::MinSIOp>(getMapped(floor)) : nullptr;
  std::optional<int64_t> lowest, highest;
  if (ceiling) {
    lowest = getConstantIntValue(floor.getRhs());
    highest = getConstantIntValue(ceiling.getRhs());
  }
  if (!lowest || !highest || *lowest > *highest || *lowest < -UINT8_MAX ||
      *highest > UINT8_MAX || rescale.getForm() == layer::Rescaling::Any)
    return;
  auto channels = static_cast<size_t>(layer.channels);
  SmallVector<int64_t> bounds = boundSums(layer);
  SmallVector<int64_t> biases = add ? readChannels(add.getRhs(), channels)
                                    : SmallVector<int64_t>(channels);
  SmallVector<int64_t> mantissas =
      readChannels(rescale.getMantissa(), channels);
  SmallVector<int64_t> shifts = readChannels(rescale.getShift(), channels);
  if (!llvm::all_equal({channels, bounds.size(), biases.size(),
                        mantissas.size(), shifts.size()}))
    return;

  SmallVector<std::pair<IntegerForm, FloatForm>> forms;
  int64_t turn = INT32_MAX;
  for (auto [bias, mantissa, shift, bound] :
       llvm::zip_equal(biases, mantissas, shifts, bounds)) {
    if (mantissa < 0 || !llvm::isUInt<5>(shift) ||
        std::abs(bias) + bound > INT32_MAX)
      return;
    IntegerForm exact{bias, mantissa, shift + 1, *lowest, *highest};
    std::optional<FloatForm> quick = toFloats(exact, bound);
    if (!quick)
      return;
    forms.emplace_back(exact, *quick);
    turn = quick->lead > 0 ? std::min(turn, quick->lead) : turn;
  }
  bool hasNegatives = *lowest < 0;
  SmallVector<int32_t> table((NegativeOffset + 1) * channels);
  for (auto [channel, form] : llvm::enumerate(forms)) {
    const auto &[exact, quick] = form;
    if (!agree(exact, quick, bounds[channel], hasNegatives ? turn : INT64_MIN))
      return;
    table[channel] = static_cast<int32_t>(exact.bias + quick.lead);
    for (auto [row, number] : {std::pair(Upper, quick.upper),
                               {Lower, quick.lower},
                               {Offset, quick.offset},
                               {NegativeOffset, quick.negativeOffset}})
      table[row * channels + channel] = llvm::bit_cast<int32_t>(number);
  }
  getMapped(rescale).replaceAllUsesWith(
      buildFloatMap(cast<linalg::GenericOp>(rescale->getParentOp()), sums,
                    table, hasNegatives ? std::optional(turn) : std::nullopt));
}
