//===- ConstantPool.cpp - The constants of all programs -------------------===//

#include "ConstantPool.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::tflower;

/// A cache line.
constexpr int64_t constantAlignment = 64;

static int64_t getElementSize(ElementsAttr constant) {
  return llvm::divideCeilSigned(
      constant.getElementType().getIntOrFloatBitWidth(), 8);
}

int64_t ConstantPool::add(ElementsAttr constant) {
  auto [entry, isNew] = offsets.insert({constant, size});
  if (isNew)
    size += static_cast<int64_t>(llvm::alignTo(
        std::max<int64_t>(constant.size(), 1) * getElementSize(constant),
        constantAlignment));
  return entry->second;
}

static void writeConstant(ElementsAttr constant, char *bytes) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant)) {
    llvm::copy(resource.getData(), bytes);
    return;
  }
  auto dense = cast<DenseElementsAttr>(constant);
  if (dense.getElementType().isInteger(1)) {
    llvm::copy(dense.getValues<bool>(), bytes);
    return;
  }
  for (int64_t i = 0; i < (dense.isSplat() ? dense.size() : 1); ++i)
    bytes = llvm::copy(dense.getRawData(), bytes);
}

TypedAttr ConstantPool::getBytes() const {
  if (offsets.empty())
    return {};
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(size, 1);
  llvm::fill(blob.getMutableData(), 0);
  for (auto [constant, offset] : offsets)
    writeConstant(cast<ElementsAttr>(constant),
                  blob.getMutableData().data() + offset);
  Type byte = IntegerType::get(offsets.front().first.getContext(), 8);
  return DenseResourceElementsAttr::get(RankedTensorType::get(size, byte),
                                        "constants", std::move(blob));
}
