//===- Scalar.h - Arithmetic that builds IR ---------------------*- C++ -*-===//
//
// `a * b + 1` on scalars creates the arith ops for their type: float, signed
// integer or index. On vectors they act on each lane.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_BUILDERS_SCALAR_H
#define TFLOWER_BUILDERS_SCALAR_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

#include <variant>

namespace mlir::tflower {

class Operand;

class Scalar {
public:
  Scalar() = default;
  Scalar(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}
  /// `number` as a value of `type`.
  static Scalar get(ImplicitLocOpBuilder &builder, Type type,
                    const Operand &number);
  static Scalar getIndex(ImplicitLocOpBuilder &builder, OpFoldResult index);
  static Scalar getIndex(ImplicitLocOpBuilder &builder, int64_t index);
  /// The least finite value of a float or signed integer type.
  static Scalar getLowest(ImplicitLocOpBuilder &builder, Type type);
  static Scalar getHighest(ImplicitLocOpBuilder &builder, Type type);

  operator Value() const { return value; }
  ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  Type getType() const { return value.getType(); }
  bool isFloat() const;

  /// `number` as a value of this one's type.
  Scalar like(const Operand &number) const {
    return get(*builder, getType(), number);
  }
  /// Converts as C does. Booleans become 0 or 1.
  Scalar to(Type elementType) const;
  /// The same for an integer without a sign.
  Scalar unsignedTo(Type elementType) const;
  Scalar toIndex() const { return to(builder->getIndexType()); }
  Scalar toFloat() const { return to(builder->getF32Type()); }

  /// `Op` of this and any further operands.
  template <typename Op, typename... Rest>
  Scalar apply(const Rest &...rest) const {
    return {*builder, builder->createOrFold<Op>(value, Value(like(rest))...)};
  }

private:
  ImplicitLocOpBuilder *builder = nullptr;
  Value value;
};

using Scalars = SmallVector<Scalar, 4>;

/// A scalar, or a literal that takes the type of the scalar next to it.
class Operand {
public:
  Operand(Scalar scalar) : held(scalar) {}
  Operand(int literal) : held(int64_t{literal}) {}
  Operand(int64_t literal) : held(literal) {}
  Operand(double literal) : held(literal) {}

  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&held);
  }

private:
  std::variant<Scalar, int64_t, double> held;
};

// One operand of each pair has to be a scalar.
Scalar operator+(const Operand &a, const Operand &b);
Scalar operator-(const Operand &a, const Operand &b);
Scalar operator*(const Operand &a, const Operand &b);
/// Integers round towards zero.
Scalar operator/(const Operand &a, const Operand &b);
Scalar operator%(const Operand &a, const Operand &b);
Scalar operator&(const Operand &a, const Operand &b);
Scalar operator|(const Operand &a, const Operand &b);
Scalar operator^(const Operand &a, const Operand &b);
Scalar operator<<(const Scalar &a, const Operand &b);
Scalar operator>>(const Scalar &a, const Operand &b);
Scalar operator<(const Operand &a, const Operand &b);
Scalar operator<=(const Operand &a, const Operand &b);
Scalar operator>(const Operand &a, const Operand &b);
Scalar operator>=(const Operand &a, const Operand &b);
Scalar isEqual(const Operand &a, const Operand &b);
Scalar isNot(const Scalar &condition);
/// `0 <= index < size`, also for an int64 that a GPU's 32-bit index cannot
/// hold.
Scalar isIndexBelow(const Scalar &index, const Scalar &size);
Scalar operator-(const Scalar &a);

/// As in C++, these give `a` if either operand is NaN.
Scalar min(const Operand &a, const Operand &b);
Scalar max(const Operand &a, const Operand &b);
Scalar clamp(const Scalar &a, const Operand &low, const Operand &high);
Scalar select(const Scalar &condition, const Operand &a, const Operand &b);

SmallVector<Value> getValues(ArrayRef<Scalar> scalars);
Scalars getScalars(ImplicitLocOpBuilder &builder, ValueRange values);

/// A loop from `begin` to `end` that carries `state`, and returns its last
/// value. One that is known to run at most once leaves no loop.
Scalars buildLoop(const Operand &begin, const Scalar &end, int64_t step,
                  ArrayRef<Scalar> state,
                  function_ref<Scalars(Scalar, Scalars)> body);
void buildLoop(const Operand &begin, const Scalar &end, int64_t step,
               function_ref<void(Scalar)> body);

Scalars buildWhile(ArrayRef<Scalar> state, function_ref<Scalar(Scalars)> goesOn,
                   function_ref<Scalars(Scalars)> body);

/// The first index in [begin, end) at which `holds`, or `end`. Once it holds,
/// it has to hold for all later indices.
Scalar buildSearch(const Operand &begin, const Scalar &end,
                   function_ref<Scalar(Scalar)> holds);

} // namespace mlir::tflower

#endif // TFLOWER_BUILDERS_SCALAR_H
