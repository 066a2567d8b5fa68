//===- Evaluator.cpp - Emits a group's inlined ops as vector code ---------===//

#include "Evaluator.h"
#include "Approximations.h"
#include "Intrinsics.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tflower;

static bool isVector(const Lanes &lanes) {
  return isa<VectorType>(lanes.value.getType());
}

static bool isUniform(const Lanes &lanes) {
  return !lanes.isRamp && !isVector(lanes);
}

Scalar Evaluator::materialize(const Lanes &lanes) {
  Scalar spread = kernel.spread(lanes.value, width);
  if (!lanes.isRamp || width == 1)
    return spread;
  Value steps = arith::ConstantOp::create(
      kernel, DenseIntElementsAttr::get(cast<VectorType>(spread.getType()),
                                        llvm::to_vector(llvm::seq(width))));
  return spread + Scalar(kernel, steps);
}

Lanes Evaluator::add(const Lanes &a, const Lanes &b) {
  if (!isVector(a) && !isVector(b) && !(a.isRamp && b.isRamp))
    return {a.value + b.value, a.isRamp || b.isRamp};
  Scalar first = materialize(a);
  return {first + materialize(b)};
}

Lanes Evaluator::scale(const Lanes &lanes, Scalar factor) {
  if (matchPattern(Value(factor), m_One()))
    return lanes;
  if (isUniform(lanes))
    return {lanes.value * factor};
  Scalar first = materialize(lanes);
  return {first * kernel.spread(factor, width)};
}

void Evaluator::separate(Value tensor, Position &position, size_t count) {
  size_t rank = getShape(tensor).size();
  while (position.trailing.size() < count) {
    auto axis = static_cast<int64_t>(rank - position.trailing.size() - 1);
    Lanes index = position.leading;
    if (llvm::all_of(getShape(tensor).take_front(axis),
                     [](int64_t size) { return size == 1; })) {
      position.leading = {kernel.getIndex(0)};
    } else if (getShape(tensor)[axis] == 1) {
      index = {kernel.getIndex(0)};
    } else {
      int64_t known = getShape(tensor)[axis];
      bool staysInRow =
          isUniform(index) || (ShapedType::isStatic(known) && index.period &&
                               known % index.period == 0);
      Scalar offset = staysInRow ? index.value : materialize(index);
      Scalar size = kernel.getSize(tensor, axis);
      size = staysInRow ? size : kernel.spread(size, width);
      position.leading = {offset.apply<arith::DivUIOp>(size)};
      Scalar rest = offset - position.leading.value * size;
      index =
          staysInRow ? Lanes{rest, index.isRamp, index.period} : Lanes{rest};
    }
    position.trailing.insert(position.trailing.begin(), index);
  }
}

void Evaluator::merge(Value tensor, Position &position, size_t count) {
  size_t rank = getShape(tensor).size();
  if (position.trailing.size() == rank)
    position.leading = {kernel.getIndex(0)};
  while (position.trailing.size() > count) {
    auto axis = static_cast<int64_t>(rank - position.trailing.size());
    Lanes index = position.trailing.front();
    position.trailing.erase(position.trailing.begin());
    position.leading =
        matchPattern(Value(position.leading.value), m_Zero()) &&
                isUniform(position.leading)
            ? index
            : add(scale(position.leading, kernel.getSize(tensor, axis)), index);
    int64_t size = getShape(tensor)[axis];
    if (index.isRamp && position.leading.isRamp && ShapedType::isStatic(size))
      position.leading.period =
          index.period && size % index.period == 0 ? index.period : size;
  }
}

