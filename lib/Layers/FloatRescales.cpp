//===- FloatRescales.cpp - Requantises exactly in floats ------------------===//
//
// LiteRT's two roundings come to floor(x * multiplier + offset), with a lower
// offset for a negative x. Two multiply-adds compute that in half the
// instructions that 64-bit integers take, each with a part of the multiplier.
//
// The second must not round up to a whole number. AVX-512 can make it round
// down. Elsewhere it has nothing to round, since both of its terms are
// multiples of `grid` and their sum is below 256.
//
// Both ways only ever rise with x, and a clamped result has at most 255 steps.
// So they are equal everywhere if they are at the two sides of each step, and
// that is checked for each channel.
//
//===----------------------------------------------------------------------===//

#include "FloatRescales.h"
#include "Group.h"
#include "Normalization.h"
#include "tflower/Builders/FixedPoint.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// From 128 to 256, floats are the multiples of the grid.
constexpr int64_t gridsPerOne = 1 << 16;

namespace {
/// A channel's requantisation as LiteRT has it. Its `x` includes the bias.
struct IntegerForm {
  int64_t bias, mantissa, shift, lowest, highest;

  int64_t apply(int64_t x) const {
    return std::clamp(Multiplier(mantissa, -shift).apply(x), lowest, highest);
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

/// Most of the offset, in units of `x`, is the `lead`. It is added with the
/// bias, and leaves what a float holds closely enough.
struct FloatForm {
  int64_t lead = 0;
  /// The multiplier is their sum.
  float upper = 0, lower = 0;
  float offset = 0, negativeOffset = 0;
};

/// The rows of the map's table.
enum TableRow : uint8_t { Addend, Upper, Lower, Offset, NegativeOffset, Lead };

/// Finds the float form of one channel.
class Channel {
public:
  /// No sum is further from 0 than `bound`.
  Channel(const IntegerForm &exact, int64_t bound, bool roundsDown)
      : exact(exact), first(exact.bias - bound), last(exact.bias + bound),
        least(exact.apply(first)), greatest(exact.apply(last)),
        roundsDown(roundsDown), base(roundsDown ? 0 : exact.lowest) {}

  std::optional<FloatForm> findForm() const;

private:
  FloatForm makeForm(int64_t mantissa, int64_t upper, int64_t lead,
                     int64_t raise) const;
  std::optional<FloatForm> searchGrid() const;
  bool gives(const FloatForm &form, int64_t x, int64_t expected) const;
  bool agrees(const FloatForm &form) const;

  IntegerForm exact;
  int64_t first, last, least, greatest;
  bool roundsDown;
  /// The result that a float of 0 stands for.
  int64_t base;
};
} // namespace

/// `upper` is the part of `mantissa` for the second multiply-add, and both
/// offsets are raised by `raise`.
FloatForm Channel::makeForm(int64_t mantissa, int64_t upper, int64_t lead,
                            int64_t raise) const {
  auto scale = [&](int64_t units) {
    return std::ldexp(static_cast<float>(units),
                      static_cast<int>(-31 - exact.shift));
  };
  raise -= lead * mantissa;
  return {lead, scale(upper), scale(mantissa - upper),
          scale(exact.getOffset(false) + raise),
          scale(exact.getOffset(true) + raise)};
}

/// The lead leaves an offset of about 200. Floats near that are multiples of
/// the grid, which is how the first multiply-add gets to be one. Each lead
/// leaves another rounding error there, so ever better ones are tried.
std::optional<FloatForm> Channel::searchGrid() const {
  constexpr int64_t leastRest = 160, restSpan = 64, maxTries = 1 << 12;
  int64_t one = int64_t{1} << (31 + exact.shift), grid = one / gridsPerOne;
  int64_t upper = exact.mantissa & -grid;
  int64_t mantissa =
      upper + static_cast<int64_t>(static_cast<float>(exact.mantissa - upper));
  // With a rounded mantissa, the two forms meet in the middle of the steps.
  int64_t raise =
      exact.findStep((least + greatest + 1) / 2) * (exact.mantissa - mantissa);
  // The nearest multiple is the one below what is half of one higher.
  raise -= base * one + grid / 2;
  int64_t offset = exact.getOffset(false) + raise;
  int64_t highest = (offset - leastRest * one) / mantissa;
  int64_t leads = restSpan * one / mantissa;
  int64_t leastError = grid;
  double share = 0;
  for (int64_t tries = 0; tries < maxTries; ++tries) {
    share += share < 2 - llvm::numbers::phi ? llvm::numbers::phi - 1
                                            : llvm::numbers::phi - 2;
    int64_t lead =
        highest - static_cast<int64_t>(share * static_cast<double>(leads));
    int64_t error = std::abs(
        ((offset - lead * mantissa + grid / 2) & (grid - 1)) - grid / 2);
    if (error >= leastError)
      continue;
    leastError = error;
    if (FloatForm form = makeForm(mantissa, upper, lead, raise); agrees(form))
      return form;
  }
  return std::nullopt;
}

bool Channel::gives(const FloatForm &form, int64_t x, int64_t expected) const {
  auto led = static_cast<float>(x + form.lead);
  bool isNegative = x < 0 && exact.lowest < 0;
  float rest =
      std::fma(led, form.lower, isNegative ? form.negativeOffset : form.offset);
  double product = static_cast<double>(led) * form.upper;
  double sum = roundsDown ? product + rest : std::fma(led, form.upper, rest);
  // The result may not depend on how `layer.floor_fma` is computed.
  if (roundsDown && sum == std::floor(sum) && sum - product != rest)
    return false;
  return std::clamp(static_cast<int64_t>(std::floor(sum)) + base, exact.lowest,
                    exact.highest) == expected;
}

bool Channel::agrees(const FloatForm &form) const {
  return llvm::isInt<32>(form.lead) && llvm::isInt<32>(first + form.lead) &&
         llvm::isInt<32>(last + form.lead) && gives(form, first, least) &&
         gives(form, last, greatest) &&
         llvm::all_of(llvm::seq(least, greatest), [&](int64_t result) {
           int64_t step = exact.findStep(result + 1);
           return gives(form, step - 1, result) &&
                  gives(form, step, result + 1);
         });
}

std::optional<FloatForm> Channel::findForm() const {
  constexpr int64_t maxShift = 22, lowerBits = 127;
  if (least == greatest) {
    auto result = static_cast<float>(least - base);
    return FloatForm{0, 0, 0, result, result};
  }
  if (exact.shift > maxShift)
    return std::nullopt;
  if (!roundsDown)
    return searchGrid();
  FloatForm form = makeForm(exact.mantissa, exact.mantissa & ~lowerBits,
                            exact.getOffset(false) / exact.mantissa, 0);
  return agrees(form) ? std::optional(form) : std::nullopt;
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
                           ArrayRef<int32_t> table, int64_t lowest,
                           int64_t highest, bool roundsDown) {
  ImplicitLocOpBuilder b(replaced.getLoc(), replaced);
  int64_t channels = getShape(sums).back();
  int64_t rows = lowest < 0 ? Lead + 1 : Offset + 1;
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
    if (lowest < 0) {
      Scalar isNegative = led < Scalar(body, x[Lead + 1]);
      offset = select(isNegative, get(NegativeOffset), offset);
    }
    led = led.toFloat();
    Scalar rest = led.apply<math::FmaOp>(get(Lower), offset);
    Type i32 = body.getI32Type();
    Scalar result =
        roundsDown ? Scalar(body, layer::FloorFmaOp::create(body, i32, led,
                                                            get(Upper), rest))
                   : led.apply<math::FmaOp>(get(Upper), rest).to(i32);
    int64_t base = roundsDown ? 0 : lowest;
    result = result.apply<arith::MaxSIOp>(lowest - base)
                 .apply<arith::MinSIOp>(highest - base);
    linalg::YieldOp::create(body, Value(result + base));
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

void tflower::rescaleInFloats(Value sums, const Layer &layer, bool roundsDown) {
  if (!layer.getSumType().isInteger(32) || layer.kind == Layer::Kind::Batched)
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

  SmallVector<int32_t> table((Lead + 1) * channels);
  for (auto [channel, bias, mantissa, shift, bound] :
       llvm::enumerate(biases, mantissas, shifts, bounds)) {
    if (mantissa < 0 || !llvm::isUInt<5>(shift) ||
        std::abs(bias) + bound > INT32_MAX)
      return;
    IntegerForm exact{bias, mantissa, shift + 1, *lowest, *highest};
    std::optional<FloatForm> form =
        Channel(exact, bound, roundsDown).findForm();
    if (!form)
      return;
    table[Addend * channels + channel] =
        static_cast<int32_t>(bias + form->lead);
    table[Lead * channels + channel] = static_cast<int32_t>(form->lead);
    for (auto [row, number] : {std::pair(Upper, form->upper),
                               {Lower, form->lower},
                               {Offset, form->offset},
                               {NegativeOffset, form->negativeOffset}})
      table[row * channels + channel] = llvm::bit_cast<int32_t>(number);
  }
  getMapped(ceiling).replaceAllUsesWith(
      buildFloatMap(cast<linalg::GenericOp>(ceiling->getParentOp()), sums,
                    table, *lowest, *highest, roundsDown));
}
