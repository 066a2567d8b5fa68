//===- Layout.cpp - Lowers ops that rearrange whole tensors ---------------===//

#include "Quantized/Quantization.h"

using namespace mlir;
using namespace mlir::tflower;
using namespace mlir::TFL;

static Tensor lowerReshape(Operation *op, Emitter &e) {
  return e.reshape(e[op->getOperand(0)], e.getShape(op->getResult(0)));
}

static Tensor lowerTranspose(TransposeOp op, Emitter &e) {
  return e.transpose(e[op.getInput()], e.getPlan<AxesPlan>(op).axes);
}

/// LiteRT joins uint8 tensors of different scales, and converts them in floats.
/// It only copies int16 tensors.
static Tensor matchScale(Value operand, Value result, Emitter &e) {
  if (getElementTypeOrSelf(operand) == getElementTypeOrSelf(result))
    return e[operand];
  Quantization source(operand);
  Quantization target(result);
  if (source.width != 8)
    return e[operand];
  float factor = source.scale * (1 / target.scale);
  int64_t shift = source.wasUnsigned ? 128 : 0;
  float bias = static_cast<float>(-source.zeroPoint - shift) * factor;
  return lookUp(
      e[operand],
      [&](int64_t stored) {
        float scaled = static_cast<float>(stored + shift) * factor;
        return std::round(scaled + bias) + static_cast<float>(target.zeroPoint);
      },
      e);
}

static Tensor lowerJoin(Operation *op, Emitter &e) {
  Value result = op->getResult(0);
  int64_t axis = e.getPlan<AxisPlan>(result).axis;
  Tensors parts;
  for (Value operand : op->getOperands()) {
    Shape shape = e.getShape(operand);
    if (shape.size() < e.getShape(result).size())
      shape.insert(shape.begin() + axis, 1);
    parts.push_back(e.reshape(
        isa<ConcatenationOp>(op) ? matchScale(operand, result, e) : e[operand],
        shape));
  }
  return e.concatenate(parts, axis);
}

static Tensor lowerPad(Operation *op, Emitter &e) {
  Tensor x = e[op->getOperand(0)];
  Tensor value = isa<PadV2Op>(op) ? e[op->getOperand(2)]
                                  : getPadValue(op->getResult(0), e);
  return e.pad(x, e.getPlan<PadPlan>(op->getResult(0)), value);
}

void tflower::addLayoutLowerings(Lowerings &lowerings) {
  lowerings.add<ReshapeOp, SqueezeOp, ExpandDimsOp>(lowerReshape);
  lowerings.add<TransposeOp>(lowerTranspose);
  lowerings.add<ConcatenationOp, PackOp>(lowerJoin);
  lowerings.add<PadOp, PadV2Op>(lowerPad);
}
