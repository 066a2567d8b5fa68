// RUN: tflower-opt %s --tfl-resolve-shapes | FileCheck %s

// CHECK-LABEL: func.func @size_chain(
// CHECK-SAME: tflower.sizes_resolved
// CHECK-NOT: tfl.shape
// CHECK: tensor.dim %arg0
// CHECK: arith.muli {{.*}} : index
// CHECK-NOT: {{tfl\.(shape|strided_slice|mul|pack)}}
// CHECK: tensor.from_elements {{.*}} : tensor<2xi32>
// CHECK-NEXT: return
func.func @size_chain(%x: tensor<?x4xf32>) -> tensor<2xi32> {
  %zero = "tfl.pseudo_const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %one = "tfl.pseudo_const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %three = "tfl.pseudo_const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %0 = "tfl.shape"(%x) : (tensor<?x4xf32>) -> tensor<2xi32>
  %1 = "tfl.strided_slice"(%0, %zero, %one, %one) {shrink_axis_mask = 1 : i32}
      : (tensor<2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
  %2 = tfl.mul %1, %three : tensor<i32>
  %3 = "tfl.pack"(%1, %2) {axis = 0 : i32, values_count = 2 : i32} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  return %3 : tensor<2xi32>
}

// CHECK-LABEL: func.func @stale_types(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK-NEXT: "tfl.abs"{{.*}} -> tensor<?x4xf32>
// CHECK-NEXT: "tfl.exp"{{.*}} -> tensor<?x4xf32>
func.func @stale_types(%x: tensor<?x4xf32>) -> tensor<*xf32> {
  %0 = "tfl.abs"(%x) : (tensor<?x4xf32>) -> tensor<1x9xf32>
  %1 = "tfl.exp"(%0) : (tensor<1x9xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// The check names the layer, runs before any layer does, and is not repeated.
// CHECK-LABEL: func.func @run_time_check(
// CHECK: cf.assert {{.*}}"first sum: {{.*}}{input0[0]}{{.*}}{input1[0]}
// CHECK-NOT: cf.assert
// CHECK: "tfl.abs"
// CHECK-NOT: cf.assert
func.func @run_time_check(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %0 = "tfl.abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = tfl.add %0, %y : tensor<?xf32> loc("first sum")
  %2 = tfl.add %x, %y : tensor<?xf32> loc("second sum")
  return %1, %2 : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @proven_equal(
// CHECK-NOT: cf.assert
// CHECK: return
func.func @proven_equal(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = tfl.add %0, %x : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// One check for the name, and none for the broadcast.
// CHECK-LABEL: func.func @named_sizes(
// CHECK: cf.assert
// CHECK-NOT: broadcast
// CHECK-NOT: cf.assert
// CHECK: tfl.add
func.func @named_sizes(%x: tensor<?xf32> {tfl.size_names = ["n"]},
                       %y: tensor<?xf32> {tfl.size_names = ["n"]}) -> tensor<?xf32> {
  %0 = tfl.add %x, %y : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// Only the size that the body changes becomes dynamic.
// CHECK-LABEL: func.func @growing_loop(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: "tfl.concatenation"{{.*}} : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
func.func @growing_loop(%c: tensor<i1>, %x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = "tfl.while"(%x) ({
  ^bb0(%y: tensor<1x4xf32>):
    "tfl.yield"(%c) : (tensor<i1>) -> ()
  }, {
  ^bb0(%y: tensor<1x4xf32>):
    %1 = "tfl.concatenation"(%y, %x) {axis = 0 : i32} : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>
    "tfl.yield"(%1) : (tensor<2x4xf32>) -> ()
  }) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}
