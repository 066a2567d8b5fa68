//===- FoldKernel.cpp - Reductions, softmax and norms ---------------------===//
//
// A long row has a workgroup to itself, and short rows share one. The threads
// fold their parts, and then each other's through workgroup memory.
//
//===----------------------------------------------------------------------===//

#include "Generators.h"
#include "Kernels/Emission/Evaluator.h"
#include "Kernels/Emission/Folds.h"

using namespace mlir;
using namespace mlir::tflower;

namespace {
/// The threads that fold one run of elements.
class Crew {
public:
  /// It has 2^`shift` threads. Those of a row are neighbours, and otherwise the
  /// threads of neighbouring runs are.
  Crew(GPUKernel &kernel, Scalar shift, bool takesRow, Scalar workgroup,
       Scalar runs);

  /// Calls `body` with each of the thread's share of `count` items.
  Scalars forEach(Scalar count, ArrayRef<Scalar> state,
                  function_ref<Scalars(Scalar, Scalars)> body);
  /// Folds what `read` gives for `count` items. Each thread gets the result.
  Scalar fold(layer::ReduceOp op, Scalar count, int64_t width,
              function_ref<Scalar(Scalar)> read);

  Scalar run, member;
  /// A crew past the last run repeats it, since all have to synchronize.
  Scalar isNeeded;

private:
  GPUKernel &kernel;
  Scalar shift, size, thread;
  /// From one member's thread to the next one's.
  Scalar stride;
};
} // namespace

Crew::Crew(GPUKernel &kernel, Scalar shift, bool takesRow, Scalar workgroup,
           Scalar runs)
    : kernel(kernel), shift(shift), size(shift.like(1) << shift),
      thread(kernel.getThread()) {
  Scalar crews = shift.like(workgroupThreads) >> shift;
  stride = takesRow ? kernel.getIndex(1) : crews;
  if (takesRow)
    std::tie(run, member) = divide(thread, size);
  else
    std::tie(member, run) = divide(thread, crews);
  run = workgroup * crews + run;
  isNeeded = run < runs;
  run = min(run, runs - 1);
}

Scalars Crew::forEach(Scalar count, ArrayRef<Scalar> state,
                      function_ref<Scalars(Scalar, Scalars)> body) {
  Scalar turns = (count - member + size - 1) >> shift;
  return buildLoop(0, turns, 1, state, [&](Scalar turn, Scalars running) {
    return body(turn * size + member, std::move(running));
  });
}

Scalar Crew::fold(layer::ReduceOp op, Scalar count, int64_t width,
                  function_ref<Scalar(Scalar)> read) {
  Scalar initial = kernel.spread(kernel.pass(op.getInitial()), width);
  Scalar lanes =
      forEach(count, initial, [&](Scalar i, Scalars part) -> Scalars {
        return {combine(op, part[0], kernel.spread(read(i), width))};
      })[0];
  auto merge = [&](Scalar a, Scalar b) { return combine(op, a, b); };
  Scalar total = width == 1 ? lanes : kernel.foldQuad(lanes, merge);
  if (isZeroInteger(Value(shift)))
    return total;

  Type type = total.getType();
  Type stored =
      total.isFloat() || type.isInteger(64) ? type : kernel.getI32Type();
  Buffer parts = kernel.allocateInWorkgroup(workgroupThreads, stored);
  parts.elementType = type;
  kernel.store(parts, thread, total);
  kernel.synchronize();
  buildLoop(0, shift, 1, [&](Scalar step) {
    Scalar half = size >> (step + 1);
    kernel.buildIf(member < half, [&] {
      Scalar own = kernel.load(parts, thread);
      Scalar other = kernel.load(parts, thread + half * stride);
      kernel.store(parts, thread, merge(own, other));
    });
    kernel.synchronize();
  });
  return kernel.load(parts, thread - member * stride);
}

/// The base-2 logarithm of a crew's size, for `runs` of so many reads.
static Scalar chooseCrew(Scalar reads, Scalar runs, bool takesRow) {
  constexpr int64_t whole = 7, manyRuns = 1 << 15;
  auto atLeast = [&](int64_t least, const Operand &shift, Scalar otherwise) {
    return select(reads >= least, shift, otherwise);
  };
  Scalar alone = reads.like(0);
  if (takesRow)
    return atLeast(256, whole, atLeast(32, 5, atLeast(8, 3, alone)));
  // Eight neighbouring runs still fill what the memory delivers at once.
  Scalar shift = select(runs < manyRuns, 4, alone);
  return atLeast(32, select(runs < 8, whole, shift), alone);
}

static void normalizeRow(GPUKernel &kernel, const Group &group, Crew &crew,
                         int64_t width) {
  DenseMap<Value, Scalar> known;
  auto countReads = [&](Value rows) {
    auto last = static_cast<int64_t>(getShape(rows).size()) - 1;
    return kernel.getSize(rows, last) / width;
  };
  auto locate = [&](Scalar i) {
    return Position{{crew.run}, {{i * width, width > 1}}};
  };
  for (layer::ReduceOp op : group.rowReductions) {
    Scalar total =
        crew.fold(op, countReads(op.getInput()), width, [&](Scalar i) {
          return Evaluator(kernel, group, width, known)
              .evaluate(op.getInput(), locate(i));
        });
    known[op] = total;
  }
  kernel.buildIf(crew.isNeeded, [&] {
    crew.forEach(countReads(group.result), {}, [&](Scalar i, const Scalars &) {
      Evaluator(kernel, group, width, known).store(locate(i));
      return Scalars();
    });
  });
}

DispatchOp tflower::generateFoldKernel(GPUKernel &kernel, const Group &group) {
  layer::ReduceOp op =
      group.reduction ? group.reduction : group.rowReductions[0];
  Value input = op.getInput();
  int64_t axis = op.getAxis();
  auto rank = static_cast<int64_t>(getShape(input).size());
  bool takesRow = axis == rank - 1;
  int64_t width = takesRow ? getQuadWidth(group, getShape(input).back()) : 1;
  for (layer::ReduceOp other : group.rowReductions)
    width = std::min({width, getQuadWidth(group, getShape(group.result).back()),
                      getQuadWidth(group, getShape(other.getInput()).back())});

  Scalar inner = kernel.getHostElementCount(input, axis + 1);
  Scalar runs = kernel.getHostElementCount(input, 0, axis) * inner;
  Scalar reads = kernel.getHostSize(input, axis) / width;
  Scalar shift = chooseCrew(reads, runs, takesRow);
  Scalar workgroups = divideRoundingUp(runs << shift, workgroupThreads);
  return kernel.dispatchWorkgroups(workgroups, [&](Scalar workgroup) {
    Scalar ownShift = kernel.pass(shift);
    Crew crew(kernel, ownShift, takesRow, workgroup, kernel.pass(runs));
    if (!group.reduction)
      return normalizeRow(kernel, group, crew, width);
    Scalar count = kernel.pass(reads);
    Scalar stride = kernel.pass(inner);
    Scalar first =
        crew.run + divide(crew.run, stride).first * (count - 1) * stride;
    Scalar total = crew.fold(op, count, width, [&](Scalar i) {
      Position position = takesRow
                              ? Position{{crew.run}, {{i * width, width > 1}}}
                              : Position{{first + i * stride}, {}};
      return Evaluator(kernel, group, width).evaluate(input, position);
    });
    kernel.buildIf(crew.isNeeded & isEqual(crew.member, 0), [&] {
      kernel.store(kernel.bind(group.result), crew.run, total);
    });
  });
}
