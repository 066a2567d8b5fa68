//===- Scalar.cpp - Arithmetic that builds IR -----------------------------===//

#include "tflower/Builders/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tflower;

static Scalar getConstant(ImplicitLocOpBuilder &b, Type type, TypedAttr value) {
  if (auto vector = dyn_cast<VectorType>(type))
    value = DenseElementsAttr::get(vector, Attribute(value));
  return {b, arith::ConstantOp::create(b, value)};
}

Scalar Scalar::get(ImplicitLocOpBuilder &builder, Type type,
                   const Operand &number) {
  if (const auto *scalar = number.getIf<Scalar>())
    return *scalar;
  Type element = getElementTypeOrSelf(type);
  const auto *whole = number.getIf<int64_t>();
  if (isa<FloatType>(element))
    return getConstant(
        builder, type,
        builder.getFloatAttr(element, whole ? static_cast<double>(*whole)
                                            : *number.getIf<double>()));
  APInt bits(64,
             whole ? *whole : static_cast<int64_t>(*number.getIf<double>()));
  if (!element.isIndex())
    bits = bits.trunc(element.getIntOrFloatBitWidth());
  return getConstant(builder, type, builder.getIntegerAttr(element, bits));
}

Scalar Scalar::getIndex(ImplicitLocOpBuilder &builder, OpFoldResult index) {
  if (auto value = dyn_cast<Value>(index))
    return {builder, value};
  return getIndex(builder, *getConstantIntValue(index));
}

Scalar Scalar::getIndex(ImplicitLocOpBuilder &builder, int64_t index) {
  return get(builder, builder.getIndexType(), index);
}

static Scalar getExtreme(ImplicitLocOpBuilder &b, Type type, bool negative) {
  Type element = getElementTypeOrSelf(type);
  if (auto real = dyn_cast<FloatType>(element))
    return getConstant(
        b, type,
        b.getFloatAttr(
            real, APFloat::getLargest(real.getFloatSemantics(), negative)));
  unsigned width = element.getIntOrFloatBitWidth();
  return Scalar::get(b, type,
                     negative ? llvm::minIntN(width) : llvm::maxIntN(width));
}

Scalar Scalar::getLowest(ImplicitLocOpBuilder &builder, Type type) {
  return getExtreme(builder, type, /*negative=*/true);
}

Scalar Scalar::getHighest(ImplicitLocOpBuilder &builder, Type type) {
  return getExtreme(builder, type, /*negative=*/false);
}