Position Evaluator::getSourcePosition(Operation *view, Position position) {
  Value result = view->getResult(0);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view)) {
    separate(result, position, getShape(result).size());
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    Position source;
    auto *next = position.trailing.begin();
    for (auto [axis, start, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides())) {
      Lanes index{kernel.pass(Scalar::getIndex(kernel.host, start))};
      if (!dropped.test(axis))
        index = add(
            index,
            scale(*next++, kernel.pass(Scalar::getIndex(kernel.host, stride))));
      source.trailing.push_back(index);
    }
    return source;
  }
  if (isa<tensor::CastOp>(view))
    return position;

  if (auto axes = matchAxes(view);
      axes && position.trailing.size() == getShape(result).size()) {
    Position source{{},
                    SmallVector<Lanes, 4>(getShape(view->getOperand(0)).size(),
                                          {kernel.getIndex(0)})};
    for (auto [from, to] : *axes)
      source.trailing[from] = position.trailing[to];
    if (!source.trailing.empty())
      return source;
  }

  // Any other reshape keeps the indices of the last axes, as far as it keeps
  // the axes.
  SmallVector<ReassociationIndices> groups =
      isa<tensor::ExpandShapeOp>(view)
          ? cast<tensor::ExpandShapeOp>(view).getReassociationIndices()
          : cast<tensor::CollapseShapeOp>(view).getReassociationIndices();
  size_t kept = 0;
  bool untouched = true;
  for (auto [from, to] : llvm::zip(llvm::reverse(getShape(view->getOperand(0))),
                                   llvm::reverse(getShape(result)))) {
    untouched &=
        groups[groups.size() - 1 - std::min(kept, groups.size() - 1)].size() ==
        1;
    if (!untouched && (ShapedType::isDynamic(from) || from != to))
      break;
    ++kept;
  }
  merge(result, position, kept);
  return position;
}

Lanes Evaluator::evaluateScalarOp(Operation *op, ArrayRef<Lanes> operands) {
  if (isa<arith::AddIOp>(op))
    return add(operands[0], operands[1]);
  bool uniform = llvm::all_of(operands, isUniform) || width == 1;
  auto values = llvm::map_to_vector(operands, [&](const Lanes &operand) {
    return Value(uniform ? operand.value : materialize(operand));
  });
  if (values.size() == 1)
    if (Scalar quick = approximate(kernel, op, {kernel, values[0]});
        Value(quick))
      return {quick};
  Type type = op->getResult(0).getType();
  OperationState state(kernel.getLoc(), op->getName(), values,
                       uniform ? type : VectorType::get(width, type),
                       op->getAttrs());
  return {{kernel, kernel.OpBuilder::create(state)->getResult(0)}};
}

Scalar Evaluator::evaluateColumns(OpOperand &use, Scalar column) {
  auto map = cast<linalg::LinalgOp>(use.getOwner());
  Position source;
  for (AffineExpr index : map.getMatchingIndexingMap(&use).getResults()) {
    auto fixed = dyn_cast<AffineConstantExpr>(index);
    source.trailing.push_back(
        index.isFunctionOfDim(map.getNumLoops() - 1)
            ? Lanes{column, width > 1}
            : Lanes{kernel.getIndex(fixed ? fixed.getValue() : 0)});
  }
  return evaluate(use.get(), source);
}

/// Reads an operand once for the block, and repeats its elements in the lanes.
Scalar Evaluator::evaluateForBlock(OpOperand &use, const Position &position) {
  const RowBlock &block = *position.block;
  bool isPerRow = spreadsOverRows(use);
  Scalar &all = forBlock[&use];
  if (!Value(all)) {
    int64_t count = isPerRow ? block.count : block.length;
    Evaluator whole(kernel, *group, count, known);
    all = isPerRow ? whole.evaluate(use.get(), {{block.first, count > 1}, {}})
                   : whole.evaluateColumns(use, kernel.getIndex(0));
  }
  if (!isa<VectorType>(all.getType()))
    return all;
  return shuffle(all, all, width, [&](int64_t lane) {
    lane += position.inBlock;
    return isPerRow ? lane / block.length : lane % block.length;
  });
}

