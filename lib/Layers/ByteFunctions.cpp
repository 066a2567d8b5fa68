//===- ByteFunctions.cpp - Makes tables of the functions of one byte ------===//

#include "Normalization.h"
#include "tflower/Builders/Generic.h"
#include "tflower/Dialect/Layer/LayerOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tflower;

/// A lookup takes about as long as so many scalar ops.
constexpr int64_t lookupCost = 24;
constexpr size_t maxMaps = 64;

namespace {
/// Maps that give their last one's result, from nothing but `argument`.
struct ByteFunction {
  Value argument;
  /// The last one first.
  SmallVector<linalg::GenericOp> maps;
};
} // namespace

/// Whether each element of a map depends only on the same one of its inputs.
static bool isPointwise(linalg::GenericOp map) {
  return layer::isMap(map) && !map.hasIndexSemantics() &&
         llvm::all_of(map->getOpOperands(), [&](OpOperand &operand) {
           return map.getMatchingIndexingMap(&operand).isIdentity() ||
                  (map.isDpsInput(&operand) && getSplat(operand.get()));
         });
}

/// The longest one that ends in `last`. Nothing else reads its other maps.
static ByteFunction findFunction(linalg::GenericOp last) {
  ByteFunction found;
  SetVector<Operation *> maps;
  SetVector<Value> inputs;
  auto isPrivate = [&](Value input) {
    auto map = input.getDefiningOp<linalg::GenericOp>();
    return map && isPointwise(map) &&
           llvm::all_of(map->getUsers(),
                        [&](Operation *user) { return maps.contains(user); });
  };
  for (linalg::GenericOp map = last; maps.size() < maxMaps;) {
    maps.insert(map);
    inputs.remove(map.getResult(0));
    for (Value input : map.getInputs())
      if (!getSplat(input))
        inputs.insert(input);
    if (inputs.size() == 1 && holdsBytes(inputs[0]))
      found = {inputs[0],
               llvm::map_to_vector(maps, llvm::CastTo<linalg::GenericOp>)};
    const auto *next = llvm::find_if(inputs, isPrivate);
    if (next == inputs.end())
      break;
    map = next->getDefiningOp<linalg::GenericOp>();
  }
  return found;
}

static int64_t getCost(const ByteFunction &function) {
  int64_t cost = 0;
  for (linalg::GenericOp map : function.maps)
    cost += map.getOps<tensor::ExtractOp>().empty()
                ? llvm::range_size(map.getBody()->without_terminator())
                : lookupCost;
  return cost;
}

/// Null if some op does not fold.
static DenseElementsAttr computeTable(const ByteFunction &function) {
  Type type = getElementTypeOrSelf(function.argument);
  SmallVector<Attribute> entries;
  DenseMap<Value, Attribute> known;
  for (int64_t byte = INT8_MIN; byte <= INT8_MAX; ++byte) {
    Attribute latest = known[function.argument] = IntegerAttr::get(type, byte);
    for (linalg::GenericOp map : llvm::reverse(function.maps)) {
      latest = foldBody(map, llvm::map_to_vector(map.getInputs(), [&](Value x) {
                          return known.lookup_or(x, getSplat(x));
                        }));
      if (!latest)
        return {};
      known[map.getResult(0)] = latest;
    }
    entries.push_back(latest);
  }
  return DenseElementsAttr::get(RankedTensorType::get(UINT8_MAX + 1, type),
                                entries);
}

void tflower::tabulateByteFunctions(func::FuncOp function) {
  DenseSet<Operation *> erased;
  auto maps = llvm::to_vector(function.getOps<linalg::GenericOp>());
  for (linalg::GenericOp last : llvm::reverse(maps)) {
    if (erased.contains(last) || !isPointwise(last) ||
        !holdsBytes(last.getResult(0)))
      continue;
    ByteFunction found = findFunction(last);
    DenseElementsAttr entries =
        getCost(found) > lookupCost ? computeTable(found) : nullptr;
    if (!entries)
      continue;
    ImplicitLocOpBuilder b(last.getLoc(), last);
    b.setLoc(b.getFusedLoc(
        llvm::map_to_vector(llvm::reverse(found.maps),
                            [](Operation *map) { return map->getLoc(); })));
    Value table = arith::ConstantOp::create(b, entries);
    Value result =
        buildMap(b, getSizes(b, found.argument), b.getI8Type(), found.argument,
                 [&](Scalars x) {
                   return extract(b, table, x[0].toIndex() - INT8_MIN);
                 });
    last->replaceAllUsesWith(ValueRange(castTo(b, result, last.getType(0))));
    for (Operation *map : found.maps) {
      erased.insert(map);
      map->erase();
    }
  }
}
