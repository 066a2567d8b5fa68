//===- Emitter.h - Builds the replacement of one tfl op ---------*- C++ -*-===//
//
// An emitter is a builder whose tensors know their symbolic shapes. Each of its
// operations makes a TOSA op where TOSA can state it, and `tensor` or `linalg`
// ops where it cannot, so a lowering need not tell the two apart.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_CONVERSION_TFLTOTOSA_EMITTER_H
#define TFLOWER_LIB_CONVERSION_TFLTOTOSA_EMITTER_H

#include "tflower/Builders/Generic.h"
#include "tflower/Shape/ExtentMaterializer.h"
#include "tflower/Shape/Plans.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tflower {

/// The bounds that a `fused_activation_function` clamps to.
std::pair<float, float> getActivationRange(StringRef activation);

/// A lowered tensor. Its type is static exactly where `shape` is constant.
struct Tensor {
  Value value;
  Shape shape;

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  Type getElementType() const { return getElementTypeOrSelf(value); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  /// TOSA has no complex numbers, and no static size of 0.
  bool fitsTosa() const {
    return getElementType().isIntOrFloat() && !llvm::is_contained(shape, 0);
  }
  /// Null unless the tensor is a constant.
  DenseElementsAttr getConstant() const;
};

using Tensors = SmallVector<Tensor, 2>;

class Emitter : public ImplicitLocOpBuilder {
public:
  Emitter(Operation *op, ConversionPatternRewriter &rewriter,
          ShapeAnalysis &shapes, ExtentMaterializer &materializer);

  //===--------------------------------------------------------------------===//
  // The op being lowered
  //===--------------------------------------------------------------------===//

  /// What an operand has been lowered to.
  Tensor operator[](Value original);
  Shape getShape(Value original) { return shapes.getShape(original); }
  template <typename Plan>
  const Plan &getPlan(Value result) const {
    return shapes.getPlan<Plan>(result);
  }

  /// Stops the run, naming the layer, unless `condition` holds.
  void require(Scalar condition, const Twine &problem);
  /// The same for a condition on each element. The run may go on for a while
  /// first, so the lowering has to be safe for any element.
  void requireEach(const Tensor &tensor, function_ref<Scalar(Scalar)> holds,
                   const Twine &problem);
  /// The same for indices, which have to lie in [0, size).
  void requireIndices(const Tensor &indices, const Extent &size);

  //===--------------------------------------------------------------------===//
  // Sizes
  //===--------------------------------------------------------------------===//

  Scalar getIndex(const Extent &extent);
  Sizes getSizes(ArrayRef<Extent> extents);
  /// A tensor of `type` that holds `elements`.
  Tensor getTensor(RankedTensorType type, ArrayRef<Extent> elements);
  Value getTosaShape(ArrayRef<int64_t> sizes);
  /// Declares what is known, or has been checked, about the sizes of `value`.
  Value withType(Value value, RankedTensorType type);
  Tensor withShape(Value value, const Shape &shape);
  /// For a new tensor whose dynamic sizes only the run knows.
  Tensor withOwnShape(Value value) { return {value, shapes.getShape(value)}; }

  //===--------------------------------------------------------------------===//
  // Computing
  //===--------------------------------------------------------------------===//

  template <typename Op, typename... Arguments>
  Tensor tosa(const Shape &shape, Type elementType, Arguments &&...arguments) {
    auto type = RankedTensorType::get(getStaticShape(shape), elementType);
    return {Op::create(*this, type, std::forward<Arguments>(arguments)...),
            shape};
  }
  template <typename Op>
  Tensor unary(const Tensor &x) {
    return tosa<Op>(x.shape, x.getElementType(), x.value);
  }
  /// The operands broadcast.
  template <typename Op>
  Tensor binary(const Tensor &a, const Tensor &b) {
    auto [x, shape] = align({a, b});
    bool compares = llvm::is_one_of<Op, tosa::EqualOp, tosa::GreaterOp,
                                    tosa::GreaterEqualOp>::value;
    return tosa<Op>(shape, compares ? getI1Type() : a.getElementType(), x[0],
                    x[1]);
  }
  Tensor add(const Tensor &a, const Tensor &b);
  Tensor sub(const Tensor &a, const Tensor &b);
  Tensor mul(const Tensor &a, const Tensor &b);
  Tensor where(const Tensor &condition, const Tensor &a, const Tensor &b);
  Tensor clamp(const Tensor &x, double low, double high);
  /// Applies a `fused_activation_function`.
  Tensor activate(const Tensor &x, StringRef activation);
  /// Converts signed elements as C does.
  Tensor convert(const Tensor &x, Type elementType);

  Tensor constant(DenseElementsAttr values);
  /// A constant of size 1 on each of `rank` axes.
  Tensor splat(double number, Type elementType, int64_t rank = 0);
  Tensor like(const Tensor &x, double number) {
    return splat(number, x.getElementType(), x.getRank());
  }
  Tensor fill(const Shape &shape, Scalar value);
  Scalar getZero(Type elementType);
  /// A vector of constants, for a body to look up.
  template <typename T>
  Tensor table(ArrayRef<T> values, Type elementType) {
    return constant(DenseElementsAttr::get(
        RankedTensorType::get(static_cast<int64_t>(values.size()), elementType),
        values));
  }
  /// The element of a tensor that has only one.
  Scalar getOnlyElement(const Tensor &x);

  /// The inputs broadcast.
  Tensor map(ArrayRef<Tensor> inputs, Type elementType,
             function_ref<Scalar(Scalars)> body);
  Tensor generate(const Shape &shape, Type elementType,
                  function_ref<Scalar(Scalars)> body);
  Scalar extract(const Tensor &x, ArrayRef<Scalar> indices) {
    return tflower::extract(*this, x.value, indices);
  }

  //===--------------------------------------------------------------------===//
  // Moving elements
  //===--------------------------------------------------------------------===//

  Tensor reshape(const Tensor &x, const Shape &shape);
  Tensor broadcastTo(const Tensor &x, const Shape &shape);
  Tensor transpose(const Tensor &x, ArrayRef<int64_t> permutation);
  Tensor reverse(const Tensor &x, int64_t axis);
  Tensor concatenate(ArrayRef<Tensor> parts, int64_t axis);
  Tensor pad(const Tensor &x, const PadPlan &plan, const Tensor &value);
  /// Keeps the rank. The slice has to lie inside `x`.
  Tensor slice(const Tensor &x, SlicePlan plan);
  Tensor slice(const Tensor &x, int64_t axis, const Extent &start,
               const Extent &length);
  /// `x` with `part` in place of the elements from `starts` on.
  Tensor update(const Tensor &x, const Tensor &part,
                ArrayRef<OpFoldResult> starts);

private:
  Operation *createAssertion(Scalar condition, const Twine &problem);
  /// Gives the operands one rank, and sizes that are equal or a static 1.
  /// Returns them with the shape that they broadcast to.
  std::pair<SmallVector<Value>, Shape> align(ArrayRef<Tensor> operands);
  Value alignWith(const Tensor &x, const Shape &shape);

  Operation *op;
  ConversionPatternRewriter &rewriter;
  ShapeAnalysis &shapes;
  ExtentMaterializer &materializer;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_CONVERSION_TFLTOTOSA_EMITTER_H
