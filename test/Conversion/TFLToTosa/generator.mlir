// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @shape(
// CHECK-SAME: -> tensor<4xi32>
// CHECK: tensor.dim %arg0
// CHECK: tensor.from_elements
func.func @shape(%arg0: tensor<1x?x?x4xf32>) -> tensor<4xi32> {
  %0 = "tfl.shape"(%arg0) : (tensor<1x?x?x4xf32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: func.func @rank(
// CHECK-SAME: -> tensor<i32>
// CHECK: dense<4> : tensor<i32>
func.func @rank(%arg0: tensor<1x?x?x4xf32>) -> tensor<i32> {
  %0 = "tfl.rank"(%arg0) : (tensor<1x?x?x4xf32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @broadcast_args(
// CHECK-SAME: -> tensor<2xi32>
// CHECK: cf.assert {{.*}}sizes {{.*}} and {{.*}} do not broadcast on axis 1
// CHECK: tensor.from_elements
func.func @broadcast_args(%arg0: tensor<2xi32>, %arg1: tensor<2xi32>) -> tensor<2xi32> {
  %0 = "tfl.broadcast_args"(%arg0, %arg1) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: func.func @zeros_like(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tensor.dim %arg0
// CHECK: linalg.fill
func.func @zeros_like(%arg0: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.zeros_like"(%arg0) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @fill(
// CHECK-SAME: -> tensor<?x?xf32>
// CHECK: cf.assert {{.*}}a size is negative
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<?x?xf32>)
func.func @fill(%arg0: tensor<2xi32>, %arg1: tensor<f32>) -> tensor<?x?xf32> {
  %0 = "tfl.fill"(%arg0, %arg1) : (tensor<2xi32>, tensor<f32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @range(
// CHECK-SAME: -> tensor<?xi32>
// CHECK: linalg.index
func.func @range(%arg0: tensor<i32>, %arg1: tensor<i32>) -> tensor<?xi32> {
  %c0 = "tfl.pseudo_const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %0 = "tfl.range"(%arg0, %arg1, %c0) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: func.func @one_hot(
// CHECK-SAME: -> tensor<?x5xf32>
// CHECK: linalg.generic
// CHECK: arith.select
func.func @one_hot(%arg0: tensor<?xi32>, %arg1: tensor<f32>, %arg2: tensor<f32>) -> tensor<?x5xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %0 = "tfl.one_hot"(%arg0, %c0, %arg1, %arg2)
      {axis = -1 : i32}
      : (tensor<?xi32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<?x5xf32>
  return %0 : tensor<?x5xf32>
}