Scalar Evaluator::evaluateMap(linalg::LinalgOp map, Position position) {
  Value result = map->getResult(0);
  size_t rank = map.getNumLoops();
  AffineMap resultMap = map.getIndexingMapsArray().back();
  Position separated = position;
  auto getLoopIndex = [&](unsigned loop) {
    size_t fromEnd =
        rank - *resultMap.getResultPosition(kernel.getAffineDimExpr(loop));
    separate(result, separated, fromEnd);
    return separated.trailing[separated.trailing.size() - fromEnd];
  };

  // An index that was first needed inside a loop would not be seen after it.
  if (layer::hasControlFlow(map))
    separate(result, separated, rank);

  DenseMap<Value, Lanes> values;
  for (OpOperand *input : map.getDpsInputOperands()) {
    BlockArgument element = map.getMatchingBlockArgument(input);
    AffineMap indices = map.getMatchingIndexingMap(input);
    if (element.use_empty())
      continue;
    if (map.isScalar(input)) {
      values[element] = {kernel.pass(input->get())};
      continue;
    }
    if (position.block && repeatsInBlocks(*input, position.block->length)) {
      values[element] = {evaluateForBlock(*input, position)};
      continue;
    }
    Position source = position;
    if (indices != resultMap) {
      source = {};
      for (AffineExpr index : indices.getResults()) {
        auto loop = dyn_cast<AffineDimExpr>(index);
        source.trailing.push_back(
            loop ? getLoopIndex(loop.getPosition())
                 : Lanes{kernel.getIndex(
                       cast<AffineConstantExpr>(index).getValue())});
      }
    }
    values[element] = {evaluate(input->get(), source)};
  }

  Lanes yielded = evaluateBlock(*map.getBlock(), values, getLoopIndex)[0];
  return yielded.isRamp ? materialize(yielded) : yielded.value;
}

SmallVector<Lanes, 4>
Evaluator::evaluateBlock(Block &block, DenseMap<Value, Lanes> &values,
                         function_ref<Lanes(unsigned)> getLoopIndex) {
  auto lookUp = [&](ValueRange operands) {
    return llvm::map_to_vector<4>(operands, [&](Value operand) {
      auto found = values.find(operand);
      return found != values.end() ? found->second
                                   : Lanes{kernel.pass(operand)};
    });
  };
  auto copy = [&](Operation &op, ArrayRef<Lanes> operands) {
    Operation *copied = kernel.insert(op.cloneWithoutRegions());
    for (auto [operand, lanes] :
         llvm::zip_equal(copied->getOpOperands(), operands))
      operand.set(lanes.value);
    return copied;
  };
  auto define = [&](ValueRange originals, ValueRange copies) {
    for (auto [original, copied] : llvm::zip_equal(originals, copies))
      values[original] = {{kernel, copied}};
  };

  for (Operation &op : block.without_terminator()) {
    if (op.getNumRegions() == 0) {
      Lanes value;
      if (auto index = dyn_cast<linalg::IndexOp>(op))
        value = getLoopIndex(index.getDim());
      else if (auto read = dyn_cast<tensor::ExtractOp>(op))
        value = {evaluate(read.getTensor(), {{}, lookUp(read.getIndices())})};
      else if (group && &op == group->skipped)
        value = lookUp(op.getOperand(0))[0];
      else
        value = evaluateScalarOp(&op, lookUp(op.getOperands()));
      values[op.getResult(0)] = value;
      continue;
    }

    // There is only one lane, so control flow is simply copied.
    Operation *copied = copy(op, lookUp(op.getOperands()));
    define(op.getResults(), copied->getResults());
    for (auto [from, to] :
         llvm::zip_equal(op.getRegions(), copied->getRegions())) {
      OpBuilder::InsertionGuard guard(kernel);
      llvm::SaveAndRestore scope(evaluated);
      for (Block &nested : from) {
        kernel.createBlock(
            &to, {}, nested.getArgumentTypes(),
            SmallVector<Location>(nested.getNumArguments(), kernel.getLoc()));
        define(nested.getArguments(), to.getArguments());
        copy(nested.back(), evaluateBlock(nested, values, getLoopIndex));
      }
    }
  }
  return lookUp(block.back().getOperands());
}

