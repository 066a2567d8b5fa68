// RUN: tflower-opt %s --tflower-poll-in-loops --split-input-file | FileCheck %s

// CHECK: "util.global"() {{.*}}sym_name = "tflower.turns_left"
// CHECK: func.func private @tflower.poll() -> i32 attributes {vm.fallback = @hal.devices.count}
// CHECK-LABEL: @loop
//       CHECK: ^bb1:
//       CHECK:   %[[LEFT:.*]] = arith.subi
//       CHECK:   %[[DUE:.*]] = arith.cmpi slt, %[[LEFT]]
//       CHECK:   cf.cond_br %[[DUE]], ^bb2, ^bb3
//       CHECK: ^bb2:
//  CHECK-NEXT:   %[[TURNS:.*]] = call @tflower.poll()
//  CHECK-NEXT:   "util.global.store"(%[[TURNS]])
func.func @loop(%goes_on: i1) {
  cf.br ^turn
^turn:
  cf.cond_br %goes_on, ^turn, ^done
^done:
  return
}

// -----

// CHECK: module
// CHECK-NOT: tflower.poll
func.func @branch(%condition: i1) {
  cf.cond_br %condition, ^then, ^done
^then:
  cf.br ^done
^done:
  return
}
