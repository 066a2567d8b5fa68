//===- NarrowInputs.cpp - Integers as instructions take them --------------===//

#include "NarrowInputs.h"
#include "Arithmetic.h"
#include "Group.h"
#include "NarrowWeights.h"
#include "Normalization.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// Marks the maps that make bytes unsigned, until `dropSignedForms`.
constexpr StringLiteral flipsName = "tflower.flips";
constexpr int64_t signBit = 128;

/// Repeats the reshapes that lead to `view`, on `source`.
static Value reshapeLike(ImplicitLocOpBuilder &b, Value view, Value source) {
  Operation *reshape = view.getDefiningOp();
  if (!layer::isReshape(reshape))
    return source;
  source = reshapeLike(b, reshape->getOperand(0), source);
  Operation *copy = b.clone(*reshape);
  copy->setOperand(0, source);
  copy->getResult(0).setType(
      cast<ShapedType>(view.getType()).clone(getElementTypeOrSelf(source)));
  return copy->getResult(0);
}

/// Converts what `view` is a reshape of, once, and right where that is made.
static Value convertOnce(ImplicitLocOpBuilder &b, Value view,
                         DenseMap<Value, Value> &known,
                         function_ref<Value(Value)> convert) {
  Value source = layer::skipReshapes(view);
  Value &converted = known[source];
  if (!converted) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(source);
    converted = convert(source);
  }
  return reshapeLike(b, view, converted);
}

/// Makes signed bytes unsigned ones that are 128 higher, or the reverse.
static Value buildFlip(ImplicitLocOpBuilder &b, Value bytes) {
  return buildMap(b, getSizes(b, bytes), b.getI8Type(), bytes,
                  [](Scalars x) { return x[0] ^ -signBit; });
}

bool NarrowInputs::canTakeBytes(const Layer &layer) const {
  if (!unit.byteProduct || !layer.getConstantWeights() ||
      !layer.hasNarrowFactors() || !holdsBytes(layer.weights))
    return false;
  if (layer.kind == Layer::Kind::Depthwise)
    return layer.canStackRows(unit);
  int64_t channels = layer.channels / layer.groups;
  int64_t parts = VectorUnit::minLanes / std::min<int64_t>(channels, 2);
  return layer.kind == Layer::Kind::Dense &&
         unit.getLanes() >= VectorUnit::minLanes &&
         (unit.getFilledLanes(channels) ||
          layer.canSplitSums(parts, unit.byteProduct->products));
}

/// Where the unit multiplies bytes, a layer reads them uncentred.
void NarrowInputs::takeBytes(Layer &layer, ImplicitLocOpBuilder &b) {
  if (auto centring = getCentring(layer::skipReshapes(layer.input))) {
    layer.input = reshapeLike(b, layer.input, centring->bytes);
    layer.zeroPoint = centring->zeroPoint;
  }
  layer.takesBytes = holdsBytes(layer.input);
  if (!layer.takesBytes || !unit.byteProduct->takesUnsigned)
    return;
  layer.zeroPoint += signBit;
  layer.input = convertOnce(b, layer.input, flipped, [&](Value bytes) {
    Value flip = buildFlip(b, bytes);
    flip.getDefiningOp()->setAttr(flipsName, b.getUnitAttr());
    return flip;
  });
}

void NarrowInputs::widenBytes(Layer &layer, ImplicitLocOpBuilder &b) {
  layer.input = convertOnce(b, layer.input, widened, [&](Value bytes) {
    Value wide = buildSubtractZeroPoint(b, bytes, 0, b.getI16Type());
    if (auto map = wide.getDefiningOp<linalg::GenericOp>())
      nameArithmetic(map);
    return wide;
  });
}

/// Gives each pixel the columns of its window as channels, which leaves a
/// window that is one column wide. The weights keep their order.
static void mergeColumns(Layer &layer, OpFoldResult outputWidth,
                         ImplicitLocOpBuilder &b) {
  Layer::Axis &across = layer.window[1];
  Scalar before = Scalar::getIndex(b, across.padBefore);
  Scalar width = Scalar::getIndex(b, outputWidth);
  Scalar after = (width - 1) * across.stride + across.size - before;
  after = max(after - getSize(b, layer.input, 2), 0);
  OpFoldResult zero = b.getIndexAttr(0);
  Type type = getElementTypeOrSelf(layer.input);
  Value padded = buildPad(
      b, layer.input, {zero, zero, across.padBefore, zero},
      {zero, zero, getAsOpFoldResult(after), zero},
      Scalar::get(b, type, int64_t{static_cast<int8_t>(layer.zeroPoint)}));
  Value lines = tensor::CollapseShapeOp::create(
      b, padded, ArrayRef<ReassociationIndices>{{0}, {1}, {2, 3}});
  Sizes sizes = getSizes(b, layer.input);
  sizes[2] = outputWidth;
  sizes[3] = b.getIndexAttr(across.size * layer.depth);
  layer.input = buildGenerate(b, sizes, type, [&](Scalars i) {
    Scalar first = i[2] * (across.stride * layer.depth);
    return extract(b, lines, {i[0], i[1], first + i[3]});
  });
  layer.depth *= across.size;
  across = {1, 1, 1, zero};
}

void NarrowInputs::adapt(Layer &layer, const Sizes &sizes,
                         ImplicitLocOpBuilder &b) {
  if (SmallVector<Value> bytes = getWidened(layer.input);
      layer.scales && bytes.size() == 1 && layer.getBlockDepth() % 4 == 0)
    layer.input = reshapeLike(b, layer.input, bytes[0]);
  if (canTakeBytes(layer))
    takeBytes(layer, b);
  const ProductInstruction *instruction =
      layer.kind == Layer::Kind::Dense ? layer.getInstruction(unit) : nullptr;
  if (!instruction)
    return;
  if (!layer.takesBytes && holdsBytes(layer.input))
    widenBytes(layer, b);
  // So few channels would leave half of the products or more unused.
  if (!layer.window.empty() && layer.groups == 1 &&
      2 * layer.depth <= instruction->products && layer.window[1].size > 1 &&
      layer.window[1].dilation == 1)
    mergeColumns(layer, sizes[2], b);
}

void NarrowInputs::dropSignedForms(func::FuncOp function) {
  for (auto flip : llvm::to_vector(function.getOps<linalg::GenericOp>())) {
    if (!flip->removeAttr(flipsName) || flip.getNumDpsInputs() != 1)
      continue;
    auto writer = flip.getInputs()[0].getDefiningOp<linalg::GenericOp>();
    if (!writer || !layer::isMap(writer) ||
        writer.getType(0) != flip.getType(0) ||
        !llvm::all_of(writer->getUses(), isAligned))
      continue;
    // Another reader may have been put before it.
    flip.getOutputsMutable().assign(writer.getOutputs());
    flip->moveAfter(writer);
    for (OpOperand &use : llvm::make_early_inc_range(writer->getUses())) {
      ImplicitLocOpBuilder b(use.getOwner()->getLoc(), use.getOwner());
      if (use.getOwner() != flip)
        use.set(buildFlip(b, flip.getResult(0)));
    }
    // A kernel that gets its zero point as an argument would add and then flip.
    auto add = writer.getBody()
                   ->back()
                   .getOperand(0)
                   .getDefiningOp<layer::AddZeroPointOp>();
    if (add && add->hasOneUse()) {
      add.setZeroPoint(add.getZeroPoint() + signBit);
      flip->replaceAllUsesWith(writer);
      flip.erase();
    }
  }
}
