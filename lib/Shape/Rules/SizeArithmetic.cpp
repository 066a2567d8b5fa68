//===- SizeArithmetic.cpp - What elementwise ops do to sizes --------------===//

#include "SizeArithmetic.h"
#include "ShapeRules.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

using Element = std::optional<Extent>;

static Element raise(const Extent &base, const Extent &exponent) {
  constexpr int64_t maxExponent = 8;
  int64_t count = exponent.getConstant().value_or(-1);
  if (count < 0 || count > maxExponent)
    return std::nullopt;
  return product(Shape(count, base));
}

static Element shiftRight(const Extent &x, const Extent &shift, Value result) {
  int64_t width = getElementTypeOrSelf(result).getIntOrFloatBitWidth();
  std::optional<int64_t> bits = shift.getConstant();
  if (!bits || *bits < 0 || *bits > width - 2)
    return std::nullopt;
  return floorDiv(x, int64_t{1} << *bits);
}

static Element computeInteger(Operation *op, ArrayRef<Extent> x,
                              ShapeAnalysis &shapes) {
  if (isa<DivOp, FloorDivOp, FloorModOp>(op)) {
    // The lowering checks divisors that are data.
    if (x[1].readsElements())
      return std::nullopt;
    shapes.require(isNot(isEqual(x[1], 0)), "division by zero");
  }
  return TypeSwitch<Operation *, Element>(op)
      .Case<AddOp, AddNOp>([&](auto) { return sum(x); })
      .Case([&](SubOp) { return x[0] - x[1]; })
      .Case([&](MulOp) { return x[0] * x[1]; })
      .Case([&](DivOp) { return truncDiv(x[0], x[1]); })
      .Case([&](FloorDivOp) { return floorDiv(x[0], x[1]); })
      .Case([&](FloorModOp) { return floorMod(x[0], x[1]); })
      .Case([&](PowOp) { return raise(x[0], x[1]); })
      .Case([&](SquaredDifferenceOp) { return raise(x[0] - x[1], 2); })
      .Case([&](RightShiftOp shift) { return shiftRight(x[0], x[1], shift); })
      .Case<MaximumOp, LogicalOrOp>([&](auto) { return max(x[0], x[1]); })
      .Case<MinimumOp, LogicalAndOp>([&](auto) { return min(x[0], x[1]); })
      .Case([&](AbsOp) { return max(x[0], -x[0]); })
      .Case([&](NegOp) { return -x[0]; })
      .Case([&](SignOp) { return max(min(x[0], 1), -1); })
      .Case([&](LogicalNotOp) { return isNot(x[0]); })
      .Case([&](EqualOp) { return isEqual(x[0], x[1]); })
      .Case([&](NotEqualOp) { return isNot(isEqual(x[0], x[1])); })
      .Case([&](GreaterOp) { return isLess(x[1], x[0]); })
      .Case([&](GreaterEqualOp) { return isAtLeast(x[0], x[1]); })
      .Case([&](LessOp) { return isLess(x[0], x[1]); })
      .Case([&](LessEqualOp) { return isAtLeast(x[1], x[0]); })
      .Default(std::nullopt);
}

static bool isWhole(const Extent &x) {
  if (std::optional<float> number = getFloatConstant(x))
    return *number == std::floor(*number);
  const Atom &atom = *x.getAtom();
  return atom.kind == Atom::Kind::Float &&
         llvm::is_contained({FloatOp::FromInteger, FloatOp::Floor,
                             FloatOp::Ceil, FloatOp::Round},
                            static_cast<FloatOp>(atom.position));
}

