//===- SizeLimits.cpp - Checks that keep sizes within bounds --------------===//

#include "SizeLimits.h"
#include "tflower/Dialect/TFL/TFLOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace mlir::tflower;

constexpr int64_t tooManyElements = int64_t{1} << 31;
constexpr StringLiteral elementsProblem =
    "a tensor would have 2^31 elements or more";
constexpr int64_t maxBytes = int64_t{64} << 30;
constexpr StringLiteral memoryProblem =
    "the tensors of a call would take more than 64 GiB";

static bool isFoundBy(Operation *op, const Extent &size,
                      DenseSet<const Atom *> &seen) {
  if (size.followsFromInputSizes())
    return false;
  for (const Extent::Term &term : size.getTerms())
    for (const Atom *atom : term.factors)
      if (seen.insert(atom).second &&
          ((atom->value && atom->value.getDefiningOp() == op) ||
           llvm::any_of(atom->operands, [&](const Extent &operand) {
             return isFoundBy(op, operand, seen);
           })))
        return true;
  return false;
}

/// Whether only running `op` tells one of the sizes.
static bool isFoundBy(Operation *op, const Shape &shape) {
  DenseSet<const Atom *> seen;
  return llvm::any_of(
      shape, [&](const Extent &size) { return isFoundBy(op, size, seen); });
}

static bool followsFromInputSizes(const Shape &shape) {
  return llvm::all_of(shape, std::mem_fn(&Extent::followsFromInputSizes));
}

/// The product of the static sizes, in which 0 counts as 1.
static int64_t countStaticElements(const Shape &shape) {
  int64_t count = 1;
  for (const Extent &size : shape)
    count = std::min(count * std::clamp<int64_t>(size.getConstant().value_or(1),
                                                 1, tooManyElements),
                     tooManyElements);
  return count;
}

void SizeLimits::require(Scalar holds, Operation *op, const Twine &problem) {
  cf::AssertOp::create(b, holds,
                       getEscapedLayerName(op) + ": " + problem.str());
}

LogicalResult SizeLimits::limitElements(Operation *op, Value tensor) {
  Shape shape = shapes.getShape(tensor);
  if (isFoundBy(op, shape))
    return success();
  int64_t known = countStaticElements(shape);
  if (known == tooManyElements)
    return emitError(op->getLoc(), elementsProblem);
  std::vector<Extent::Key> key;
  for (const Extent &size : shape)
    key.push_back(size.getKey());
  if (getConstants(shape) || limitedShapes.count(key))
    return success();

  b.setLoc(op->getLoc());
  b.setInsertionPoint(op);
  if (op == function || op->getParentOp() == function) {
    limitedShapes.insert(key);
    if (followsFromInputSizes(shape))
      materializer.hoist(b, 0);
  } else if (llvm::any_of(op->getOperands(), [&](Value operand) {
               return isa<TensorType>(operand.getType()) &&
                      shapes.getShape(operand) == shape;
             })) {
    return success();
  }
  SmallVector<Value> sizes;
  for (const Extent &size : shape)
    if (!size.getConstant())
      sizes.push_back(materializer.get(b, b.getLoc(), size));
  Scalar count = Scalar::getIndex(b, known);
  for (Value size : sizes)
    count = min(count * clamp({b, size}, 1, tooManyElements), tooManyElements);
  require(count < tooManyElements, op, elementsProblem);
  return success();
}

void SizeLimits::limitContents(OpResult result) {
  std::optional<Shape> contents = shapes.getTrackedContents(result);
  if (!contents)
    return;
  Operation *op = result.getOwner();
  unsigned width = cast<ShapedType>(result.getType()).getElementTypeBitWidth();
  for (const Extent &element : *contents) {
    if (width == 1 || element.getConstant() || element.readsElements())
      continue;
    Bounds bounds = element.getBounds();
    bool fits = width == 64
                    ? bounds.min > -INT64_MAX && bounds.max < INT64_MAX
                    : bounds.min >= INT32_MIN && bounds.max <= INT32_MAX;
    if (fits || limitedContents.count({element.getKey(), width}))
      continue;
    b.setLoc(op->getLoc());
    b.setInsertionPointAfter(op);
    if (op->getParentOp() == function) {
      limitedContents.insert({element.getKey(), width});
      materializer.hoist(b, element);
    }
    Scalar value(b, materializer.get(b, b.getLoc(), element));
    Scalar holds = value >= std::max(bounds.min, llvm::minIntN(width));
    holds = holds & (value <= std::min(bounds.max, llvm::maxIntN(width)));
    require(holds, op, "its arithmetic on sizes overflows");
  }
}

