//===- QuantizationRules.cpp - What ops ask of quantised types ------------===//

#include "ShapeRules.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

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

static LogicalResult checkIntegerSVDF(SVDFOp op, ShapeAnalysis &shapes) {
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
  auto isWide = [](Value tensor) {
    return getStorageType(tensor.getType()).isInteger(16);
  };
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
        return isInteger && isWide(curve)
                   ? requireOutput(op, 0x1p-15, 0, shapes)
                   : success();
      })
      .Case<Conv2DOp, DepthwiseConv2DOp, FullyConnectedOp, TransposeConvOp>(
          [&](auto layer) {
            return isInteger
                       ? requireScalesAlong(layer.getFilter(),
                                            isa<DepthwiseConv2DOp>(op) ? 3 : 0,
                                            shapes)
                       : success();
          })
      .Case([&](BatchMatMulOp product) {
        if (isInteger &&
            !isTensorOf(product.getY().getType(), "qint8 quint8 qint16"))
          return LogicalResult(
              shapes.emitError()
              << "both operands have to be quantised, with one scale each");
        return success();
      })
      .Case([&](EmbeddingLookupOp lookup) {
        if (haveSameDataType({lookup.getInput(), lookup.getOutput()}) ||
            (isQuantized(lookup.getInput().getType()) &&
             isTensorOf(lookup.getType(), "float32")))
          return success();
        return LogicalResult(
            shapes.emitError()
            << "the output has to be float32, or of the table's type");
      })
      .Case<LSTMOp, UnidirectionalSequenceLSTMOp, BidirectionalSequenceLSTMOp,
            RNNOp, UnidirectionalSequenceRNNOp, BidirectionalSequenceRNNOp,
            SVDFOp>([&](auto) { return checkRecurrent(op, shapes); })
      .Default(success());
}

void tflower::addQuantizationRules(ShapeRules &rules) {
  rules.add<QuantizeOp, quant::StorageCastOp>(inferSameShape);
}
