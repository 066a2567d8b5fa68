//===- Elementwise.cpp - Lowers TOSA ops that broadcast -------------------===//
//
// Where two dynamic sizes meet, upstream branches and copies for each operand
// and axis, takes 0 against 1 to be 1, and does not notice a mismatch.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "tflower/Builders/Functions.h"
#include "tflower/Builders/Requantization.h"
#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tflower;

/// The sizes that the operands broadcast to, if those other than a static 1 are
/// all equal.
static Sizes getCommonSizes(ImplicitLocOpBuilder &b, ValueRange operands) {
  Sizes sizes = getSizes(b, operands.front());
  for (Value operand : operands.drop_front())
    for (auto [size, other] : llvm::zip_equal(sizes, getSizes(b, operand)))
      if (isOneInteger(size) || (isa<Attribute>(other) && !isOneInteger(other)))
        size = other;
  return sizes;
}

/// Checks the dynamic sizes of the operands, and stretches those that are 1.
static void broadcastAtRunTime(ImplicitLocOpBuilder &b, Operation *op,
                               MutableArrayRef<Value> operands) {
  auto sizes = llvm::map_to_vector(
      operands, [&](Value operand) { return getSizes(b, operand); });
  SmallVector<SmallVector<int64_t>> axes(operands.size());
  for (auto [axis, common] : llvm::enumerate(getCommonSizes(b, operands))) {
    SmallVector<size_t> meeting;
    for (auto [i, operandSizes] : llvm::enumerate(sizes))
      if (!isOneInteger(operandSizes[axis]))
        meeting.push_back(i);
    if (meeting.size() < 2)
      continue;

    Scalar target = Scalar::getIndex(b, common);
    for (size_t i : meeting)
      target = select(isEqual(target, 1), Scalar::getIndex(b, sizes[i][axis]),
                      target);
    for (size_t i : meeting) {
      if (isa<Attribute>(sizes[i][axis]))
        continue;
      Scalar size = Scalar::getIndex(b, sizes[i][axis]);
      cf::AssertOp::create(b, isEqual(size, target) | isEqual(size, 1),
                           getEscapedLayerName(op) +
                               ": the sizes do not broadcast on axis " +
                               std::to_string(axis));
      sizes[i][axis] = getAsOpFoldResult(Value(target));
      axes[i].push_back(static_cast<int64_t>(axis));
    }
  }
  for (auto [i, operand] : llvm::enumerate(operands))
    if (!axes[i].empty())
      operand = buildStretch(b, operand, sizes[i], axes[i]);
}

namespace {
struct Table {
  Value lower(Operation *op, ImplicitLocOpBuilder &b, ValueRange inputs,
              function_ref<Scalar(Scalars)> body) const {
    SmallVector<Value> operands(inputs);
    if (!sizesResolved)
      broadcastAtRunTime(b, op, operands);
    return buildMap(b, getCommonSizes(b, operands),
                    getElementTypeOrSelf(op->getResult(0)), operands, body);
  }

  template <typename Op>
  void add(Scalar (*body)(Scalars)) const {
    addTosaPattern<Op>(patterns, [*this, body](Op op, ImplicitLocOpBuilder &b) {
      return lower(op, b, op->getOperands(), body);
    });
  }

  RewritePatternSet &patterns;
  bool sizesResolved;
};
} // namespace

template <typename Op>
static Scalar apply(Scalars x) {
  return x[0].apply<Op>(x[1]);
}

template <typename Op, typename IntegerOp, typename PropagatingOp,
          typename IgnoringOp>
static void addExtremum(const Table &table) {
  addTosaPattern<Op>(table.patterns, [table](Op op, ImplicitLocOpBuilder &b) {
    return table.lower(op, b, op->getOperands(), [&](Scalars x) {
      if (!x[0].isFloat())
        return apply<IntegerOp>(x);
      return op.getNanMode() == tosa::NanPropagationMode::IGNORE
                 ? apply<IgnoringOp>(x)
                 : apply<PropagatingOp>(x);
    });
  });
}

static Value lowerClamp(tosa::ClampOp op, ImplicitLocOpBuilder &b) {
  auto low = dyn_cast<FloatAttr>(op.getMinVal());
  auto high = dyn_cast<FloatAttr>(op.getMaxVal());
  if (!low || op.getNanMode() != tosa::NanPropagationMode::PROPAGATE)
    return {};
  Value input = op.getInput();
  return buildMap(b, getSizes(b, input), low.getType(), input, [&](Scalars x) {
    Scalar raised = max(x[0], low.getValueAsDouble());
    return high.getValue().isInfinity() ? raised
                                        : min(raised, high.getValueAsDouble());
  });
}

static Value moveZeroPoint(tosa::RescaleOp op, ImplicitLocOpBuilder &b) {
  FailureOr<int64_t> from = op.getInputZeroPoint();
  FailureOr<int64_t> to = op.getOutputZeroPoint();
  if (failed(from) || failed(to))
    return {};
  Type type = getElementTypeOrSelf(op.getType());
  return *to == 0 ? buildSubtractZeroPoint(b, op.getInput(), *from, type)
                  : buildAddZeroPoint(b, op.getInput(), *to, type);
}

