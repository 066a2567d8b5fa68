//===- ScaledBytes.cpp - Scales and sums bytes with one rounding ----------===//
//
// LiteRT rounds up to five times in a sum of two bytes, with 64-bit products.
// But there are only 65,536 pairs, so `(a * A + b * B + C) >> shift` can be
// checked on all of them. Some A, B and C nearly always fit.
//
//===----------------------------------------------------------------------===//

#include "ScaledBytes.h"

using namespace mlir;
using namespace mlir::tflower;

namespace {
struct LinearForm {
  std::array<int64_t, 2> multipliers;
  int64_t offset, shift;
};

/// An op's results for every pair of centred operands.
class Results {
public:
  Results(Operation *op, size_t operands, ByteReference reference);
  std::optional<LinearForm> findForm(ArrayRef<double> factors) const;

private:
  std::optional<int64_t> findOffset(const LinearForm &form) const;

  /// An operand that is absent is only ever 0.
  std::array<int64_t, 2> begin{0, 0}, end{1, 1};
  int64_t lowest, highest;
  std::vector<int64_t> results;
};
} // namespace

Results::Results(Operation *op, size_t operands, ByteReference reference) {
  std::tie(lowest, highest) = getCentredRange(op->getResult(0));
  for (size_t i : llvm::seq(operands)) {
    begin[i] = INT8_MIN - Quantization(op->getOperand(i)).zeroPoint;
    end[i] = begin[i] + UINT8_MAX + 1;
  }
  for (int64_t a : llvm::seq(begin[0], end[0]))
    for (int64_t b : llvm::seq(begin[1], end[1]))
      results.push_back(std::clamp(reference(a, b), lowest, highest));
}

/// Each pair leaves a range of offsets, which is open where the clamp helps.
std::optional<int64_t> Results::findOffset(const LinearForm &form) const {
  int64_t one = int64_t{1} << form.shift, least = 0, greatest = one;
  const int64_t *result = results.data();
  for (int64_t a = begin[0]; a < end[0] && least <= greatest; ++a)
    for (int64_t b = begin[1]; b < end[1]; ++b, ++result) {
      int64_t needed =
          *result * one - a * form.multipliers[0] - b * form.multipliers[1];
      if (*result > lowest)
        least = std::max(least, needed);
      if (*result < highest)
        greatest = std::min(greatest, needed + one - 1);
    }
  if (least > greatest)
    return std::nullopt;
  return std::clamp(one / 2, least, greatest);
}

std::optional<LinearForm> Results::findForm(ArrayRef<double> factors) const {
  std::array<double, 2> reals{};
  llvm::copy(factors, reals.begin());
  // The offset and the changes to the multipliers add less than 2 to a sum.
  double bound = 2;
  for (auto [real, first, last] : llvm::zip_equal(reals, begin, end))
    bound += std::abs(real) * static_cast<double>(std::max(-first, last));
  int shift = 30 - std::ilogb(bound);
  auto getNearest = [&](size_t i) -> int64_t {
    return std::llround(std::ldexp(reals[i], shift));
  };
  for (int64_t first : {0, -1, 1})
    for (int64_t second : {0, -1, 1}) {
      LinearForm form{
          {getNearest(0) + first, getNearest(1) + second}, 0, shift};
      if (std::optional<int64_t> offset = findOffset(form))
        return LinearForm{form.multipliers, *offset, shift};
    }
  return std::nullopt;
}

std::optional<Tensor> tflower::scaleBytes(Operation *op,
                                          ArrayRef<double> factors,
                                          ByteReference reference, Emitter &e) {
  auto operands = op->getOperands().take_front(factors.size());
  auto isByte = [](Value tensor) { return Quantization(tensor).width == 8; };
  // Larger factors would leave few bits for the fraction.
  constexpr double maxFactor = 1 << 10;
  if (!isByte(op->getResult(0)) || !llvm::all_of(operands, isByte) ||
      !llvm::all_of(factors, [](double x) { return std::abs(x) < maxFactor; }))
    return std::nullopt;
  std::optional<LinearForm> form =
      Results(op, factors.size(), reference).findForm(factors);
  if (!form)
    return std::nullopt;
  Tensor sum = e.splat(static_cast<double>(form->offset), e.getI32Type());
  for (auto [operand, multiplier] : llvm::zip(operands, form->multipliers)) {
    Tensor x = centre(operand, e.getI32Type(), e);
    sum = e.add(e.mul(x, e.like(x, static_cast<double>(multiplier))), sum);
  }
  return e.tosa<tosa::ArithmeticRightShiftOp>(
      sum.shape, e.getI32Type(), sum.value,
      e.like(sum, static_cast<double>(form->shift)).value, /*round=*/false);
}

Tensor tflower::requantize(Operation *op, Emitter &e) {
  double factor = getFactor(op);
  Multiplier multiplier(factor);
  if (std::optional<Tensor> quick = scaleBytes(
          op, factor, [&](int64_t x, int64_t) { return multiplier.apply(x); },
          e))
    return *quick;
  return rescaleSums(centre(op->getOperand(0), e.getI32Type(), e), factor,
                     Rounding::Twice, e);
}
