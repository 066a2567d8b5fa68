//===- Team.h - Shares the steps of a program among threads -----*- C++ -*-===//
//
// The thread that runs a program is the leader. It offers each helper a part of
// a step's workgroups, does its own, and then takes whatever is left. So it
// never waits for a helper to arrive.
//
// They meet in a block of memory. TFLower's runtime gives the program one, with
// the functions of C by which it starts helpers and lets them sleep. On any
// other runtime, the helpers are the other workgroups of the program's
// dispatch.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_LIB_IREE_TEAM_H
#define TFLOWER_LIB_IREE_TEAM_H

#include "Addresses.h"
#include "Functions.h"

namespace mlir::tflower {

class Team {
public:
  /// Adds its functions to `module`. `runKernel` takes a kernel's word, the
  /// address of its arguments, and a workgroup. Without an `architecture`, only
  /// workgroups can be helpers.
  Team(ModuleOp module, func::FuncOp runKernel,
       const Architecture *architecture);

  static constexpr int64_t maxThreads = 64;
  /// The length of a block.
  static constexpr int64_t words = 32 + 16 * maxThreads;

  /// Each of a dispatch's `workers` does this, with a block of zeros. It gives
  /// the leader 0, and each helper its number.
  static Scalar arrive(Scalar block, Scalar workers);
  /// Lets the helpers of such a block go.
  static void dismiss(Scalar block);
  /// The leader does this at the start of a program, and then announces the
  /// work of each run of steps before it runs them.
  static void begin(Scalar block);
  static void announce(Scalar block, Scalar work);
  /// Where a block keeps what an annex has written, for repeats too.
  static Words getAnnexWord(Scalar block, int64_t annex);
  /// The address of the record that the runtime wants written, or else 0.
  static Scalar getRecord(Scalar block);

  struct Step {
    Scalar number, kernel, arguments, workgroups, work;
  };
  /// These two have to be used in the same function.
  void run(Scalar block, const Step &step) const;
  void help(Scalar block, Scalar number) const;

private:
  func::FuncOp serve;
};

} // namespace mlir::tflower

#endif // TFLOWER_LIB_IREE_TEAM_H