/// Upstream computes in 64 bits throughout, which few vector units can.
static Value lowerRescale(tosa::RescaleOp op, ImplicitLocOpBuilder &b) {
  if (op->hasAttr(movesZeroPointName))
    return moveZeroPoint(op, b);
  Type i32 = b.getI32Type();
  DenseIntElementsAttr shifts;
  if (op.getRoundingMode() != tosa::RoundingMode::DOUBLE_ROUND ||
      !op.getScale32() || op.getInputUnsigned() || op.getOutputUnsigned() ||
      getElementTypeOrSelf(op.getInput()) != i32 ||
      getElementTypeOrSelf(op.getType()) != i32 ||
      !matchPattern(op.getShift(), m_Constant(&shifts)))
    return {};
  auto getTable = [&](int64_t sign, int64_t offset) -> Value {
    return arith::ConstantOp::create(
        b, shifts.mapValues(i32, [&](const APInt &shift) {
          return shift.sext(32) * APInt(32, sign, true) +
                 APInt(32, offset, true);
        }));
  };
  auto areAllAbove = [&](int64_t bound) {
    return llvm::all_of(shifts,
                        [&](const APInt &shift) { return shift.sgt(bound); });
  };
  using layer::Rescaling;
  if (!areAllAbove(31))
    return buildRescale(b, Rescaling::Any, op.getInput(), op.getMultiplier(),
                        getTable(-1, 31));

  APInt floor;
  Operation *user = op->hasOneUse() ? *op->user_begin() : nullptr;
  bool isRectified = isa_and_present<tosa::MaximumOp>(user) &&
                     matchPattern(user->getOperand(1), m_ConstantInt(&floor)) &&
                     floor.isNonNegative();
  Rescaling form = !isRectified      ? Rescaling::Down
                   : areAllAbove(32) ? Rescaling::FarRectified
                                     : Rescaling::Rectified;
  return buildRescale(b, form, op.getInput(), op.getMultiplier(),
                      getTable(1, -32));
}

void tflower::addElementwisePatterns(RewritePatternSet &patterns,
                                     bool sizesResolved) {
  Table table{patterns, sizesResolved};
  table.add<tosa::AddOp>([](Scalars x) { return x[0] + x[1]; });
  table.add<tosa::SubOp>([](Scalars x) { return x[0] - x[1]; });
  table.add<tosa::PowOp>([](Scalars x) { return buildPower(x[0], x[1]); });
  table.add<tosa::SinOp>([](Scalars x) { return buildSine(x[0]); });
  table.add<tosa::CosOp>([](Scalars x) { return buildCosine(x[0]); });
  table.add<tosa::EqualOp>([](Scalars x) { return isEqual(x[0], x[1]); });
  table.add<tosa::GreaterOp>([](Scalars x) { return x[0] > x[1]; });
  table.add<tosa::GreaterEqualOp>([](Scalars x) { return x[0] >= x[1]; });
  table.add<tosa::LogicalAndOp>(apply<arith::AndIOp>);
  table.add<tosa::LogicalOrOp>(apply<arith::OrIOp>);
  table.add<tosa::LogicalXorOp>(apply<arith::XOrIOp>);
  table.add<tosa::BitwiseAndOp>(apply<arith::AndIOp>);
  table.add<tosa::BitwiseOrOp>(apply<arith::OrIOp>);
  table.add<tosa::BitwiseXorOp>(apply<arith::XOrIOp>);
  table.add<tosa::SelectOp>([](Scalars x) { return select(x[0], x[1], x[2]); });
  addExtremum<tosa::MaximumOp, arith::MaxSIOp, arith::MaximumFOp,
              arith::MaxNumFOp>(table);
  addExtremum<tosa::MinimumOp, arith::MinSIOp, arith::MinimumFOp,
              arith::MinNumFOp>(table);

  addTosaPattern<tosa::MulOp>(
      patterns, [table](tosa::MulOp op, ImplicitLocOpBuilder &b) -> Value {
        if (!matchPattern(op.getShift(), m_Zero()))
          return {};
        Type type = getElementTypeOrSelf(op.getType());
        return table.lower(op, b, {op.getInput1(), op.getInput2()},
                           [&](Scalars x) {
                             Scalar first = x[0].to(type);
                             return first * x[1].to(type);
                           });
      });
  addTosaPattern<tosa::ArithmeticRightShiftOp>(
      patterns,
      [table](tosa::ArithmeticRightShiftOp op, ImplicitLocOpBuilder &b) {
        return op.getRound() ? Value()
                             : table.lower(op, b, op->getOperands(),
                                           apply<arith::ShRSIOp>);
      });
  addTosaPattern<tosa::RescaleOp>(patterns, lowerRescale);
  addTosaPattern<tosa::ClampOp>(patterns, lowerClamp);
}
