//===- Emitter.cpp - Sizes, checks and arithmetic on tensors --------------===//

#include "Emitter.h"
#include "tflower/Passes.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::tflower;

DenseElementsAttr Tensor::getConstant() const {
  DenseElementsAttr values;
  matchPattern(value, m_Constant(&values));
  return values;
}

Emitter::Emitter(Operation *op, ConversionPatternRewriter &rewriter,
                 ShapeAnalysis &shapes, ExtentMaterializer &materializer)
    : ImplicitLocOpBuilder(op->getLoc(), rewriter), op(op), rewriter(rewriter),
      shapes(shapes), materializer(materializer) {
  materializer.setTensorMap(
      [&rewriter](Value tensor) { return rewriter.getRemappedValue(tensor); });
}

Tensor Emitter::operator[](Value original) {
  return withShape(rewriter.getRemappedValue(original), getShape(original));
}

Operation *Emitter::createAssertion(Scalar condition, const Twine &problem) {
  return cf::AssertOp::create(*this, condition,
                              getEscapedLayerName(op) + ": " + problem.str());
}

void Emitter::require(Scalar condition, const Twine &problem) {
  if (!matchPattern(Value(condition), m_One()))
    createAssertion(condition, problem);
}

void Emitter::requireEach(const Tensor &tensor,
                          function_ref<Scalar(Scalar)> holds,
                          const Twine &problem) {
  if (llvm::is_contained(tensor.shape, 0))
    return;
  Value faults = buildReduce(
      *this, tensor.value, llvm::to_vector(llvm::seq(tensor.getRank())),
      getZero(getI32Type()), [&](Scalars seen, Scalar element) -> Scalars {
        return {max(seen[0], isNot(holds(element)).to(getI32Type()))};
      })[0];
  createAssertion(isEqual(tflower::extract(*this, faults, {}), 0), problem)
      ->setAttr(mayWaitAttrName, getUnitAttr());
}

void Emitter::requireIndices(const Tensor &indices, const Extent &size) {
  std::string formula = size.getFormula();
  std::string problem = "an index is outside its axis";
  if (!formula.empty())
    problem += ", of size {" + formula + "}";

  Scalar limit = getIndex(size);
  if (DenseElementsAttr values = indices.getConstant()) {
    Bounds bounds{0, -1};
    for (const APInt &value : values.getValues<APInt>())
      bounds = {std::min(bounds.min, value.getSExtValue()),
                std::max(bounds.max, value.getSExtValue())};
    return require(limit > (bounds.min < 0 ? INT64_MAX : bounds.max), problem);
  }
  requireEach(
      indices, [&](Scalar index) { return isIndexBelow(index, limit); },
      problem);
}

Scalar Emitter::getIndex(const Extent &extent) {
  return {*this, materializer.get(*this, getLoc(), extent)};
}

Sizes Emitter::getSizes(ArrayRef<Extent> extents) {
  return llvm::map_to_vector<4>(extents, [&](const Extent &extent) {
    std::optional<int64_t> size = extent.getConstant();
    return size ? OpFoldResult(getIndexAttr(*size))
                : OpFoldResult(Value(getIndex(extent)));
  });
}

Tensor Emitter::getTensor(RankedTensorType type, ArrayRef<Extent> elements) {
  return {materializer.getTensor(*this, getLoc(), type, elements),
          Shape(type.getShape())};
}

Value Emitter::getTosaShape(ArrayRef<int64_t> sizes) {
  return tosa::getTosaConstShape(*this, sizes);
}

Value Emitter::withType(Value value, RankedTensorType type) {
  if (tensor::preservesStaticInformation(type, value.getType()))
    return castTo(*this, value, type);
  // A cast to a static size would tell IREE that the size is a fact everywhere,
  // and it would drop the check that makes it one. A slice does not.
  Sizes sizes = tflower::getSizes(*this, value);
  for (auto [size, known] : llvm::zip_equal(sizes, type.getShape()))
    if (ShapedType::isStatic(known))
      size = getIndexAttr(known);
  Value slice = tensor::ExtractSliceOp::create(
      *this, value, Sizes(sizes.size(), getIndexAttr(0)), sizes,
      Sizes(sizes.size(), getIndexAttr(1)));
  return castTo(*this, slice, type);
}

Tensor Emitter::withShape(Value value, const Shape &shape) {
  return {withType(value, RankedTensorType::get(getStaticShape(shape),
                                                getElementTypeOrSelf(value))),
          shape};
}

Tensor Emitter::broadcastTo(const Tensor &x, const Shape &shape) {
  if (x.shape == shape)
    return x;
  Value aligned = alignWith(x, shape);
  if (cast<ShapedType>(aligned.getType()).getShape() ==
      ArrayRef<int64_t>(getStaticShape(shape)))
    return {aligned, shape};
  return withShape(buildMap(*this, getSizes(shape), x.getElementType(), aligned,
                            [](Scalars v) { return v[0]; }),
                   shape);
}

Value Emitter::alignWith(const Tensor &x, const Shape &shape) {
  Shape sizes = x.shape;
  sizes.insert(sizes.begin(), shape.size() - sizes.size(), 1);
  Value value = reshape(x, sizes).value;
  SmallVector<int64_t> undecided;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    if (size == 1 || size == shape[axis])
      continue;
    if (isEqual(size, 1) != 0)
      undecided.push_back(static_cast<int64_t>(axis));
    size = shape[axis];
  }
  if (!undecided.empty())
    value = buildStretch(*this, value, getSizes(sizes), undecided);
  return withShape(value, sizes).value;
}