bool Scalar::isFloat() const {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

template <typename Op>
static Scalar convert(const Scalar &from, Type elementType) {
  auto vector = dyn_cast<VectorType>(from.getType());
  ImplicitLocOpBuilder &b = from.getBuilder();
  return {b,
          b.createOrFold<Op>(vector ? vector.clone(elementType) : elementType,
                             Value(from))};
}

Scalar Scalar::to(Type elementType) const {
  Type from = getElementTypeOrSelf(value);
  bool toFloat = isa<FloatType>(elementType);
  if (from == elementType)
    return *this;
  if (elementType.isInteger(1))
    return isNot(isEqual(*this, 0));
  if (from.isInteger(1))
    return unsignedTo(elementType);
  if (from.isIndex() || elementType.isIndex()) {
    if (isFloat() || toFloat)
      return to(builder->getI32Type()).to(elementType);
    return convert<arith::IndexCastOp>(*this, elementType);
  }
  if (isFloat() != toFloat)
    return toFloat ? convert<arith::SIToFPOp>(*this, elementType)
                   : convert<arith::FPToSIOp>(*this, elementType);

  unsigned fromWidth = from.getIntOrFloatBitWidth();
  unsigned toWidth = elementType.getIntOrFloatBitWidth();
  if (fromWidth == toWidth)
    return this->toFloat().to(elementType);
  if (fromWidth < toWidth)
    return toFloat ? convert<arith::ExtFOp>(*this, elementType)
                   : convert<arith::ExtSIOp>(*this, elementType);
  return toFloat ? convert<arith::TruncFOp>(*this, elementType)
                 : convert<arith::TruncIOp>(*this, elementType);
}

Scalar Scalar::unsignedTo(Type elementType) const {
  if (isa<FloatType>(elementType))
    return convert<arith::UIToFPOp>(*this, elementType);
  if (elementType.isIndex())
    return convert<arith::IndexCastUIOp>(*this, elementType);
  if (getElementTypeOrSelf(value).getIntOrFloatBitWidth() <
      elementType.getIntOrFloatBitWidth())
    return convert<arith::ExtUIOp>(*this, elementType);
  return to(elementType);
}

/// Gives a literal the type of the other operand.
static std::pair<Scalar, Scalar> unify(const Operand &a, const Operand &b) {
  const Scalar &typed = *(a.getIf<Scalar>() ? a : b).getIf<Scalar>();
  return {typed.like(a), typed.like(b)};
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Scalar binary(const Operand &a, const Operand &b) {
  auto [x, y] = unify(a, b);
  return x.isFloat() ? x.apply<FloatOp>(y) : x.apply<IntegerOp>(y);
}

static Scalar compare(arith::CmpIPredicate integers,
                      arith::CmpFPredicate floats, const Operand &a,
                      const Operand &b) {
  auto [x, y] = unify(a, b);
  ImplicitLocOpBuilder &builder = x.getBuilder();
  return {builder, x.isFloat()
                       ? builder.createOrFold<arith::CmpFOp>(floats, x, y)
                       : builder.createOrFold<arith::CmpIOp>(integers, x, y)};
}

Scalar tflower::operator+(const Operand &a, const Operand &b) {
  return binary<arith::AddIOp, arith::AddFOp>(a, b);
}
Scalar tflower::operator-(const Operand &a, const Operand &b) {
  return binary<arith::SubIOp, arith::SubFOp>(a, b);
}
Scalar tflower::operator*(const Operand &a, const Operand &b) {
  return binary<arith::MulIOp, arith::MulFOp>(a, b);
}
Scalar tflower::operator/(const Operand &a, const Operand &b) {
  return binary<arith::DivSIOp, arith::DivFOp>(a, b);
}
Scalar tflower::operator%(const Operand &a, const Operand &b) {
  return binary<arith::RemSIOp, arith::RemFOp>(a, b);
}
Scalar tflower::operator&(const Operand &a, const Operand &b) {
  return binary<arith::AndIOp>(a, b);
}
Scalar tflower::operator|(const Operand &a, const Operand &b) {
  return binary<arith::OrIOp>(a, b);
}
Scalar tflower::operator^(const Operand &a, const Operand &b) {
  return binary<arith::XOrIOp>(a, b);
}
Scalar tflower::operator<<(const Scalar &a, const Operand &b) {
  return binary<arith::ShLIOp>(a, b);
}
Scalar tflower::operator>>(const Scalar &a, const Operand &b) {
  return binary<arith::ShRSIOp>(a, b);
}
Scalar tflower::operator<(const Operand &a, const Operand &b) {
  return compare(arith::CmpIPredicate::slt, arith::CmpFPredicate::OLT, a, b);
}
Scalar tflower::operator<=(const Operand &a, const Operand &b) {
  return compare(arith::CmpIPredicate::sle, arith::CmpFPredicate::OLE, a, b);
}
Scalar tflower::operator>(const Operand &a, const Operand &b) { return b < a; }
Scalar tflower::operator>=(const Operand &a, const Operand &b) {
  return b <= a;
}
Scalar tflower::isEqual(const Operand &a, const Operand &b) {
  return compare(arith::CmpIPredicate::eq, arith::CmpFPredicate::OEQ, a, b);
}
Scalar tflower::isNot(const Scalar &condition) { return condition ^ 1; }
Scalar tflower::isIndexBelow(const Scalar &index, const Scalar &size) {
  ImplicitLocOpBuilder &b = index.getBuilder();
  Type type = index.getType().isInteger(64) ? b.getI64Type() : b.getI32Type();
  Scalar wide = index.to(type);
  Scalar isNonNegative = wide >= 0;
  return isNonNegative & (wide < size.to(type));
}
Scalar tflower::operator-(const Scalar &a) {
  return a.isFloat() ? a.apply<arith::NegFOp>() : 0 - a;
}

// A comparison and a select are one instruction on x86, where `arith.minimumf`
// takes several.
Scalar tflower::min(const Operand &a, const Operand &b) {
  auto [x, y] = unify(a, b);
  return x.isFloat() ? select(y < x, y, x) : x.apply<arith::MinSIOp>(y);
}
Scalar tflower::max(const Operand &a, const Operand &b) {
  auto [x, y] = unify(a, b);
  return x.isFloat() ? select(x < y, y, x) : x.apply<arith::MaxSIOp>(y);
}
Scalar tflower::clamp(const Scalar &a, const Operand &low,
                      const Operand &high) {
  return min(max(a, low), high);
}

Scalar tflower::select(const Scalar &condition, const Operand &a,
                       const Operand &b) {
  auto [x, y] = unify(a, b);
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  return {builder, builder.createOrFold<arith::SelectOp>(condition, x, y)};
}

SmallVector<Value> tflower::getValues(ArrayRef<Scalar> scalars) {
  return llvm::to_vector_of<Value>(scalars);
}

Scalars tflower::getScalars(ImplicitLocOpBuilder &builder, ValueRange values) {
  return llvm::map_to_vector<4>(
      values, [&](Value value) { return Scalar(builder, value); });
}

Scalars tflower::buildLoop(const Operand &begin, const Scalar &end,
                           int64_t step, ArrayRef<Scalar> state,
                           function_ref<Scalars(Scalar, Scalars)> body) {
  ImplicitLocOpBuilder &b = end.getBuilder();
  Scalar first = end.like(begin);
  std::optional<int64_t> from = getConstantIntValue(Value(first));
  std::optional<int64_t> to = getConstantIntValue(Value(end));
  if (from && to && *from >= *to)
    return Scalars(state);
  if (from && to && *from + step >= *to)
    return body(first, Scalars(state));

  auto loop = scf::ForOp::create(
      b, first, end, end.like(step), getValues(state),
      [&](OpBuilder &, Location, Value index, ValueRange carried) {
        scf::YieldOp::create(
            b, getValues(body({b, index}, getScalars(b, carried))));
      });
  return getScalars(b, loop.getResults());
}

void tflower::buildLoop(const Operand &begin, const Scalar &end, int64_t step,
                        function_ref<void(Scalar)> body) {
  buildLoop(begin, end, step, {}, [&](Scalar index, const Scalars &) {
    body(index);
    return Scalars();
  });
}

Scalars tflower::buildWhile(ArrayRef<Scalar> state,
                            function_ref<Scalar(Scalars)> goesOn,
                            function_ref<Scalars(Scalars)> body) {
  ImplicitLocOpBuilder &b = state.front().getBuilder();
  SmallVector<Value> initial = getValues(state);
  auto loop = scf::WhileOp::create(
      b, TypeRange(ValueRange(initial)), initial,
      [&](OpBuilder &, Location, ValueRange carried) {
        scf::ConditionOp::create(b, goesOn(getScalars(b, carried)), carried);
      },
      [&](OpBuilder &, Location, ValueRange carried) {
        scf::YieldOp::create(b, getValues(body(getScalars(b, carried))));
      });
  return getScalars(b, loop.getResults());
}

Scalar tflower::buildSearch(const Operand &begin, const Scalar &end,
                            function_ref<Scalar(Scalar)> holds) {
  return buildWhile(
      {end.like(begin), end}, [](Scalars range) { return range[0] < range[1]; },
      [&](Scalars range) -> Scalars {
        Scalar middle = (range[0] + range[1]) >> 1;
        Scalar found = holds(middle);
        return {select(found, range[0], middle + 1),
                select(found, middle, range[1])};
      })[0];
}
