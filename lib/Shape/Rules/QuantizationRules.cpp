//===- QuantizationRules.cpp - What ops ask of quantised types ------------===//

#include "ShapeRules.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static bool isWide(Value tensor) {
  return getStorageType(tensor.getType()).isInteger(16);
}

/// 0 unless the tensor is quantised, with one scale.
static int64_t getZeroPoint(Value tensor) {
  auto type =
      dyn_cast<quant::UniformQuantizedType>(getElementTypeOrSelf(tensor));
  return type ? type.getZeroPoint() : 0;
}

static LogicalResult requireSymmetricInt16(Operation *op,
                                           ShapeAnalysis &shapes) {
  for (Value tensor : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (isWide(tensor) && getZeroPoint(tensor) != 0)
      return shapes.emitError()
             << "an int16 tensor needs the zero point 0, not "
             << getZeroPoint(tensor);
  return success();
}

/// For an op that copies elements of `sources`, and that LiteRT refuses if that
/// would change their meaning.
static LogicalResult requireOneQuantization(Operation *op, ValueRange sources,
                                            ShapeAnalysis &shapes) {
  for (Value source : sources)
    for (Value result : op->getResults())
      if (getElementTypeOrSelf(source) != getElementTypeOrSelf(result))
        return shapes.emitError() << "the output needs the scale and the zero "
                                     "point of the values that it takes over";
  return success();
}

/// Some kernels can only write one scale, and one zero point for a signed type.
static LogicalResult requireOutput(Operation *op, double scale,
                                   int64_t zeroPoint, ShapeAnalysis &shapes) {
  auto type = dyn_cast<quant::UniformQuantizedType>(
      getElementTypeOrSelf(op->getResult(0)));
  if (isQuantized(op->getOperand(0).getType()) != (type != nullptr))
    return shapes.emitError()
           << "the input and the output have to be both quantised, or neither";
  if (!type)
    return success();
  zeroPoint += type.isSigned() ? 0 : 128;
  if (std::abs(type.getScale() / scale - 1) <= 1e-3 &&
      type.getZeroPoint() == zeroPoint)
    return success();
  return shapes.emitError() << "the output needs the scale " << scale
                            << " and the zero point " << zeroPoint;
}

static LogicalResult requireScalesAlong(Value weights, int64_t axis,
                                        ShapeAnalysis &shapes) {
  auto type = dyn_cast<quant::UniformQuantizedPerAxisType>(
      getElementTypeOrSelf(weights));
  if (!type || type.getQuantizedDimension() == axis)
    return success();
  return shapes.emitError()
         << "the filter has its scales along axis "
         << type.getQuantizedDimension() << " instead of " << axis;
}

template <typename Op>
static LogicalResult checkIntegerLayer(Op op, ShapeAnalysis &shapes) {
  bool hasWideInput = isWide(op.getInput());
  if (isWide(op.getFilter()) && !(hasWideInput && isa<FullyConnectedOp>(*op)))
    return shapes.emitError() << "only a fully connected layer with an int16 "
                                 "input can have int16 weights";
  bool hasBias = !isAbsent(op.getBias());
  bool hasLongBias = isTensorOf(op.getBias().getType(), "int64");
  if (hasLongBias && !hasWideInput)
    return shapes.emitError() << "an 8-bit layer needs an int32 bias";

  auto asked = op->template getAttrOfType<StringAttr>("quantized_bias_type");
  if (asked && hasWideInput &&
      (hasBias ? asked != (hasLongBias ? "INT64" : "INT32")
               : asked != "INT32" && asked != "INT64"))
    return shapes.emitError()
           << "quantized_bias_type is " << asked.getValue()
           << ", and has to be INT32 or INT64, as the bias is";
  return requireScalesAlong(op.getFilter(), isa<DepthwiseConv2DOp>(*op) ? 3 : 0,
                            shapes);
}

static LogicalResult checkLookup(EmbeddingLookupOp op, ShapeAnalysis &shapes) {
  Value table = op.getInput();
  if (haveSameDataType({table, op.getOutput()}))
    return success();
  if (!isQuantized(table.getType()) || isWide(table) ||
      !isTensorOf(op.getType(), "float32"))
    return shapes.emitError()
           << "the output needs the table's type, or float32 "
              "if that is quantised to 4 or 8 bits";
  // LiteRT starts each row at a whole byte, where the file does not.
  if (isTensorOf(table.getType(), "qint4 qint4/axis")) {
    Shape shape = shapes.getShape(table);
    Extent row = product(ArrayRef(shape).drop_front());
    shapes.require(isEqual(floorDiv(row, 2) * 2, row),
                   "a row of an int4 table needs an even length, not {}", row);
  }
  return success();
}

static LogicalResult checkIntegerSVDF(SVDFOp op, ShapeAnalysis &shapes) {
  if (!llvm::is_contained({"NONE", "RELU"}, op.getFusedActivationFunction()))
    return shapes.emitError() << "a quantised SVDF cannot apply "
                              << op.getFusedActivationFunction();
  auto is = [&](unsigned operand, StringRef types) {
    return isTensorOf(op.getOperand(operand).getType(), types);
  };
  if (is(1, "qint8") && is(2, "qint16") && is(4, "qint16") &&
      (isAbsent(op.getOperand(3)) || is(3, "int32 qint32")) &&
      isTensorOf(op.getResult(0).getType(), "qint8"))
    return success();
  return shapes.emitError()
         << "a quantised SVDF needs int8 feature weights and output, and int16 "
            "time weights and state";
}

static LogicalResult checkRecurrent(Operation *op, ShapeAnalysis &shapes) {
  bool isInteger = isQuantized(op->getOperand(0).getType());
  if (!llvm::all_of(op->getResultTypes(),
                    [&](Type type) { return isQuantized(type) == isInteger; }))
    return shapes.emitError()
           << "the input and the outputs have to be all quantised, or none";
  if (!isInteger && llvm::any_of(op->getOperandTypes(), [](Type type) {
        return isTensorOf(type, "int32 qint32");
      }))
    return shapes.emitError() << "a float layer cannot have an int32 operand";
  if (!isInteger)
    return success();
  if (auto svdf = dyn_cast<SVDFOp>(op))
    return checkIntegerSVDF(svdf, shapes);

  const RecurrentPlan::Direction &direction =
      shapes.getPlan<RecurrentPlan>(op->getResult(0)).directions[0];
  bool fits = op->hasAttr("effective_hidden_scale_intermediate") &&
              direction.cellSize.getConstant();
  auto expect = [&](Value tensor, StringRef types) {
    fits &= !tensor || isTensorOf(tensor.getType(), types);
  };
  for (const RecurrentPlan::Gate &gate : direction.gates) {
    expect(gate.weights, "qint8");
    expect(gate.recurrentWeights, "qint8");
    expect(gate.peephole, "qint16");
    expect(gate.gain, "qint16");
    expect(gate.bias, "int32 qint32");
  }
  if (direction.gates.front().gain)
    for (StringRef gate :
         ArrayRef(lstmGateNames).take_back(direction.gates.size()))
      fits &= op->hasAttr(("input_to_" + gate + "_intermediate").str());
  for (NamedAttribute attribute : op->getAttrs())
    if (attribute.getName().getValue().ends_with("_intermediate")) {
      auto type = dyn_cast<TypeAttr>(attribute.getValue());
      fits &= type && isTensorOf(type.getValue(), "qint8 qint16");
    }
  expect(direction.projection, "qint8");
  expect(direction.projectionBias, "int32 qint32");
  expect(direction.hidden, "qint8");
  expect(direction.cell, "qint16");
  if (!fits)
    return shapes.emitError() << "a quantised LSTM needs int8 weights, an "
                                 "int16 cell and five intermediates";
  double exponent = std::log2(
      cast<quant::UniformQuantizedType>(getElementTypeOrSelf(direction.cell))
          .getScale());
  if (std::abs(exponent - std::round(exponent)) >= 1e-3 || exponent < -15.5 ||
      exponent > -8.5)
    return shapes.emitError() << "the cell state's scale has to be a power of "
                                 "two from 2^-15 to 2^-9";
  return success();
}

LogicalResult tflower::checkQuantization(Operation *op, ShapeAnalysis &shapes) {
  bool isInteger =
      op->getNumResults() > 0 && isQuantized(op->getResultTypes()[0]);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](SoftmaxOp softmax) {
        if (isWide(softmax.getInput()) && !isWide(softmax))
          return LogicalResult(shapes.emitError()
                               << "an int16 input needs an int16 output");
        if (isWide(softmax.getInput()))
          return requireOutput(op, 0x1p-15, 0, shapes);
        return isWide(softmax) ? requireOutput(op, 0x1p-16, INT16_MIN, shapes)
                               : requireOutput(op, 0x1p-8, INT8_MIN, shapes);
      })
      .Case([&](LogSoftmaxOp) {
        return requireOutput(op, 0x1p-4, INT8_MAX, shapes);
      })
      .Case([&](L2NormalizationOp) {
        return requireOutput(op, 0x1p-7, 0, shapes);
      })
      .Case<LogisticOp, TanhOp>([&](auto curve) {
        if (!isInteger || !isWide(curve))
          return success();
        return failure(failed(requireOutput(op, 0x1p-15, 0, shapes)) ||
                       failed(requireSymmetricInt16(op, shapes)));
      })
      .Case<ConcatenationOp, EluOp, ExpOp, LogOp, MulOp, RsqrtOp>(
          [&](auto) { return requireSymmetricInt16(op, shapes); })
      .Case<BatchToSpaceNdOp, ExpandDimsOp, FillOp, MirrorPadOp, ReduceMaxOp,
            ReduceMinOp, SpaceToBatchNdOp, UnpackOp>([&](auto move) {
        return requireOneQuantization(op, move.getInput(), shapes);
      })
      .Case([&](PackOp pack) {
        return requireOneQuantization(op, pack.getValues(), shapes);
      })
      .Case([&](PadV2Op pad) {
        return requireOneQuantization(op, pad.getConstantValues(), shapes);
      })
      .Case([&](ZerosLikeOp zeros) -> LogicalResult {
        if (getZeroPoint(zeros) != 0)
          return shapes.emitError() << "the output needs the zero point 0";
        return success();
      })
      .Case([&](PReluOp prelu) -> LogicalResult {
        std::string slopes =
            isWide(prelu) ? "qint8" : getDataTypeName(prelu.getType());
        if (!isTensorOf(prelu.getRhs().getType(), slopes))
          return shapes.emitError() << "the slopes have to be " << slopes;
        return success();
      })
      .Case<Conv2DOp, DepthwiseConv2DOp, FullyConnectedOp, TransposeConvOp>(
          [&](auto layer) {
            return isInteger ? checkIntegerLayer(layer, shapes) : success();
          })
      .Case([&](BatchMatMulOp product) {
        if (isInteger &&
            !isTensorOf(product.getY().getType(), "qint8 quint8 qint16"))
          return LogicalResult(
              shapes.emitError()
              << "both operands have to be quantised, with one scale each");
        if (isInteger && isWide(product.getY()) && !isWide(product))
          return LogicalResult(shapes.emitError()
                               << "cannot multiply 8 bits by 16");
        return success();
      })
      .Case(
          [&](EmbeddingLookupOp lookup) { return checkLookup(lookup, shapes); })
      .Case<LSTMOp, UnidirectionalSequenceLSTMOp, BidirectionalSequenceLSTMOp,
            RNNOp, UnidirectionalSequenceRNNOp, BidirectionalSequenceRNNOp,
            SVDFOp>([&](auto) { return checkRecurrent(op, shapes); })
      .Default(success());
}

void tflower::addQuantizationRules(ShapeRules &rules) {
  rules.add<QuantizeOp, quant::StorageCastOp>(inferSameShape);
}
