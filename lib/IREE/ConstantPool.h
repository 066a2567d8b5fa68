//===- ConstantPool.h - The constants of all programs -----------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_CONSTANTPOOL_H
#define TFLOWER_LIB_IREE_CONSTANTPOOL_H

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tflower {

/// One tensor of bytes, since a dispatch can have only a few buffers.
class ConstantPool {
public:
  /// Returns the offset of its bytes.
  int64_t add(ElementsAttr constant);
  /// Null if there are no constants.
  TypedAttr getBytes() const;

private:
  llvm::MapVector<Attribute, int64_t> offsets;
  int64_t size = 0;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_CONSTANTPOOL_H
