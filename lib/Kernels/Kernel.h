//===- Kernel.h - One kernel and its dispatch -------------------*- C++ -*-===//
//
// A kernel is built from two sides at once. `host` inserts where the kernel is
// dispatched, and the kernel itself, as a builder, inserts into its body. There
// each tensor is a flat buffer.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_KERNELS_KERNEL_H
#define TFLOWER_LIB_KERNELS_KERNEL_H

#include "tflower/Builders/Generic.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::tflower {

/// What the generator needs to know about a CPU.
struct VectorUnit {
  int64_t bits;
  int64_t registers;
  bool hasFma;
  /// Whether it has x86's `pmaddwd` at its full width.
  bool multipliesPairs;

  /// How many 32-bit numbers a register holds.
  int64_t getLanes() const { return bits / 32; }
};

/// The executables of a module. Equal kernels share one.
class KernelLibrary {
public:
  explicit KernelLibrary(ModuleOp module) : module(module), symbols(module) {}

  /// Takes the function, and returns the entry point to dispatch.
  SymbolRefAttr add(OwningOpRef<func::FuncOp> function);

private:
  ModuleOp module;
  SymbolTable symbols;
  llvm::StringMap<SymbolRefAttr> entryPoints;
};

/// The flat memory of a tensor, inside a kernel.
struct Buffer {
  Value memref;
  /// Booleans are stored as bytes.
  Type elementType;
};

class Kernel : public ImplicitLocOpBuilder {
public:
  /// The dispatch will compute `result`, and stand just before its op.
  Kernel(StringRef name, Value result, const VectorUnit &unit);

  /// A size of a tensor, on the host. It does not keep the tensor alive.
  Scalar getHostSize(Value tensor, int64_t axis);
  Scalar getHostElementCount(Value tensor);

  /// Brings a scalar from the host into the kernel.
  Scalar pass(Value scalar);
  Scalar getSize(Value tensor, int64_t axis) {
    return pass(getHostSize(tensor, axis));
  }
  Buffer bind(Value tensor);
  /// A few elements on the stack.
  Buffer allocate(int64_t count, Type elementType);
  const Buffer &getOutput() const { return output; }
  Scalar getWorkgroup(int64_t dimension);

  Scalar getIndex(int64_t value) { return Scalar::getIndex(*this, value); }
  /// A vector of `width` elements from `offset` on, or a scalar for width 1.
  Scalar load(const Buffer &buffer, Scalar offset, int64_t width = 1);
  Scalar gather(const Buffer &buffer, Scalar offsets);
  void store(const Buffer &buffer, Scalar offset, Scalar value);
  /// Repeats a scalar across `width` lanes. A vector stays as it is.
  Scalar spread(Scalar value, int64_t width);
  /// `a * b + c`
  Scalar multiplyAdd(Scalar a, Scalar b, Scalar c);
  /// For whole registers of int16: the int32 sums of neighbouring products.
  Scalar multiplyPairs(Scalar a, Scalar b);
  Scalars buildIf(Scalar condition, function_ref<Scalars()> then,
                  function_ref<Scalars()> otherwise);

  /// Ends the kernel, and returns what is to replace the result. `workgroups`
  /// are host values, for up to three dimensions.
  Value dispatch(ArrayRef<Scalar> workgroups, KernelLibrary &library);

  ImplicitLocOpBuilder host;
  const VectorUnit unit;

private:
  Value addArgument(Value operand, Type type);
  Buffer getBuffer(Value binding, Type elementType);
  Value computeHostSize(Value tensor, int64_t axis);
  /// Makes the builder insert at the top of the body, for a while.
  template <typename Function>
  auto atTop(Function build) {
    InsertionGuard guard(*this);
    setInsertionPoint(prologueEnd);
    return build();
  }

  Value result;
  OwningOpRef<func::FuncOp> function;
  Operation *prologueEnd;
  Buffer output;
  SmallVector<Value> operands;
  DenseMap<Value, Value> scalars;
  DenseMap<Value, Buffer> buffers;
  DenseMap<std::pair<Value, int64_t>, Value> hostSizes;
};

/// For values that are not negative.
inline Scalar divideRoundingUp(const Scalar &a, int64_t b) {
  return (a + (b - 1)) / b;
}

} // namespace mlir::tflower

#endif // TFLOWER_LIB_KERNELS_KERNEL_H
