//===- Addresses.cpp - Memory as plain numbers ----------------------------===//

#include "Addresses.h"
#include "tflower/IREE/Dialects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tflower;

/// As the LLVM dialect numbers them.
constexpr int64_t acquires = 4, releases = 5, acquiresAndReleases = 6;
constexpr int64_t atomicAdd = 1;

Type tflower::getLLVMType(Builder &b, StringRef text) {
  return OpaqueType::get(b.getStringAttr("llvm"), text);
}

Value tflower::getPointer(Scalar address) {
  ImplicitLocOpBuilder &b = address.getBuilder();
  return createOpaque(b, "llvm.inttoptr", Value(address.to(b.getI64Type())),
                      getLLVMType(b, "ptr"))
      ->getResult(0);
}

Value tflower::advance(ImplicitLocOpBuilder &b, Value pointer, Type element,
                       OpFoldResult offset) {
  // The least index stands for an operand.
  int32_t index = INT32_MIN;
  SmallVector<Value> operands{pointer};
  std::optional<int64_t> known = getConstantIntValue(offset);
  constexpr unsigned constantBits = 29;
  if (known == 0)
    return pointer;
  if (known && llvm::isInt<constantBits>(*known))
    index = static_cast<int32_t>(*known);
  else
    operands.push_back(known ? Scalar::get(b, b.getI64Type(), *known)
                             : cast<Value>(offset));
  return createOpaque(b, "llvm.getelementptr", operands, pointer.getType(),
                      {{"elem_type", TypeAttr::get(element)},
                       {"rawConstantIndices", b.getDenseI32ArrayAttr(index)}})
      ->getResult(0);
}

void tflower::accessAt(Operation *access, Value pointer) {
  ImplicitLocOpBuilder b(access->getLoc(), access);
  bool stores = isa<memref::StoreOp, vector::StoreOp>(access);
  Type element =
      getElementTypeOrSelf(access->getNumResults() == 0 ? access->getOperand(0)
                                                        : access->getResult(0));
  NamedAttribute alignment(
      "alignment", b.getI64IntegerAttr(element.getIntOrFloatBitWidth() / 8));
  if (auto prefetch = dyn_cast<memref::PrefetchOp>(access))
    createOpaque(b, "llvm.intr.prefetch", pointer, {},
                 {{"rw", b.getI32IntegerAttr(0)},
                  {"hint", prefetch.getLocalityHintAttr()},
                  {"cache", b.getI32IntegerAttr(1)}});
  else if (stores)
    createOpaque(b, "llvm.store", {access->getOperand(0), pointer}, {},
                 alignment);
  else
    access->replaceAllUsesWith(createOpaque(
        b, "llvm.load", pointer, access->getResultTypes(), alignment));
  access->erase();
}

Scalar tflower::getAddressOf(ImplicitLocOpBuilder &b, Value memref) {
  return {b, memref::ExtractAlignedPointerAsIndexOp::create(b, memref)};
}

Scalar tflower::toWord(Scalar value) {
  ImplicitLocOpBuilder &b = value.getBuilder();
  if (value.isFloat())
    value = {b, b.createOrFold<arith::BitcastOp>(b.getI32Type(), value)};
  return value.to(b.getI64Type());
}

Scalar tflower::fromWord(Scalar word, Type type) {
  ImplicitLocOpBuilder &b = word.getBuilder();
  if (!type.isF32())
    return word.to(type);
  return {b, arith::BitcastOp::create(b, type, word.to(b.getI32Type()))};
}

static Scalar toWord(const Scalar &address, const Operand &value) {
  const auto *scalar = value.getIf<Scalar>();
  return toWord(scalar ? *scalar : address.like(value));
}

Scalar Words::load(const Operand &word) const {
  ImplicitLocOpBuilder &b = address.getBuilder();
  Operation *load =
      createOpaque(b, "llvm.load", getPointer(locate(word)), b.getI64Type());
  return Scalar(b, load->getResult(0)).toIndex();
}

void Words::store(const Operand &word, const Operand &value) const {
  Value bits = ::toWord(address, value);
  createOpaque(address.getBuilder(), "llvm.store",
               {bits, getPointer(locate(word))});
}

static SmallVector<NamedAttribute> getAtomicity(Builder &b, int64_t ordering) {
  return {{"ordering", b.getI64IntegerAttr(ordering)},
          {"alignment", b.getI64IntegerAttr(Words::bytes)}};
}

Scalar Words::observe(int64_t word) const {
  ImplicitLocOpBuilder &b = address.getBuilder();
  Operation *load = createOpaque(b, "llvm.load", getPointer(locate(word)),
                                 b.getI64Type(), getAtomicity(b, acquires));
  return Scalar(b, load->getResult(0)).toIndex();
}

void Words::publish(int64_t word, const Operand &value) const {
  ImplicitLocOpBuilder &b = address.getBuilder();
  Value bits = ::toWord(address, value);
  createOpaque(b, "llvm.store", {bits, getPointer(locate(word))}, {},
               getAtomicity(b, releases));
}

Scalar Words::add(int64_t word, const Operand &amount) const {
  ImplicitLocOpBuilder &b = address.getBuilder();
  SmallVector<NamedAttribute> attributes = getAtomicity(b, acquiresAndReleases);
  attributes.emplace_back("bin_op", b.getI64IntegerAttr(atomicAdd));
  Value pointer = getPointer(locate(word));
  Operation *update =
      createOpaque(b, "llvm.atomicrmw", {pointer, ::toWord(address, amount)},
                   b.getI64Type(), attributes);
  return Scalar(b, update->getResult(0)).toIndex();
}
