//===- NarrowWeights.cpp - Integer weights of a float layer ---------------===//

#include "tflower/Dialect/TFL/NarrowWeights.h"
#include "tflower/Dialect/TFL/TFLOps.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::TFL;

/// The axis of an operand that the layer's output channels run along.
static std::optional<int64_t> getChannelAxis(OpOperand &operand,
                                             ArrayRef<int64_t> shape) {
  using Axis = std::optional<int64_t>;
  auto rank = static_cast<int64_t>(shape.size());
  auto ifFilter = [&](int64_t expectedRank, int64_t axis) {
    return operand.getOperandNumber() == 1 && rank == expectedRank ? Axis(axis)
                                                                   : Axis();
  };
  return TypeSwitch<Operation *, Axis>(operand.getOwner())
      .Case<FullyConnectedOp, SVDFOp>([&](auto) { return ifFilter(2, 0); })
      .Case<Conv2DOp, TransposeConvOp>([&](auto) { return ifFilter(4, 0); })
      .Case([&](DepthwiseConv2DOp) { return ifFilter(4, 3); })
      .Case([&](BatchMatMulOp op) {
        bool isOneMatrix =
            rank >= 2 && llvm::product_of(shape.drop_back(2)) == 1;
        return isOneMatrix ? ifFilter(rank, rank - (op.getAdjY() ? 2 : 1))
                           : Axis();
      })
      .Case<BidirectionalSequenceLSTMOp, BidirectionalSequenceRNNOp, LSTMOp,
            RNNOp, UnidirectionalSequenceLSTMOp, UnidirectionalSequenceRNNOp>(
          [&](auto) { return rank == 2 ? Axis(0) : Axis(); })
      .Default(Axis());
}

std::optional<NarrowWeights> NarrowWeights::read(OpOperand &operand) {
  Operation *op = operand.getOwner();
  auto constant = operand.get().getDefiningOp<QConstOp>();
  if (!constant || op->getNumResults() == 0 ||
      isQuantized(op->getResultTypes()[0]))
    return std::nullopt;
  std::optional<int64_t> axis =
      getChannelAxis(operand, constant.getValue().getShapedType().getShape());
  std::optional<NarrowWeights> weights =
      axis ? read(constant, *axis) : std::nullopt;
  return weights && weights->isBlockwise && !isa<FullyConnectedOp>(op)
             ? std::nullopt
             : weights;
}

std::optional<NarrowWeights> NarrowWeights::read(Value weights, int64_t axis) {
  auto constant = weights.getDefiningOp<QConstOp>();
  auto values =
      constant ? dyn_cast<DenseElementsAttr>(constant.getValue()) : nullptr;
  if (!values || values.empty() || isUnsigned(weights.getType()) ||
      !values.getElementType().isInteger(8))
    return std::nullopt;
  auto type = cast<quant::QuantizedType>(getElementTypeOrSelf(weights));
  ArrayRef<int64_t> shape = values.getType().getShape();
  NarrowWeights narrow{values, type.getStorageTypeIntegralWidth(), {}};
  auto isZero = [](const auto &zeroPoint) { return zeroPoint == 0; };

  if (auto uniform = dyn_cast<quant::UniformQuantizedType>(type)) {
    narrow.scales.assign(shape[axis], static_cast<float>(uniform.getScale()));
    return uniform.getZeroPoint() == 0 ? std::optional(narrow) : std::nullopt;
  }
  if (auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    narrow.scales.assign(perAxis.getScales().begin(),
                         perAxis.getScales().end());
    bool fits = perAxis.getQuantizedDimension() == axis &&
                llvm::all_of(perAxis.getZeroPoints(), isZero);
    return fits ? std::optional(narrow) : std::nullopt;
  }
  auto blocks = dyn_cast<quant::UniformQuantizedSubChannelType>(type);
  if (!blocks || shape.size() != 2 || axis != 0 ||
      blocks.getScales().getType().getDimSize(0) != shape[0] ||
      !blocks.getScales().getElementType().isF32() ||
      !blocks.getZeroPoints().isSplat() ||
      !isZero(blocks.getZeroPoints().getSplatValue<APInt>()))
    return std::nullopt;
  llvm::append_range(narrow.scales, blocks.getScales().getValues<float>());
  narrow.blocks = blocks.getScales().getType().getDimSize(1);
  narrow.isBlockwise = true;
  return narrow;
}
