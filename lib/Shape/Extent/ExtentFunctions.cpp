//===- ExtentFunctions.cpp - Division, choices and conditions -------------===//
//
// Each function simplifies as far as it can prove, and makes an atom of the
// rest.
//
//===----------------------------------------------------------------------===//

#include "tflower/Shape/Extent.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tflower;

using Kind = Atom::Kind;

/// At least one operand is not a constant.
static Extent makeAtom(Kind kind, SmallVector<Extent, 2> operands,
                       Bounds bounds) {
  if (bounds.min == bounds.max)
    return bounds.min;
  ExtentContext *context =
      llvm::find_if(operands, std::mem_fn(&Extent::getContext))->getContext();
  return context->get({kind, std::move(operands), {}, 0, bounds});
}

static const Atom *matchAtom(const Extent &extent, Kind kind) {
  const Atom *atom = extent.getAtom();
  return atom && atom->kind == kind ? atom : nullptr;
}

static Extent divideByPositiveConstant(const Extent &a, int64_t divisor) {
  // Whole multiples of the divisor leave the division.
  SmallVector<Extent::Term, 1> wholeTerms;
  int64_t common = divisor;
  for (const Extent::Term &term : a.getTerms()) {
    if (term.factors.empty() || term.coefficient % divisor == 0)
      wholeTerms.push_back(
          {llvm::divideFloorSigned(term.coefficient, divisor), term.factors});
    else
      common = std::gcd(common, term.coefficient % divisor);
  }
  Extent whole = Extent::fromTerms(wholeTerms);
  Extent rest = a - whole * divisor;
  if (rest.getConstant())
    return whole;
  if (common > 1)
    return whole + floorDiv(floorDiv(rest, common), divisor / common);

  // floor((floor(x / m) + y) / k) = floor((x + m * y) / (m * k))
  for (const Extent::Term &term : rest.getTerms()) {
    const Atom *inner = matchAtom(Extent::fromTerms({term}), Kind::FloorDiv);
    int64_t m = inner ? inner->operands[1].getConstant().value_or(0) : 0;
    if (m > 0 && m <= INT32_MAX / divisor)
      return whole + floorDiv(inner->operands[0] + (rest - Extent(inner)) * m,
                              m * divisor);
  }

  auto divide = [&](int64_t bound) {
    return std::abs(bound) == INT64_MAX
               ? bound
               : llvm::divideFloorSigned(bound, divisor);
  };
  Bounds bounds = rest.getBounds();
  return whole + makeAtom(Kind::FloorDiv, {rest, divisor},
                          {divide(bounds.min), divide(bounds.max)});
}

Extent tflower::floorDiv(const Extent &a, const Extent &b) {
  if (std::optional<int64_t> divisor = b.getConstant()) {
    if (*divisor == 0)
      return 0;
    if (*divisor == INT64_MIN)
      return -isLess(0, a);
    return *divisor > 0 ? divideByPositiveConstant(a, *divisor)
                        : divideByPositiveConstant(-a, -*divisor);
  }
  if (std::optional<Extent> quotient = divideExactly(a, b))
    return *quotient;
  Bounds bounds = a.getBounds();
  int64_t magnitude = std::max(bounds.max, -std::max(bounds.min, -INT64_MAX));
  bool nonNegative = bounds.min >= 0 && b.getBounds().min >= 0;
  return makeAtom(Kind::FloorDiv, {a, b},
                  {nonNegative ? 0 : -magnitude, magnitude});
}

Extent tflower::ceilDiv(const Extent &a, const Extent &b) {
  if (b.getConstant().value_or(0) > 0)
    return floorDiv(a + b - 1, b);
  return -floorDiv(-a, b);
}

Extent tflower::truncDiv(const Extent &a, const Extent &b) {
  Extent sameSign = isEqual(isAtLeast(a, 0), isAtLeast(b, 0));
  return select(sameSign, floorDiv(a, b), ceilDiv(a, b));
}

Extent tflower::floorMod(const Extent &a, const Extent &b) {
  return a - b * floorDiv(a, b);
}

static Extent choose(Kind kind, const Extent &a, const Extent &b) {
  auto pick = [&](int64_t x, int64_t y) {
    return kind == Kind::Min ? std::min(x, y) : std::max(x, y);
  };
  if (isProven(isAtLeast(a, b)))
    return kind == Kind::Min ? b : a;
  if (isProven(isAtLeast(b, a)))
    return kind == Kind::Min ? a : b;
  Bounds x = a.getBounds();
  Bounds y = b.getBounds();
  SmallVector<Extent, 2> operands{a, b};
  if (a.getKey() < b.getKey())
    std::swap(operands[0], operands[1]);
  return makeAtom(kind, std::move(operands),
                  {pick(x.min, y.min), pick(x.max, y.max)});
}

Extent tflower::min(const Extent &a, const Extent &b) {
  return choose(Kind::Min, a, b);
}

Extent tflower::max(const Extent &a, const Extent &b) {
  return choose(Kind::Max, a, b);
}

Extent tflower::select(const Extent &condition, const Extent &a,
                       const Extent &b) {
  if (a == b)
    return a;
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? a : b;
  Bounds x = a.getBounds();
  Bounds y = b.getBounds();
  return makeAtom(Kind::Select, {condition, a, b},
                  {std::min(x.min, y.min), std::max(x.max, y.max)});
}

/// Whether `size` came from broadcasting `part` with other sizes.
static bool isBroadcastOf(const Extent &size, const Extent &part,
                          int depth = 6) {
  if (size == part)
    return true;
  const Atom *choice = matchAtom(size, Kind::Select);
  return choice && depth > 0 &&
         choice->operands[0] == isEqual(choice->operands[2], 1) &&
         (isBroadcastOf(choice->operands[1], part, depth - 1) ||
          isBroadcastOf(choice->operands[2], part, depth - 1));
}

Extent tflower::broadcast(const Extent &a, const Extent &b) {
  if (a == 1 || b == 1)
    return a == 1 ? b : a;
  if (a.getConstant() || b.getConstant())
    return a.getConstant() ? a : b;
  if (isBroadcastOf(a, b) || isEqual(a, 1) == 0)
    return a;
  if (isBroadcastOf(b, a) || isEqual(b, 1) == 0)
    return b;
  return a.getKey() < b.getKey() ? select(isEqual(a, 1), b, a)
                                 : select(isEqual(b, 1), a, b);
}

Extent tflower::isEqual(const Extent &a, const Extent &b) {
  Extent difference = a - b;
  if (difference == 0)
    return 1;
  Bounds bounds = difference.getBounds();
  if (bounds.min > 0 || bounds.max < 0)
    return 0;
  if (bounds.min == bounds.max)
    return 1;
  if (difference.getTerms().front().coefficient < 0)
    difference = -difference;
  return makeAtom(Kind::IsZero, {difference}, {0, 1});
}

Extent tflower::isAtLeast(const Extent &a, const Extent &b) {
  // The difference of two constants may overflow.
  std::optional<int64_t> x = a.getConstant();
  std::optional<int64_t> y = b.getConstant();
  if (x && y)
    return *x >= *y;
  Extent difference = a - b;
  Bounds bounds = difference.getBounds();
  if (bounds.min >= 0 || bounds.max < 0)
    return bounds.min >= 0;
  return makeAtom(Kind::IsNonNegative, {difference}, {0, 1});
}