std::pair<SmallVector<Value>, Shape> Emitter::align(ArrayRef<Tensor> operands) {
  Shape shape;
  for (const Tensor &operand : operands) {
    if (shape.size() < operand.shape.size())
      shape.insert(shape.begin(), operand.shape.size() - shape.size(), 1);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(operand.shape)))
      size = broadcast(size, other);
  }

  SmallVector<Value> values;
  for (const Tensor &operand : operands)
    values.push_back(alignWith(operand, shape));
  return {values, shape};
}

Tensor Emitter::add(const Tensor &a, const Tensor &b) {
  return binary<tosa::AddOp>(a, b);
}

Tensor Emitter::sub(const Tensor &a, const Tensor &b) {
  return binary<tosa::SubOp>(a, b);
}

Tensor Emitter::mul(const Tensor &a, const Tensor &b) {
  auto [x, shape] = align({a, b});
  return tosa<tosa::MulOp>(shape, a.getElementType(), x[0], x[1],
                           splat(0, getI8Type(), 1).value);
}

Tensor Emitter::where(const Tensor &condition, const Tensor &a,
                      const Tensor &b) {
  auto [x, shape] = align({condition, a, b});
  return tosa<tosa::SelectOp>(shape, a.getElementType(), x[0], x[1], x[2]);
}

/// `number` in `type`. An integer type saturates.
static TypedAttr getNumberAttr(double number, Type type) {
  if (isa<FloatType>(type))
    return FloatAttr::get(type, number);
  APSInt bits(type.getIntOrFloatBitWidth(), /*isUnsigned=*/type.isInteger(1));
  bool isExact = false;
  APFloat(number).convertToInteger(bits, APFloat::rmTowardZero, &isExact);
  return IntegerAttr::get(type, static_cast<const APInt &>(bits));
}

Tensor Emitter::clamp(const Tensor &x, double low, double high) {
  Type type = x.getElementType();
  return tosa<tosa::ClampOp>(x.shape, type, x.value, getNumberAttr(low, type),
                             getNumberAttr(high, type));
}

std::pair<float, float> tflower::getActivationRange(StringRef activation) {
  return StringSwitch<std::pair<float, float>>(activation)
      .Case("RELU", {0, HUGE_VALF})
      .Case("RELU6", {0, 6})
      .Case("RELU_N1_TO_1", {-1, 1})
      .Case("RELU_0_TO_1", {0, 1})
      .Default({-HUGE_VALF, HUGE_VALF});
}

Tensor Emitter::activate(const Tensor &x, StringRef activation) {
  if (activation == "NONE")
    return x;
  if (activation == "TANH")
    return unary<tosa::TanhOp>(x);
  auto [low, high] = getActivationRange(activation);
  return clamp(x, low, high);
}

Tensor Emitter::convert(const Tensor &x, Type elementType) {
  if (x.getElementType() == elementType)
    return x;
  // `tosa.cast` rounds a float to the nearest integer.
  if (x.fitsTosa() && (!x.isFloat() || isa<FloatType>(elementType)) &&
      !(x.isFloat() && x.getElementType().getIntOrFloatBitWidth() ==
                           elementType.getIntOrFloatBitWidth()))
    return tosa<tosa::CastOp>(x.shape, elementType, x.value);
  return map(x, elementType, [&](Scalars v) { return v[0].to(elementType); });
}

Tensor Emitter::constant(DenseElementsAttr values) {
  ShapedType type = values.getType();
  Shape shape(type.getShape());
  if (values.empty() || !type.getElementType().isIntOrFloat())
    return {arith::ConstantOp::create(*this, values), shape};
  return tosa<tosa::ConstOp>(shape, type.getElementType(), values);
}

Tensor Emitter::splat(double number, Type elementType, int64_t rank) {
  auto type = RankedTensorType::get(SmallVector<int64_t>(rank, 1), elementType);
  if (isa<ComplexType>(elementType))
    return constant(DenseElementsAttr::get(
        type, std::complex<float>(static_cast<float>(number))));
  return constant(DenseElementsAttr::get(
      type, Attribute(getNumberAttr(number, elementType))));
}

Tensor Emitter::fill(const Shape &shape, Scalar value) {
  return withShape(buildFill(*this, getSizes(shape), value), shape);
}

Scalar Emitter::getZero(Type elementType) {
  if (!isa<ComplexType>(elementType))
    return Scalar::get(*this, elementType, 0);
  return {*this, complex::ConstantOp::create(*this, elementType,
                                             getF32ArrayAttr({0, 0}))};
}

Scalar Emitter::getOnlyElement(const Tensor &x) {
  return extract(x, Scalars(x.getRank(), getIndex(0)));
}

Tensor Emitter::map(ArrayRef<Tensor> inputs, Type elementType,
                    function_ref<Scalar(Scalars)> body) {
  auto [values, shape] = align(inputs);
  return withShape(buildMap(*this, getSizes(shape), elementType, values, body),
                   shape);
}

Tensor Emitter::generate(const Shape &shape, Type elementType,
                         function_ref<Scalar(Scalars)> body) {
  return withShape(buildGenerate(*this, getSizes(shape), elementType, body),
                   shape);
}
