//===- ScalarTracing.cpp - Reads index arithmetic back as extents ---------===//
//
// The inverse of `ExtentMaterializer`. It lets a sweep over resolved IR prove
// what the first sweep proved.
//
//===----------------------------------------------------------------------===//

#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tflower;

std::optional<Extent> ShapeAnalysis::getScalar(Value value) {
  auto found = scalars.find(value);
  return found == scalars.end() ? std::nullopt : std::optional(found->second);
}

static std::optional<Extent> compare(arith::CmpIPredicate predicate,
                                     const Extent &a, const Extent &b) {
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return isEqual(a, b);
  case arith::CmpIPredicate::sge:
    return isAtLeast(a, b);
  case arith::CmpIPredicate::ne:
    if (b == 0 && isProven(both(isAtLeast(a, 0), isAtLeast(1, a))))
      return a;
    return isNot(isEqual(a, b));
  default:
    return std::nullopt;
  }
}

/// Sees through the guard that keeps a divisor from being zero.
static Extent getUnguarded(const Extent &divisor) {
  const Atom *guard = divisor.getAtom();
  bool isGuard = guard && guard->kind == Atom::Kind::Select &&
                 guard->operands[1] == 1 &&
                 guard->operands[0] == isEqual(guard->operands[2], 0);
  return isGuard ? guard->operands[2] : divisor;
}

std::optional<Extent> ShapeAnalysis::traceScalar(Operation *op) {
  APInt constant;
  if (matchPattern(op, m_ConstantInt(&constant)))
    return constant.getBitWidth() == 1 ? constant.getBoolValue()
                                       : constant.getSExtValue();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!axis || *axis < 0 || *axis >= getRank(dim.getSource()))
      return std::nullopt;
    return getShape(dim.getSource())[*axis];
  }

  Shape x;
  for (Value operand : op->getOperands()) {
    std::optional<Extent> scalar = getScalar(operand);
    if (!scalar)
      return std::nullopt;
    x.push_back(*scalar);
  }
  return TypeSwitch<Operation *, std::optional<Extent>>(op)
      .Case<arith::IndexCastOp>([&](auto) { return x[0]; })
      .Case<arith::AddIOp>([&](auto) { return x[0] + x[1]; })
      .Case<arith::SubIOp>([&](auto) { return x[0] - x[1]; })
      .Case<arith::MulIOp>([&](auto) { return x[0] * x[1]; })
      .Case<arith::DivUIOp, arith::FloorDivSIOp>(
          [&](auto) { return floorDiv(x[0], getUnguarded(x[1])); })
      .Case<arith::MinSIOp>([&](auto) { return min(x[0], x[1]); })
      .Case<arith::MaxSIOp>([&](auto) { return max(x[0], x[1]); })
      .Case<arith::SelectOp>([&](auto) {
        return x[1] == 1 && x[2] == 0 ? x[0] : select(x[0], x[1], x[2]);
      })
      .Case([&](arith::CmpIOp comparison) {
        return compare(comparison.getPredicate(), x[0], x[1]);
      })
      .Default(std::nullopt);
}
