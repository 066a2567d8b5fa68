//===- ProgramCode.h - The functions that programs become -------*- C++ -*-===//

#ifndef TFLOWER_LIB_IREE_PROGRAMCODE_H
#define TFLOWER_LIB_IREE_PROGRAMCODE_H

#include "Annexes.h"
#include "ConstantPool.h"
#include "StepTable.h"
#include "tflower/Dialect/Layer/LayerOps.h"

namespace mlir::tflower {

/// Builds the module of the executable that all programs share.
class ProgramCode {
public:
  ProgramCode(Location loc, ConstantPool &pool)
      : module(ModuleOp::create(loc)), pool(pool) {}

  /// Makes functions of the kernels of all steps in `source`, and adds the team
  /// that runs them. It fails only if it is interrupted.
  LogicalResult addKernels(ModuleOp source, const Architecture *architecture,
                           bool mayHaveAnnexes);
  /// The numbers of those whose kernels a program calls.
  SetVector<int64_t> findAnnexes(layer::ProgramOp op) const;

  /// Takes the body of a program, and returns the function for its dispatch.
  /// That takes the program's arguments, then the constants, a board of zeros
  /// in which its annexes have written, the address of a team's block or 0, the
  /// count of workgroups, and the results. If a check fails, the board's first
  /// word is its number, from 1. With an architecture to `repeatOn`, a runtime
  /// can repeat its calls.
  func::FuncOp addProgram(layer::ProgramOp op, const Architecture *repeatOn);

  static constexpr int64_t boardWords = 8 + Team::words;

  OwningOpRef<ModuleOp> module;
  /// From number 1 on.
  SmallVector<Annex> annexes;

private:
  struct Callee {
    func::FuncOp function;
    /// How many of the workgroup counts follow the arguments.
    int64_t counts;
  };

  Callee addKernel(func::FuncOp kernel);
  /// Replaces the steps of a block.
  void runSteps(Block &block, StepTable &table, ArrayRef<Value> annexWords);
  func::FuncOp addLeader(layer::ProgramOp op);

  /// Each takes the address of its arguments, and a workgroup.
  SmallVector<func::FuncOp> kernels;
  DenseMap<Operation *, KernelPlace> places;
  func::FuncOp runner;
  ConstantPool &pool;
  DenseMap<Operation *, Callee> callees;
  DenseMap<Operation *, int64_t> stepNumbers;
  int64_t functions = 0;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_PROGRAMCODE_H
