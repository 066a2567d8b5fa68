//===- Extent.h - Symbolic sizes --------------------------------*- C++ -*-===//
//
// An extent is an integer that may depend on a model's input sizes or on data.
// It is kept in a canonical form, a polynomial over uniqued atoms, so two
// extents that compare equal are equal in every run. A condition is an extent
// that is 0 or 1.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_SHAPE_EXTENT_H
#define TFLOWER_SHAPE_EXTENT_H

#include "mlir/IR/Value.h"

#include <map>
#include <memory>
#include <vector>

namespace mlir::tflower {

struct Atom;
class ExtentContext;

/// Inclusive bounds. The ends of int64_t stand for "unbounded".
struct Bounds {
  int64_t min = -INT64_MAX;
  int64_t max = INT64_MAX;
};

class Extent {
public:
  /// A coefficient times atoms, which are sorted by age.
  struct Term {
    int64_t coefficient;
    SmallVector<const Atom *, 2> factors;
  };
  /// Identifies an extent within its context.
  using Key = std::vector<int64_t>;

  Extent(int64_t constant = 0);
  explicit Extent(const Atom *atom);
  /// The sum of `terms`, in any order.
  static Extent fromTerms(SmallVector<Term, 1> terms);

  /// The non-zero terms, by falling degree.
  ArrayRef<Term> getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// The atom, if the extent is exactly one.
  const Atom *getAtom() const;
  /// Null for a constant.
  ExtentContext *getContext() const;
  Key getKey() const;

  /// Bounds that hold in every run. They need not be tight.
  Bounds getBounds() const;
  /// Whether the sizes of the function's arguments determine the value.
  bool followsFromInputSizes() const;
  /// Whether the value depends on a tensor's elements, and not only on sizes.
  bool readsElements() const;

  /// A Python expression over `input<i>[<axis>]`. Empty if the value depends
  /// on data, or if the formula is too long to be of use.
  std::string getFormula() const;

private:
  SmallVector<Term, 1> terms;
};

using Shape = SmallVector<Extent, 4>;

/// What a polynomial cannot express.
struct Atom {
  enum class Kind : uint8_t {
    Dim,     ///< Size `position` of `value`.
    Element, ///< Element `position` of `value`, in row-major order.
    Product, ///< Left unexpanded, because the expansion would be huge.
    FloorDiv,
    Min,
    Max,
    Select,
    IsZero,
    IsNonNegative,
    Float, ///< The `FloatOp` number `position`; see FloatExtent.h.
  };

  Kind kind;
  SmallVector<Extent, 2> operands;
  Value value;
  int64_t position = 0;
  Bounds bounds;

  // Filled in by the context.
  ExtentContext *context = nullptr;
  int64_t age = 0;
  bool followsFromInputSizes = true;
  bool readsElements = false;
};

/// Owns the atoms of one function.
class ExtentContext {
public:
  Extent getDim(Value tensor, int64_t axis);
  /// A scalar counts as a tensor of one element.
  Extent getElement(Value tensor, int64_t position);
  /// The one copy of `atom`.
  Extent get(Atom atom);

private:
  std::map<Extent::Key, std::unique_ptr<Atom>> atoms;
};

/// Structural comparison: `a != b` does not mean that the values differ.
bool operator==(const Extent &a, const Extent &b);
inline bool operator!=(const Extent &a, const Extent &b) { return !(a == b); }

Extent operator+(const Extent &a, const Extent &b);
Extent operator-(const Extent &a, const Extent &b);
Extent operator-(const Extent &a);
Extent operator*(const Extent &a, const Extent &b);
Extent sum(ArrayRef<Extent> extents);
Extent product(ArrayRef<Extent> extents);

/// The quotient, if `b` divides `a` as a polynomial.
std::optional<Extent> divideExactly(const Extent &a, const Extent &b);
/// Dividing by zero gives an unspecified value; callers check for it.
Extent floorDiv(const Extent &a, const Extent &b);
Extent ceilDiv(const Extent &a, const Extent &b);
/// Rounds towards zero, as C does.
Extent truncDiv(const Extent &a, const Extent &b);
Extent floorMod(const Extent &a, const Extent &b);

Extent min(const Extent &a, const Extent &b);
Extent max(const Extent &a, const Extent &b);
Extent select(const Extent &condition, const Extent &a, const Extent &b);
/// The size that two compatible sizes broadcast to.
Extent broadcast(const Extent &a, const Extent &b);

Extent isEqual(const Extent &a, const Extent &b);
Extent isAtLeast(const Extent &a, const Extent &b);
inline Extent isLess(const Extent &a, const Extent &b) {
  return isAtLeast(b, a + 1);
}
inline Extent isNot(const Extent &condition) { return 1 - condition; }
inline Extent both(const Extent &a, const Extent &b) { return min(a, b); }
inline Extent either(const Extent &a, const Extent &b) { return max(a, b); }
/// Whether `condition` is known to hold in every run.
inline bool isProven(const Extent &condition) { return condition == 1; }

/// The values, if they are all constants.
std::optional<SmallVector<int64_t>> getConstants(ArrayRef<Extent> extents);
/// The shape as a tensor type spells it.
SmallVector<int64_t> getStaticShape(ArrayRef<Extent> shape);

} // namespace mlir::tflower

#endif // TFLOWER_SHAPE_EXTENT_H