Scalar Evaluator::evaluateOnce(Value tensor, Position position) {
  Operation *op = tensor.getDefiningOp();
  if (group && group->holds(op)) {
    if (auto map = dyn_cast<linalg::LinalgOp>(op))
      return evaluateMap(map, position);
    return evaluate(op->getOperand(0), getSourcePosition(op, position));
  }

  SplatElementsAttr splat;
  if (matchPattern(tensor, m_Constant(&splat)))
    return {kernel,
            arith::ConstantOp::create(
                kernel, cast<TypedAttr>(splat.getSplatValue<Attribute>()))};
  merge(tensor, position, 0);
  const Lanes &offset = position.leading;
  if (isVector(offset) && fitsRegisters(tensor, width, kernel.unit))
    return lookUpBytes(offset.value, kernel.unit,
                       [&](int64_t start, int64_t length) {
                         return kernel.load(kernel.bind(tensor),
                                            kernel.getIndex(start), length);
                       });
  if (isVector(offset))
    return kernel.gather(kernel.bind(tensor), offset.value);
  return kernel.load(kernel.bind(tensor), offset.value,
                     offset.isRamp ? width : 1);
}

Scalar Evaluator::evaluate(Value tensor, const Position &position) {
  if (auto found = known.find(tensor); found != known.end())
    return found->second;

  std::vector<const void *> key{tensor.getAsOpaquePointer()};
  for (const Lanes &index : llvm::concat<const Lanes>(
           ArrayRef(position.leading), position.trailing)) {
    key.push_back(Value(index.value)
                      ? getAsOpFoldResult(index.value).getOpaqueValue()
                      : nullptr);
    key.push_back(index.isRamp ? this : nullptr);
  }
  if (auto found = evaluated.find(key); found != evaluated.end())
    return found->second;
  // No reference into the map would last: a nested region replaces it.
  Scalar value = evaluateOnce(tensor, position);
  evaluated[key] = value;
  return value;
}

Scalar Evaluator::compute(const Position &position, Scalar fromLayer) {
  // What was read from memory stays valid.
  for (auto entry = evaluated.begin(); entry != evaluated.end();) {
    Operation *op =
        Value::getFromOpaquePointer(entry->first.front()).getDefiningOp();
    entry = group->holds(op) ? evaluated.erase(entry) : std::next(entry);
  }
  if (group->layer || group->join)
    known[group->layer ? group->layer->sums : group->join->getResult(0)] =
        fromLayer;
  return kernel.spread(evaluate(group->yielded, position), width);
}

/// Orders the ops of independent chains by how far they are from their ends.
static void interleave(Block::iterator begin, Block::iterator end) {
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end)));
  if (llvm::any_of(ops, std::mem_fn(&Operation::getNumRegions)))
    return;
  DenseMap<Operation *, int64_t> distances;
  for (Operation *op : llvm::reverse(ops)) {
    int64_t distance = 0;
    for (Operation *user : op->getUsers())
      distance = std::max(distance, distances.lookup(user) + 1);
    distances[op] = distance;
  }
  llvm::stable_sort(ops, [&](Operation *a, Operation *b) {
    return distances.lookup(a) > distances.lookup(b);
  });
  for (Operation *op : ops)
    op->moveBefore(op->getBlock(), end);
}

void Evaluator::write(const Position &position, Scalar value) {
  Scalar offset = getOffset(group->yielded, position).value;
  kernel.store(kernel.bind(group->result), offset, value);
}

void Evaluator::storeAll(ArrayRef<Position> positions,
                         ArrayRef<Scalar> fromLayer) {
  Operation *mark = arith::ConstantIndexOp::create(kernel, 0);
  Scalars values;
  for (auto [i, position] : llvm::enumerate(positions))
    values.push_back(
        compute(position, fromLayer.empty() ? Scalar() : fromLayer[i]));
  interleave(std::next(mark->getIterator()), kernel.getInsertionPoint());
  for (auto [position, value] : llvm::zip_equal(positions, values))
    write(position, value);
}
