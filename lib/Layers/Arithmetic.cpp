//===- Arithmetic.cpp - The layer dialect's ops on integers ---------------===//

#include "Arithmetic.h"
#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tflower;

/// Null if the attributes do not fit the map.
static Value buildNamedRescale(linalg::GenericOp map, StringRef name,
                               ImplicitLocOpBuilder &b) {
  auto constants = map->getAttrOfType<ArrayAttr>(constantsName);
  std::optional<layer::Rescaling> form = layer::symbolizeRescaling(name);
  auto isInt32 = [](Type type) { return type.isSignlessInteger(32); };
  if (!form || !constants || constants.size() != 3 ||
      !llvm::all_of(map.getBody()->getArgumentTypes(), isInt32) ||
      llvm::count_if(constants, llvm::IsaPred<IntegerAttr>) !=
          3 - map.getNumDpsInputs())
    return {};
  SmallVector<Value> x;
  unsigned next = 0;
  for (Attribute constant : constants)
    if (auto known = dyn_cast<IntegerAttr>(constant))
      x.push_back(
          Scalar::get(b, b.getI32Type(), known.getValue().getSExtValue()));
    else
      x.push_back(map.getBody()->getArgument(next++));
  return layer::RescaleOp::create(b, b.getI32Type(), *form, x[0], x[1], x[2]);
}

static Value buildNamed(linalg::GenericOp map, ImplicitLocOpBuilder &b) {
  if (auto form = map->getAttrOfType<StringAttr>(rescalesName))
    return buildNamedRescale(map, form, b);
  ValueRange x = map.getBody()->getArguments();
  if (x.size() != 2 || !x[0].getType().isSignlessInteger() ||
      !x[1].getType().isSignlessInteger())
    return {};
  if (auto zero = map->getAttrOfType<IntegerAttr>(addsZeroPointName))
    return layer::AddZeroPointOp::create(b, x[1].getType(), x[0],
                                         zero.getValue().getSExtValue());
  if (auto zero = map->getAttrOfType<IntegerAttr>(subtractsZeroPointName))
    return layer::SubtractZeroPointOp::create(b, x[1].getType(), x[0],
                                              zero.getValue().getSExtValue());
  return {};
}

void tflower::nameArithmetic(linalg::GenericOp map) {
  Operation *yield = map.getBody()->getTerminator();
  ImplicitLocOpBuilder b(map.getLoc(), yield);
  // A body that has been folded to a constant needs no input.
  bool readsInputs = llvm::none_of(map.getRegionInputArgs(),
                                   std::mem_fn(&BlockArgument::use_empty));
  if (Value named = readsInputs ? buildNamed(map, b) : Value())
    yield->setOperand(0, named);
  for (StringRef name :
       {addsZeroPointName, subtractsZeroPointName, rescalesName, constantsName})
    map->removeAttr(name);
}

static Value expand(Operation *op, HighProduct multiply) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Scalars x = getScalars(b, op->getOperands());
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (auto rescale = dyn_cast<layer::RescaleOp>(op))
    return rescaleAs(rescale.getForm(), x[0], x[1], x[2], multiply);
  if (isa<layer::FloorFmaOp>(op)) {
    for (Scalar &operand : x)
      operand = operand.to(b.getF64Type());
    return (x[0] * x[1] + x[2]).apply<math::FloorOp>().to(type);
  }
  if (auto add = dyn_cast<layer::AddZeroPointOp>(op))
    return (x[0] + add.getZeroPoint()).to(type);

  // LLVM could not cancel these, since kernels that share their code get the
  // zero points as arguments.
  int64_t zeroPoint = cast<layer::SubtractZeroPointOp>(op).getZeroPoint();
  auto add = op->getOperand(0).getDefiningOp<layer::AddZeroPointOp>();
  if (add && add.getZeroPoint() == zeroPoint)
    return Scalar(b, add.getInput()).to(type);
  return x[0].to(type) - zeroPoint;
}

void tflower::expandArithmetic(Operation *root, HighProduct multiply) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<layer::AddZeroPointOp, layer::FloorFmaOp, layer::RescaleOp,
            layer::SubtractZeroPointOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : llvm::reverse(ops)) {
    if (!op->use_empty())
      op->getResult(0).replaceAllUsesWith(expand(op, multiply));
    op->erase();
  }
}

int64_t tflower::countInstructions(Operation *op) {
  return TypeSwitch<Operation *, int64_t>(op)
      .Case<arith::BitcastOp, arith::ConstantOp>([](auto) { return 0; })
      .Case<layer::AddZeroPointOp, layer::FloorFmaOp,
            layer::SubtractZeroPointOp>([](auto) { return 2; })
      .Case<math::ErfOp, math::ExpOp, math::TanhOp>([](auto) { return 16; })
      .Case([](layer::RescaleOp rescale) {
        return rescale.getForm() == layer::Rescaling::Any ? 20 : 10;
      })
      .Default(int64_t{1});
}
