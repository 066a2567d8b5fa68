//===- FoldMaps.cpp - Computes maps of constants at compile time ----------===//
//
// IREE would compute them at load, with code that takes long to compile, and
// each result would be a buffer of its own.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Builders/Requantization.h"
#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// How many scalar ops folding one map may take.
constexpr int64_t maxFolds = 1 << 16;

static DenseElementsAttr readConstant(Value tensor) {
  DenseElementsAttr values;
  if (!isa<RankedTensorType>(tensor.getType()) ||
      ShapedType::isDynamicShape(getShape(tensor)) ||
      !matchPattern(layer::skipReshapes(tensor), m_Constant(&values)))
    return {};
  return values;
}

/// The weights of old uint8 models have a zero point.
static DenseElementsAttr foldCentring(linalg::GenericOp map, ShapedType type) {
  auto zero = map->getAttrOfType<IntegerAttr>(subtractsZeroPointName);
  DenseElementsAttr bytes = zero && map.getNumDpsInputs() == 1
                                ? readConstant(map.getInputs()[0])
                                : nullptr;
  if (!bytes || !bytes.getElementType().isSignlessInteger(8) ||
      !type.getElementType().isInteger(16) ||
      bytes.size() != type.getNumElements() ||
      !map.getIndexingMapsArray()[0].isIdentity())
    return {};
  int64_t zeroPoint = zero.getValue().getSExtValue();
  SmallVector<int16_t> centred;
  for (int8_t byte : bytes.getValues<int8_t>())
    centred.push_back(static_cast<int16_t>(byte - zeroPoint));
  return DenseElementsAttr::get(type, ArrayRef(centred));
}

Attribute tflower::foldBody(linalg::GenericOp map,
                            ArrayRef<Attribute> arguments,
                            ArrayRef<int64_t> indices) {
  DenseMap<Value, Attribute> known;
  for (auto [argument, number] :
       llvm::zip(map.getBody()->getArguments(), arguments))
    known[argument] = number;
  auto get = [&](Value value) {
    Attribute constant = known.lookup(value);
    if (!constant)
      matchPattern(value, m_Constant(&constant));
    return constant;
  };
  for (Operation &op : map.getBody()->without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(), get);
    if (op.getNumRegions() > 0 || llvm::is_contained(operands, nullptr))
      return {};
    SmallVector<OpFoldResult> folded;
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      folded.push_back(Builder(map).getIndexAttr(indices[index.getDim()]));
    // Folding may change an op.
    else if (failed(OwningOpRef<Operation *>(op.clone())
                        ->fold(operands, folded)) ||
             folded.empty())
      return {};
    Attribute number = isa<Value>(folded[0]) ? get(cast<Value>(folded[0]))
                                             : cast<Attribute>(folded[0]);
    if (!isa_and_present<IntegerAttr, FloatAttr>(number))
      return {};
    known[op.getResult(0)] = number;
  }
  return get(map.getBody()->back().getOperand(0));
}

/// A reduction has the `running` value.
static Attribute foldElement(linalg::GenericOp map, ArrayRef<int64_t> indices,
                             Attribute running = {}) {
  SmallVector<Attribute> arguments;
  for (OpOperand *input : map.getDpsInputOperands()) {
    DenseElementsAttr values = readConstant(input->get());
    if (!values)
      return {};
    int64_t offset = 0;
    for (auto [size, index] :
         llvm::zip_equal(getShape(input->get()),
                         map.getMatchingIndexingMap(input).compose(indices)))
      offset = offset * size + index;
    arguments.push_back(values.getValues<Attribute>()[offset]);
  }
  arguments.push_back(running);
  return foldBody(map, arguments, indices);
}

static DenseElementsAttr foldTable(linalg::GenericOp map, ShapedType type) {
  auto ops = static_cast<int64_t>(map.getBody()->getOperations().size());
  if (type.getNumElements() > maxFolds / ops)
    return {};
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  SmallVector<Attribute> elements;
  for (int64_t offset : llvm::seq(type.getNumElements())) {
    elements.push_back(foldElement(map, delinearize(offset, strides)));
    if (!elements.back())
      return {};
  }
  return DenseElementsAttr::get(type, elements);
}

