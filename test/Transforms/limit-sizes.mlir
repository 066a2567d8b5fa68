// RUN: tflower-opt %s --tfl-resolve-shapes=limit-sizes --canonicalize | FileCheck %s

// At most two tensors of 10 floats for each row are alive at once, however long the chain is.
// CHECK-LABEL: func.func @chain(
// CHECK: %[[BYTES:.*]] = arith.constant 80 : index
// CHECK: cf.assert {{.*}}2^31 elements
// CHECK: arith.muli %{{.*}}, %[[BYTES]]
// CHECK: cf.assert {{.*}}64 GiB
// CHECK-NOT: cf.assert
func.func @chain(%x: tensor<?x10xf32>) -> tensor<?x10xf32> {
  %0 = "tfl.abs"(%x) : (tensor<?x10xf32>) -> tensor<?x10xf32>
  %1 = "tfl.exp"(%0) : (tensor<?x10xf32>) -> tensor<?x10xf32>
  %2 = "tfl.neg"(%1) : (tensor<?x10xf32>) -> tensor<?x10xf32>
  return %2 : tensor<?x10xf32>
}

// A size from data is checked where it is known, and only if its branch runs.
// CHECK-LABEL: func.func @in_a_branch(
// CHECK-NOT: cf.assert
// CHECK: "tfl.if"
// CHECK: cf.assert {{.*}}"the fill: {{.*}}2^31 elements
// CHECK: cf.assert {{.*}}"the fill: {{.*}}64 GiB
// CHECK-NEXT: "tfl.fill"
func.func @in_a_branch(%c: tensor<i1>, %n: tensor<1xi32>, %x: tensor<f32>, %y: tensor<2xf32>) -> tensor<?xf32> {
  %0 = "tfl.if"(%c) ({
    %1 = "tfl.fill"(%n, %x) : (tensor<1xi32>, tensor<f32>) -> tensor<?xf32> loc("the fill")
    "tfl.yield"(%1) : (tensor<?xf32>) -> ()
  }, {
    "tfl.yield"(%y) : (tensor<2xf32>) -> ()
  }) : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
