// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

ml_program.global private mutable @state(dense<0.0> : tensor<4xf32>) : tensor<4xf32>

// CHECK-LABEL: func.func @branches_of_different_sizes(
// CHECK: scf.if {{.*}} -> (tensor<?xf32>)
// CHECK: tosa.abs
// CHECK: else
// CHECK: tensor.cast %arg2 : tensor<3xf32> to tensor<?xf32>
func.func @branches_of_different_sizes(%c: tensor<i1>, %x: tensor<?xf32>, %y: tensor<3xf32>) -> tensor<?xf32> {
  %0 = "tfl.if"(%c) ({
    %1 = "tfl.abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
    "tfl.yield"(%1) : (tensor<?xf32>) -> ()
  }, {
    "tfl.yield"(%y) : (tensor<3xf32>) -> ()
  }) : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @loop(
// CHECK: scf.while
// CHECK: scf.condition
// CHECK: tosa.logical_not
// CHECK: tosa.exp {{.*}} -> tensor<?xf32>
func.func @loop(%c: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %0:2 = "tfl.while"(%c, %x) ({
  ^bb0(%again: tensor<i1>, %y: tensor<?xf32>):
    "tfl.yield"(%again) : (tensor<i1>) -> ()
  }, {
  ^bb0(%again: tensor<i1>, %y: tensor<?xf32>):
    %1 = "tfl.logical_not"(%again) : (tensor<i1>) -> tensor<i1>
    %2 = "tfl.exp"(%y) : (tensor<?xf32>) -> tensor<?xf32>
    "tfl.yield"(%1, %2) : (tensor<i1>, tensor<?xf32>) -> ()
  }) : (tensor<i1>, tensor<?xf32>) -> (tensor<i1>, tensor<?xf32>)
  return %0#1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @variable(
// CHECK: cf.assert {{.*}}where the variable has 4
// CHECK: ml_program.global_load @state
// CHECK: ml_program.global_store @state
func.func @variable(%x: tensor<?xf32>) -> tensor<4xf32> {
  %0 = "tfl.read_variable"() {variable = @state} : () -> tensor<4xf32>
  "tfl.assign_variable"(%x) {variable = @state} : (tensor<?xf32>) -> ()
  return %0 : tensor<4xf32>
}
