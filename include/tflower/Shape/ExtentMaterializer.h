//===- ExtentMaterializer.h - Turns extents into index ops ------*- C++ -*-===//

#ifndef TFLOWER_SHAPE_EXTENTMATERIALIZER_H
#define TFLOWER_SHAPE_EXTENTMATERIALIZER_H

#include "tflower/Shape/Extent.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tflower {

/// What follows from the input sizes is computed once, at the top of the
/// function. The rest is computed where it is asked for.
class ExtentMaterializer {
public:
  /// Maps a tensor that the analysis saw to the one that stands for it now.
  using TensorMap = std::function<Value(Value)>;

  /// The first op of `function` has to stay in place while this is in use.
  explicit ExtentMaterializer(func::FuncOp function)
      : firstOp(&function.front().front()) {}

  void setTensorMap(TensorMap map) { tensorMap = std::move(map); }

  /// An `index` value.
  Value get(OpBuilder &builder, Location loc, const Extent &extent);
  /// An `i1` value.
  Value getCondition(OpBuilder &builder, Location loc, const Extent &condition);
  /// A tensor of the given static type, which holds `elements`.
  Value getTensor(OpBuilder &builder, Location loc, RankedTensorType type,
                  ArrayRef<Extent> elements);
  /// Moves `builder` to the top of the function if `extent` is known there.
  void hoist(OpBuilder &builder, const Extent &extent) const;

private:
  Value emit(OpBuilder &builder, Location loc, const Extent &extent);
  Value emitSum(OpBuilder &builder, Location loc, const Extent &extent);
  Value emitAtom(OpBuilder &builder, Location loc, const Atom &atom);
  Value emitCondition(OpBuilder &builder, Location loc, const Extent &extent);
  /// An `f32` value.
  Value emitFloat(OpBuilder &builder, Location loc, const Extent &extent);
  /// An `f32` value, unless the op gives an integer or a condition.
  Value emitFloatOp(OpBuilder &builder, Location loc, const Atom &atom);

  Operation *firstOp;
  TensorMap tensorMap = [](Value tensor) { return tensor; };
  std::map<Extent::Key, Value> hoisted;
  /// Holds for one request only.
  std::map<Extent::Key, Value> local;
  DenseMap<const Atom *, Value> hoistedFloats;
};

} // namespace mlir::tflower

#endif // TFLOWER_SHAPE_EXTENTMATERIALIZER_H