//===----------------------------------------------------------------------===//
// Memory
//
// Tensors with the same dynamic sizes are a family. Which of them are alive at
// once is known at compile time, so a family's peak is a constant times those
// sizes. The peaks are added up, which takes a few ops for each family.
//===----------------------------------------------------------------------===//

/// The results that a call has to find memory for.
static SmallVector<Value> getComputedTensors(Operation *op) {
  if (!isa_and_present<TFL::TFLDialect>(op->getDialect()) ||
      isa<TFL::ConstOp, TFL::QConstOp, TFL::NoValueOp>(op))
    return {};
  return op->getResults();
}

/// The last op of `block` that uses `tensor`, or has a region that does.
static Operation *findLastUser(Block &block, Value tensor) {
  Operation *last =
      isa<OpResult>(tensor) ? tensor.getDefiningOp() : &block.front();
  for (Operation *user : tensor.getUsers())
    if (user = block.findAncestorOpInBlock(*user); last->isBeforeInBlock(user))
      last = user;
  return last;
}

SizeLimits::Family SizeLimits::getFamily(Value tensor) {
  Family family;
  for (const Extent &size : shapes.getShape(tensor))
    if (!size.getConstant())
      family.push_back(size.getKey());
  llvm::sort(family);
  return family;
}

int64_t SizeLimits::getBytes(Value tensor) {
  Type type = TFL::getStorageType(tensor.getType());
  int64_t parts = 1;
  if (auto complex = dyn_cast<ComplexType>(type)) {
    type = complex.getElementType();
    parts = 2;
  }
  int64_t bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
  return parts * llvm::divideCeilSigned(bits, 8) *
         countStaticElements(shapes.getShape(tensor));
}

void SizeLimits::findPeaks(Block &block, BytesByFamily &alive) {
  DenseMap<Operation *, SmallVector<Value, 2>> dying;
  auto add = [&](Value tensor) {
    Family family = getFamily(tensor);
    alive[family] += getBytes(tensor);
    peaks[family] = std::max(peaks[family], alive[family]);
    dying[findLastUser(block, tensor)].push_back(tensor);
  };
  llvm::for_each(block.getArguments(), add);
  for (Operation &op : block) {
    if (isa<TFL::IfOp, TFL::WhileOp>(op))
      for (Region &region : op.getRegions())
        findPeaks(region.front(), alive);
    llvm::for_each(getComputedTensors(&op), add);
    for (Value tensor : dying.lookup(&op))
      alive[getFamily(tensor)] -= getBytes(tensor);
  }
}

Scalar SizeLimits::addFamily(Scalar total, Value tensor,
                             std::set<Family> &counted) {
  Family family = getFamily(tensor);
  if (!counted.insert(family).second)
    return total;
  Scalar bytes = Scalar::getIndex(b, peaks[family]);
  for (const Extent &size : shapes.getShape(tensor))
    if (!size.getConstant())
      bytes = bytes * Scalar(b, materializer.get(b, b.getLoc(), size));
  return total + bytes;
}

void SizeLimits::limitMemoryInPlace(Block &block, Value total,
                                    std::set<Family> counted) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (isa<TFL::IfOp, TFL::WhileOp>(op)) {
      for (Region &region : op->getRegions())
        limitMemoryInPlace(region.front(), total, counted);
      continue;
    }
    for (Value tensor : getComputedTensors(op)) {
      if (counted.count(getFamily(tensor)) ||
          isFoundBy(op, shapes.getShape(tensor)))
        continue;
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      total = addFamily({b, total}, tensor, counted);
      require(Scalar(b, total) <= maxBytes, op, memoryProblem);
    }
  }
}

LogicalResult SizeLimits::limitMemory() {
  Block &body = function.front();
  BytesByFamily alive;
  findPeaks(body, alive);
  if (peaks[{}] > maxBytes)
    return emitError(function.getLoc(), memoryProblem);

  SmallVector<Value> tensors(body.getArguments());
  for (Operation &op : body)
    llvm::append_range(tensors, getComputedTensors(&op));
  b.setLoc(function.getLoc());
  materializer.hoist(b, 0);
  Scalar total = Scalar::getIndex(b, peaks[{}]);
  std::set<Family> counted{Family()};
  for (Value tensor : tensors)
    if (followsFromInputSizes(shapes.getShape(tensor)))
      total = addFamily(total, tensor, counted);
  if (counted.size() > 1)
    cf::AssertOp::create(b, total <= maxBytes, memoryProblem);
  limitMemoryInPlace(body, total, std::move(counted));
  return success();
}
