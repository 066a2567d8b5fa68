//===- ExtentMaterializer.cpp - Turns extents into index ops --------------===//

#include "tflower/Shape/ExtentMaterializer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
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
    Value tensor = tensorMap(atom.value);
    auto type = cast<RankedTensorType>(tensor.getType());
    SmallVector<int64_t> sizes(type.getShape());
    if (!sizes.empty())
      sizes[0] = 1;
    Shape indices(ArrayRef<int64_t>(
        delinearize(atom.position, computeSuffixProduct(sizes))));
    Value element =
        tensor::ExtractOp::create(builder, loc, tensor, emitOperands(indices));
    if (type.getElementType().isInteger(1))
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
  }
  llvm_unreachable("unknown kind of atom");
}
