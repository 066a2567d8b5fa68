//===- StepTable.h - Runs of steps, as data ---------------------*- C++ -*-===//
//
// Code that passes each step its arguments takes longer to compile than a deep
// model's kernels do. So a table among the constants gives each argument as a
// number, plus one of a few values that the leader has put into slots.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_IREE_STEPTABLE_H
#define TFLOWER_LIB_IREE_STEPTABLE_H

#include "ConstantPool.h"
#include "Team.h"

namespace mlir::tflower {

class StepTable {
public:
  /// Adds the function that runs a table to `module`.
  static func::FuncOp buildRunner(ModuleOp module, const Team &team);

  /// `b` inserts at the top of a leader, whose steps have at most `maxWords`.
  /// `block` is the team's, and `constants` the address of the `pool`.
  StepTable(ImplicitLocOpBuilder &b, func::FuncOp runner, ConstantPool &pool,
            Value block, Value constants, int64_t maxWords);

  /// Takes the step's number, its kernel's, its workgroups and its work, and
  /// then the words that the kernel reads. The step stays until `flush`.
  void add(ImplicitLocOpBuilder &b, ArrayRef<Scalar> words);
  /// Runs the steps that have been added.
  void flush(ImplicitLocOpBuilder &b);
  /// What the threads other than the leader do instead.
  void help(ImplicitLocOpBuilder &b, Value number);

  static constexpr int64_t headWords = 4;

private:
  func::FuncOp runner;
  ConstantPool &pool;
  Value block, constants;
  /// The address of the slots, after which the runner lays out a step's words.
  Value memory;
  int64_t slotCount;
  DenseMap<Value, int64_t> slots;
  /// For each step the count of its words, and a slot and a number for each.
  SmallVector<int64_t> rows;
  SmallVector<Value> works;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_STEPTABLE_H
