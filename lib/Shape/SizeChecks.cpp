//===- SizeChecks.cpp - Conditions on sizes, and their messages -----------===//

#include "tflower/Shape/ShapeAnalysis.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::tflower;

std::string tflower::getLayerName(Operation *op) {
  if (isa<func::FuncOp>(op))
    return "the inputs";
  if (auto named = op->getLoc()->findInstanceOf<NameLoc>())
    return named.getName().str();
  std::string name = op->getName().getStringRef().str();
  if (auto source = op->getLoc()->findInstanceOf<FileLineColLoc>())
    name += " at line " + std::to_string(source.getLine());
  return name;
}

std::string tflower::getEscapedLayerName(Operation *op) {
  std::string escaped;
  for (char letter : getLayerName(op))
    escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

/// Fills the holes of `problem`. Formulas go between `open` and `close`.
static std::string describe(StringRef problem, ArrayRef<Extent> sizes,
                            StringRef open, StringRef close) {
  std::string text;
  for (const Extent &size : sizes) {
    auto [front, back] = problem.split("{}");
    text += front;
    problem = back;
    std::string formula = size.getFormula();
    if (size.getConstant())
      text += formula;
    else
      text += formula.empty() ? "?" : (open + formula + close).str();
  }
  return text + problem.str();
}

ArrayRef<SizeCheck> ShapeAnalysis::getChecks(Operation *op) const {
  auto found = checks.find(op);
  return found == checks.end() ? ArrayRef<SizeCheck>() : found->second;
}

InFlightDiagnostic ShapeAnalysis::emitError() {
  hasFailed = true;
  return mlir::emitError(current->getLoc());
}

void ShapeAnalysis::require(const Extent &condition, const Twine &problem,
                            ArrayRef<Extent> sizes) {
  if (hasFailed || isProven(condition))
    return;
  if (condition == 0)
    emitError() << describe(problem.str(), sizes, "", "");
  else
    checks[current].push_back(
        {condition, getEscapedLayerName(current) + ": " +
                        describe(problem.str(), sizes, "{", "}")});
}

Extent ShapeAnalysis::requireEqual(const Extent &a, const Extent &b,
                                   const Twine &problem) {
  require(isEqual(a, b), problem, {a, b});
  auto getCost = [](const Extent &size) {
    return std::tuple(!size.getConstant(), !size.followsFromInputSizes(),
                      size.getKey());
  };
  return getCost(a) <= getCost(b) ? a : b;
}

void ShapeAnalysis::requireNonNegative(ArrayRef<Extent> sizes,
                                       const Twine &what) {
  for (const Extent &size : sizes)
    require(isAtLeast(size, 0), what + " is negative: {}", size);
}

FailureOr<Shape> ShapeAnalysis::requireSameShape(ValueRange tensors) {
  if (tensors.empty())
    return emitError() << "needs at least one operand";
  Shape shape = getShape(tensors.front());
  for (Value tensor : tensors.drop_front()) {
    Shape other = getShape(tensor);
    if (other.size() != shape.size())
      return emitError() << "the operands have ranks " << shape.size()
                         << " and " << other.size();
    for (auto [axis, size] : llvm::enumerate(shape))
      size = requireEqual(size, other[axis],
                          "the operands have sizes {} and {} on axis " +
                              Twine(axis));
  }
  return shape;
}

Shape ShapeAnalysis::requireBroadcastable(ArrayRef<Extent> a,
                                          ArrayRef<Extent> b) {
  size_t rank = std::max(a.size(), b.size());
  Shape shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    auto getSize = [&](ArrayRef<Extent> sizes) {
      size_t missing = rank - sizes.size();
      return axis < missing ? Extent(1) : sizes[axis - missing];
    };
    Extent x = getSize(a);
    Extent y = getSize(b);
    require(either(isEqual(x, y), either(isEqual(x, 1), isEqual(y, 1))),
            "sizes {} and {} do not broadcast on axis " + Twine(axis), {x, y});
    shape.push_back(broadcast(x, y));
  }
  return shape;
}