static Element computeWithFloats(Operation *op, ArrayRef<Extent> x) {
  auto is = [&](FloatOp step) {
    return [=](auto) { return computeFloat(step, x); };
  };
  auto isSwapped = [&](FloatOp step) {
    return [=](auto) { return computeFloat(step, {x[1], x[0]}); };
  };
  auto negate = [&] {
    return computeFloat(FloatOp::Mul, {x[0], getFloatExtent(-1)});
  };
  return TypeSwitch<Operation *, Element>(op)
      .Case<AddOp>(is(FloatOp::Add))
      .Case<SubOp>(is(FloatOp::Sub))
      .Case<MulOp>(is(FloatOp::Mul))
      .Case<DivOp>(is(FloatOp::Div))
      .Case<MinimumOp>(is(FloatOp::Min))
      .Case<MaximumOp>(is(FloatOp::Max))
      .Case<FloorOp>(is(FloatOp::Floor))
      .Case<CeilOp>(is(FloatOp::Ceil))
      .Case<RoundOp>(is(FloatOp::Round))
      .Case<SqrtOp>(is(FloatOp::Sqrt))
      .Case<ReluOp, Relu6Op, Relu1Op, Relu0To1Op>([&](auto) { return x[0]; })
      .Case([&](NegOp) { return negate(); })
      .Case([&](AbsOp) { return computeFloat(FloatOp::Max, {x[0], negate()}); })
      .Case([&](SquareOp) { return computeFloat(FloatOp::Mul, {x[0], x[0]}); })
      .Case([&](RsqrtOp) {
        return computeFloat(
            FloatOp::Div, {getFloatExtent(1), computeFloat(FloatOp::Sqrt, x)});
      })
      .Case([&](FloorDivOp) -> Element {
        // LiteRT divides in float64, which shows only for fractions.
        if (!llvm::all_of(x, isWhole))
          return std::nullopt;
        return computeFloat(FloatOp::Floor, computeFloat(FloatOp::Div, x));
      })
      .Case<LessOp>(is(FloatOp::IsLess))
      .Case<LessEqualOp>(is(FloatOp::IsAtMost))
      .Case<GreaterOp>(isSwapped(FloatOp::IsLess))
      .Case<GreaterEqualOp>(isSwapped(FloatOp::IsAtMost))
      .Default(std::nullopt);
}

static Element convert(CastOp op, const Extent &x, ShapeAnalysis &shapes) {
  Type type = op.getType().getElementType();
  if (holdsFloats(op.getInput()) == type.isF32())
    return type.isInteger(1) ? isNot(isEqual(x, 0)) : x;
  if (type.isF32())
    return computeFloat(FloatOp::FromInteger, x);
  if (!type.isSignlessInteger(32) && !type.isSignlessInteger(64))
    return std::nullopt;
  Extent whole = computeFloat(FloatOp::ToInteger, x);
  Extent fits = both(isLess(INT32_MIN, whole), isLess(whole, INT32_MAX));
  if (type.isInteger(64) && fits == 0)
    return std::nullopt;
  if (type.isInteger(64))
    shapes.require(fits, "its arithmetic on sizes overflows");
  return whole;
}

static Extent activate(Operation *op, Extent x) {
  auto fused = op->getAttrOfType<StringAttr>("fused_activation_function");
  std::string name = fused ? fused.str() : op->getName().stripDialect().upper();
  if (!StringRef(name).starts_with("RELU"))
    return x;
  auto limit = [&](FloatOp step, Combiner choose, int64_t bound) {
    x = holdsFloats(op->getResult(0))
            ? computeFloat(step, {x, getFloatExtent(static_cast<float>(bound))})
            : choose(x, bound);
  };
  limit(FloatOp::Max, max, name == "RELU_N1_TO_1" ? -1 : 0);
  if (name != "RELU")
    limit(FloatOp::Min, min, name == "RELU6" ? 6 : 1);
  return x;
}

Element tflower::computeElement(Operation *op, ArrayRef<Extent> x,
                                ShapeAnalysis &shapes) {
  if (auto cast = dyn_cast<CastOp>(op))
    return convert(cast, x[0], shapes);
  if (isa<SelectOp, SelectV2Op>(op))
    return select(x[0], x[1], x[2]);
  Element result = holdsFloats(op->getOperand(0))
                       ? computeWithFloats(op, x)
                       : computeInteger(op, x, shapes);
  return result ? activate(op, *result) : result;
}
