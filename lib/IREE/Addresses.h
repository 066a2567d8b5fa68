//===- Addresses.h - Memory as plain numbers --------------------*- C++ -*-===//
//
// A program hands its steps to other threads, which IREE knows nothing of. So
// there, buffers are addresses of type `index`.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_IREE_ADDRESSES_H
#define TFLOWER_LIB_IREE_ADDRESSES_H

#include "tflower/Builders/Scalar.h"

namespace mlir::tflower {

Value getPointer(Scalar address);
/// The pointer to an element. The `offset` is a number or an int64.
Value advance(ImplicitLocOpBuilder &b, Value pointer, Type element,
              OpFoldResult offset);
/// Replaces an op that loads, stores or prefetches by one at `pointer`.
void accessAt(Operation *access, Value pointer);
/// The bits of any scalar, as an int64.
Scalar toWord(Scalar value);
Scalar fromWord(Scalar word, Type type);

Scalar getAddressOf(ImplicitLocOpBuilder &b, Value memref);

Type getLLVMType(Builder &b, StringRef text);

/// Words of 64 bits in memory, which hold any scalar.
class Words {
public:
  explicit Words(Scalar address) : address(address) {}

  Scalar locate(const Operand &word) const {
    return address + address.like(word) * bytes;
  }
  Words from(const Operand &word) const { return Words(locate(word)); }

  /// As an `index`.
  Scalar load(const Operand &word) const;
  void store(const Operand &word, const Operand &value) const;

  /// These are atomic. What a thread wrote before it publishes or adds is seen
  /// by one that then observes or adds.
  Scalar observe(int64_t word) const;
  void publish(int64_t word, const Operand &value) const;
  /// Returns the old value.
  Scalar add(int64_t word, const Operand &amount) const;

  static constexpr int64_t bytes = 8;

private:
  Scalar address;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_ADDRESSES_H
