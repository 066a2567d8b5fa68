//===- ExtentBounds.cpp - Proves bounds on extents ------------------------===//
//
// Interval arithmetic alone cannot see that 2 * ceil(h / 2) - h is never
// negative. So the youngest atom is also replaced by what bounds it, which
// lets its operands cancel against the other terms.
//
//===----------------------------------------------------------------------===//

#include "tflower/Shape/Extent.h"

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t unbounded = INT64_MAX;
/// How many atoms are replaced in a row. Each may double the work.
constexpr int maxSubstitutions = 5;

static int64_t saturatingMul(int64_t a, int64_t b) {
  int64_t result = 0;
  if (llvm::MulOverflow(a, b, result) || result == INT64_MIN)
    return (a < 0) == (b < 0) ? unbounded : -unbounded;
  return result;
}

static int64_t getIntervalMin(const Extent &extent) {
  int64_t total = 0;
  for (const Extent::Term &term : extent.getTerms()) {
    Bounds bounds{term.coefficient, term.coefficient};
    for (const Atom *atom : term.factors)
      std::tie(bounds.min, bounds.max) =
          std::minmax({saturatingMul(bounds.min, atom->bounds.min),
                       saturatingMul(bounds.min, atom->bounds.max),
                       saturatingMul(bounds.max, atom->bounds.min),
                       saturatingMul(bounds.max, atom->bounds.max)});
    if (bounds.min <= -unbounded || llvm::AddOverflow(total, bounds.min, total))
      return -unbounded;
  }
  return std::max(total, -unbounded);
}

static int64_t getMin(const Extent &extent, int substitutions) {
  int64_t best = getIntervalMin(extent);
  // A lone atom already carries the best bounds known for it.
  if (substitutions == 0 || extent.getTerms().size() < 2)
    return best;

  const Extent::Term *youngest = nullptr;
  for (const Extent::Term &term : extent.getTerms())
    if (term.factors.size() == 1 && !term.factors[0]->operands.empty() &&
        (!youngest || term.factors[0]->age > youngest->factors[0]->age))
      youngest = &term;
  if (!youngest)
    return best;

  const Atom *atom = youngest->factors[0];
  int64_t factor = youngest->coefficient;
  Extent rest = extent - Extent(atom) * factor;
  auto getMinWith = [&](int operand) {
    return getMin(rest + atom->operands[operand] * factor, substitutions - 1);
  };

  switch (atom->kind) {
  case Atom::Kind::FloorDiv: {
    std::optional<int64_t> divisor = atom->operands[1].getConstant();
    if (!divisor || *divisor > INT32_MAX)
      return best;
    // x - (k - 1) <= k * floor(x / k) <= x
    Extent bound = atom->operands[0] - (factor > 0 ? *divisor - 1 : 0);
    int64_t scaled =
        getMin(rest * *divisor + bound * factor, substitutions - 1);
    if (scaled == -unbounded)
      return best;
    return std::max(best, llvm::divideCeilSigned(scaled, *divisor));
  }
  case Atom::Kind::Min:
  case Atom::Kind::Max: {
    auto [low, high] = std::minmax({getMinWith(0), getMinWith(1)});
    bool picksLarger = (atom->kind == Atom::Kind::Max) == (factor > 0);
    return std::max(best, picksLarger ? high : low);
  }
  case Atom::Kind::Select:
    return std::max(best, std::min(getMinWith(1), getMinWith(2)));
  default:
    return best;
  }
}

Bounds Extent::getBounds() const {
  if (std::optional<int64_t> constant = getConstant())
    return {*constant, *constant};
  return {getMin(*this, maxSubstitutions), -getMin(-*this, maxSubstitutions)};
}