/// A reduction to one number, such as the check of constant indices.
static DenseElementsAttr foldToScalar(linalg::GenericOp op) {
  auto fill = op.getOutputs()[0].getDefiningOp<linalg::FillOp>();
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  auto ops = static_cast<int64_t>(op.getBody()->getOperations().size());
  Attribute running;
  if (!fill || !matchPattern(fill.value(), m_Constant(&running)) ||
      fill.value().getType() != getElementTypeOrSelf(op.getType(0)) ||
      ShapedType::isDynamicShape(ranges) ||
      llvm::product_of(ranges) > maxFolds / ops)
    return {};
  SmallVector<int64_t> strides = computeStrides(ranges);
  for (int64_t offset = 0; running && offset < llvm::product_of(ranges);
       ++offset)
    running = foldElement(op, delinearize(offset, strides), running);
  return running
             ? DenseElementsAttr::get(cast<ShapedType>(op.getType(0)), running)
             : nullptr;
}

static DenseElementsAttr foldSlice(tensor::ExtractSliceOp slice) {
  DenseElementsAttr values = readConstant(slice.getSource());
  if (!values || slice->getNumOperands() > 1 ||
      slice.getType().getNumElements() > maxFolds)
    return {};
  SmallVector<int64_t> strides = computeStrides(slice.getStaticSizes());
  SmallVector<Attribute> elements;
  for (int64_t position : llvm::seq(slice.getType().getNumElements())) {
    int64_t offset = 0;
    for (auto [size, start, step, index] : llvm::zip_equal(
             getShape(slice.getSource()), slice.getStaticOffsets(),
             slice.getStaticStrides(), delinearize(position, strides)))
      offset = offset * size + start + step * index;
    elements.push_back(values.getValues<Attribute>()[offset]);
  }
  return DenseElementsAttr::get(slice.getType(), elements);
}

static DenseElementsAttr foldGeneric(linalg::GenericOp map) {
  if (map.getNumResults() == 1 && map.getNumReductionLoops() > 0 &&
      getShape(map.getResult(0)).empty())
    return foldToScalar(map);
  if (!layer::isMap(map) || !map.getIndexingMapsArray().back().isIdentity())
    return {};
  auto type = cast<ShapedType>(map.getType(0));
  // Narrow weights stay as they are.
  if (!type.hasStaticShape() || type.getNumElements() == 0 ||
      map->hasAttr(widensName) || map->hasAttr(unpacksNibblesName))
    return {};
  DenseElementsAttr values = foldCentring(map, type);
  return values ? values : foldTable(map, type);
}

static void replaceByConstant(Operation *op, DenseElementsAttr values) {
  for (Operation *user : llvm::to_vector(op->getUsers()))
    if (isa<tensor::ExtractOp>(user) && values.getType().getRank() == 0) {
      ImplicitLocOpBuilder b(user->getLoc(), user);
      user->replaceAllUsesWith(
          arith::ConstantOp::create(b, values.getSplatValue<TypedAttr>()));
      user->erase();
    } else if (layer::isReshape(user) &&
               ShapedType::isStaticShape(getShape(user->getResult(0))))
      replaceByConstant(
          user, values.reshape(cast<ShapedType>(user->getResultTypes()[0])));
  ImplicitLocOpBuilder b(op->getLoc(), op);
  op->replaceAllUsesWith(arith::ConstantOp::create(b, values));
  op->erase();
}

void tflower::foldMaps(func::FuncOp function) {
  for (Operation *op : llvm::filter_to_vector(
           llvm::make_pointer_range(function.getOps()),
           llvm::IsaPred<linalg::GenericOp, tensor::ExtractSliceOp>)) {
    auto map = dyn_cast<linalg::GenericOp>(op);
    if (DenseElementsAttr values =
            map ? foldGeneric(map)
                : foldSlice(cast<tensor::ExtractSliceOp>(op)))
      replaceByConstant(op, values);
  }
}
