//===- ExtentMaterializer.cpp - Turns extents into index ops --------------===//

#include "tflower/Shape/ExtentMaterializer.h"
#include "tflower/Builders/Scalar.h"
#include "tflower/Shape/FloatExtent.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::tflower;

using Predicate = arith::CmpIPredicate;

void ExtentMaterializer::hoist(OpBuilder &builder, const Extent &extent) const {
  if (extent.followsFromInputSizes())
    builder.setInsertionPoint(firstOp);
}

Value ExtentMaterializer::get(OpBuilder &builder, Location loc,
                              const Extent &extent) {
  local.clear();
  return emit(builder, loc, extent);
}

Value ExtentMaterializer::getCondition(OpBuilder &builder, Location loc,
                                       const Extent &condition) {
  local.clear();
  return emitCondition(builder, loc, condition);
}

Value ExtentMaterializer::getTensor(OpBuilder &builder, Location loc,
                                    RankedTensorType type,
                                    ArrayRef<Extent> elements) {
  Type elementType = type.getElementType();
  if (std::optional<SmallVector<int64_t>> values = getConstants(elements)) {
    auto bits = llvm::map_to_vector(*values, [&](int64_t value) {
      return APInt(64, value).trunc(elementType.getIntOrFloatBitWidth());
    });
    return arith::ConstantOp::create(builder, loc,
                                     DenseElementsAttr::get(type, bits));
  }
  auto values = llvm::map_to_vector(elements, [&](const Extent &element) {
    if (elementType.isInteger(1))
      return getCondition(builder, loc, element);
    return builder.createOrFold<arith::IndexCastOp>(loc, elementType,
                                                    get(builder, loc, element));
  });
  return tensor::FromElementsOp::create(builder, loc, type, values);
}

Value ExtentMaterializer::emit(OpBuilder &builder, Location loc,
                               const Extent &extent) {
  Value &value =
      (extent.followsFromInputSizes() ? hoisted : local)[extent.getKey()];
  if (value)
    return value;
  OpBuilder::InsertionGuard guard(builder);
  hoist(builder, extent);
  if (std::optional<int64_t> constant = extent.getConstant())
    value = arith::ConstantIndexOp::create(builder, loc, *constant);
  else if (const Atom *atom = extent.getAtom())
    value = emitAtom(builder, loc, *atom);
  else
    value = emitSum(builder, loc, extent);
  return value;
}

Value ExtentMaterializer::emitSum(OpBuilder &builder, Location loc,
                                  const Extent &extent) {
  // Peeling off the last part lets equal prefixes share their code.
  SmallVector<Extent::Term, 1> terms(extent.getTerms());
  Extent::Term last = terms.pop_back_val();
  if (!terms.empty()) {
    Value front = emit(builder, loc, Extent::fromTerms(terms));
    Value back = emit(builder, loc, Extent::fromTerms({last}));
    return arith::AddIOp::create(builder, loc, front, back);
  }
  Extent factor = std::exchange(last.coefficient, 1);
  if (factor == 1)
    factor = Extent(last.factors.pop_back_val());
  Value front = emit(builder, loc, Extent::fromTerms({last}));
  return arith::MulIOp::create(builder, loc, front, emit(builder, loc, factor));
}

Value ExtentMaterializer::emitCondition(OpBuilder &builder, Location loc,
                                        const Extent &extent) {
  Predicate predicate = Predicate::ne;
  Extent compared = extent;
  const Atom *atom = extent.getAtom();
  if (atom && (atom->kind == Atom::Kind::IsZero ||
               atom->kind == Atom::Kind::IsNonNegative)) {
    predicate =
        atom->kind == Atom::Kind::IsZero ? Predicate::eq : Predicate::sge;
    compared = atom->operands[0];
  }
  Value value = emit(builder, loc, compared);
  return builder.createOrFold<arith::CmpIOp>(loc, predicate, value,
                                             emit(builder, loc, 0));
}

Value ExtentMaterializer::emitAtom(OpBuilder &builder, Location loc,
                                   const Atom &atom) {
  auto emitOperands = [&](ArrayRef<Extent> operands) {
    return llvm::map_to_vector(operands, [&](const Extent &operand) {
      return emit(builder, loc, operand);
    });
  };
  auto widen = [&](Value condition) -> Value {
    SmallVector<Value> bits = emitOperands({1, 0});
    return arith::SelectOp::create(builder, loc, condition, bits[0], bits[1]);
  };

  switch (atom.kind) {
  case Atom::Kind::Dim:
    return tensor::DimOp::create(builder, loc, tensorMap(atom.value),
                                 emit(builder, loc, atom.position));
  case Atom::Kind::Element: {
    // Only the outermost size may be dynamic, and it plays no part here.
    Value element = tensorMap(atom.value);
    if (auto type = dyn_cast<RankedTensorType>(element.getType())) {
      SmallVector<int64_t> sizes(type.getShape());
      if (!sizes.empty())
        sizes[0] = 1;
      Shape indices(ArrayRef<int64_t>(
          delinearize(atom.position, computeSuffixProduct(sizes))));
      element = tensor::ExtractOp::create(builder, loc, element,
                                          emitOperands(indices));
    }
    if (element.getType().isInteger(1))
      return widen(element);
    return arith::IndexCastOp::create(builder, loc, builder.getIndexType(),
                                      element);
  }
  case Atom::Kind::Product:
    return arith::MulIOp::create(builder, loc, emitOperands(atom.operands));
  case Atom::Kind::FloorDiv: {
    const Extent &dividend = atom.operands[0];
    const Extent &divisor = atom.operands[1];
    // A division by zero would trap before its check has a chance to fail.
    SmallVector<Value> operands =
        emitOperands({dividend, select(isEqual(divisor, 0), 1, divisor)});
    if (isProven(both(isAtLeast(dividend, 0), isAtLeast(divisor, 0))))
      return arith::DivUIOp::create(builder, loc, operands[0], operands[1]);
    return arith::FloorDivSIOp::create(builder, loc, operands);
  }
  case Atom::Kind::Min:
    return arith::MinSIOp::create(builder, loc, emitOperands(atom.operands));
  case Atom::Kind::Max:
    return arith::MaxSIOp::create(builder, loc, emitOperands(atom.operands));
  case Atom::Kind::Select: {
    Value condition = emitCondition(builder, loc, atom.operands[0]);
    SmallVector<Value> arms =
        emitOperands(ArrayRef(atom.operands).drop_front());
    return arith::SelectOp::create(builder, loc, condition, arms[0], arms[1]);
  }
  case Atom::Kind::IsZero:
  case Atom::Kind::IsNonNegative:
    return widen(emitCondition(builder, loc, Extent(&atom)));
  case Atom::Kind::Float: {
    Value result = emitFloatOp(builder, loc, atom);
    return result.getType().isInteger(1) ? widen(result) : result;
  }
  }
  llvm_unreachable("unknown kind of atom");
}

Value ExtentMaterializer::emitFloat(OpBuilder &builder, Location loc,
                                    const Extent &extent) {
  if (std::optional<float> number = getFloatConstant(extent))
    return arith::ConstantOp::create(builder, loc,
                                     builder.getF32FloatAttr(*number));
  const Atom &atom = *extent.getAtom();
  if (Value known = hoistedFloats.lookup(&atom))
    return known;
  OpBuilder::InsertionGuard guard(builder);
  hoist(builder, extent);
  Value value;
  if (atom.kind == Atom::Kind::Select) {
    Value condition = emitCondition(builder, loc, atom.operands[0]);
    Value chosen = emitFloat(builder, loc, atom.operands[1]);
    value = arith::SelectOp::create(builder, loc, condition, chosen,
                                    emitFloat(builder, loc, atom.operands[2]));
  } else {
    value = emitFloatOp(builder, loc, atom);
  }
  return hoistedFloats[&atom] = value;
}

static Scalar saturateToIndex(const Scalar &x, bool isNonNegative) {
  // IREE's virtual machine would round the conversion to the nearest.
  Scalar whole =
      select(x < 0, x.apply<math::CeilOp>(), x.apply<math::FloorOp>());
  Scalar fits = x > -0x1p31;
  fits = fits & (x < 0x1p31);
  whole = select(fits, whole, 0).to(x.getBuilder().getI32Type());
  whole = select(x < 0x1p31, whole, INT32_MAX);
  Scalar index = select(x <= -0x1p31, INT32_MIN, whole).toIndex();
  // This is for a later sweep, which does not follow the floats.
  return isNonNegative ? max(index, 0) : index;
}

Value ExtentMaterializer::emitFloatOp(OpBuilder &builder, Location loc,
                                      const Atom &atom) {
  ImplicitLocOpBuilder b(loc, builder);
  auto op = static_cast<FloatOp>(atom.position);
  Scalars x;
  for (const Extent &operand : atom.operands)
    x.emplace_back(b, op == FloatOp::FromInteger
                          ? emit(builder, loc, operand)
                          : emitFloat(builder, loc, operand));
  switch (op) {
  case FloatOp::FromInteger:
    return x[0].to(b.getI64Type()).toFloat();
  case FloatOp::ToInteger:
    return saturateToIndex(x[0], atom.bounds.min >= 0);
  case FloatOp::IsLess:
    return x[0] < x[1];
  case FloatOp::IsAtMost:
    return x[0] <= x[1];
  case FloatOp::Add:
    return x[0] + x[1];
  case FloatOp::Sub:
    return x[0] - x[1];
  case FloatOp::Mul:
    return x[0] * x[1];
  case FloatOp::Div:
    return x[0] / x[1];
  case FloatOp::Min:
    return min(x[0], x[1]);
  case FloatOp::Max:
    return max(x[0], x[1]);
  case FloatOp::Floor:
    return x[0].apply<math::FloorOp>();
  case FloatOp::Ceil:
    return x[0].apply<math::CeilOp>();
  case FloatOp::Round:
    return x[0].apply<math::RoundEvenOp>();
  case FloatOp::Sqrt:
    return x[0].apply<math::SqrtOp>();
  }
  llvm_unreachable("unknown float op");
}
