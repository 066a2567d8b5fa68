// RUN: tflower-opt %s --split-input-file --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline \
// RUN:     --tflower-generate-kernels | FileCheck %s --implicit-check-not='private @{{map|transpose}}'

// A transpose that moves the last axis goes by blocks, and takes in the map before it.
// CHECK: func.func private @transpose
// CHECK: vector.shuffle {{.*}} [0, 8, 1, 9, 2, 10, 3, 11]
func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %order = "tfl.pseudo_const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tfl.abs"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = "tfl.transpose"(%0, %order) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// -----

// One that keeps the last axis is a map, so it joins the map after it.
// CHECK: func.func private @map
func.func @main(%x: tensor<?x?x8xf32>) -> tensor<?x?x8xf32> {
  %order = "tfl.pseudo_const"() {value = dense<[1, 0, 2]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tfl.transpose"(%x, %order) : (tensor<?x?x8xf32>, tensor<3xi32>) -> tensor<?x?x8xf32>
  %1 = "tfl.abs"(%0) : (tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %1 : tensor<?x?x8xf32>
}

// -----

// Two that undo each other are one map with what lies between them, and it reads whole vectors.
// CHECK: func.func private @map
// CHECK-NOT: vector.{{gather|shuffle}}
func.func @main(%x: tensor<1x?x32xf32>) -> tensor<1x?x16xf32> {
  %order = "tfl.pseudo_const"() {value = dense<[0, 2, 1]> : tensor<3xi32>} : () -> tensor<3xi32>
  %start = "tfl.pseudo_const"() {value = dense<[0, 16, 0]> : tensor<3xi32>} : () -> tensor<3xi32>
  %size = "tfl.pseudo_const"() {value = dense<[1, 16, -1]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tfl.transpose"(%x, %order) : (tensor<1x?x32xf32>, tensor<3xi32>) -> tensor<1x32x?xf32>
  %1 = "tfl.slice"(%0, %start, %size) : (tensor<1x32x?xf32>, tensor<3xi32>, tensor<3xi32>) -> tensor<1x16x?xf32>
  %2 = "tfl.abs"(%1) : (tensor<1x16x?xf32>) -> tensor<1x16x?xf32>
  %3 = "tfl.transpose"(%2, %order) : (tensor<1x16x?xf32>, tensor<3xi32>) -> tensor<1x?x16xf32>
  return %3 : tensor<1x?x16xf32>
}

// -----

// An axis of size 1 at the end does not count as the last.
// CHECK: func.func private @transpose
// CHECK: vector.shuffle {{.*}} [0, 8, 1, 9, 2, 10, 3, 11]
func.func @main(%x: tensor<?x?x1xf32>) -> tensor<?x?x1xf32> {
  %order = "tfl.pseudo_const"() {value = dense<[1, 0, 2]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tfl.transpose"(%x, %order) : (tensor<?x?x1xf32>, tensor<3xi32>) -> tensor<?x?x1xf32>
  return %0 : tensor<?x?x1xf32>
}

// -----

// Splitting a row into heads leaves each vector within one row, so its lanes need no indices of their own.
// CHECK: func.func private @map
// CHECK-NOT: vector.gather
func.func @main(%x: tensor<6x144xf32>) -> tensor<3x6x16xf32> {
  %start = "tfl.pseudo_const"() {value = dense<[0, 48]> : tensor<2xi32>} : () -> tensor<2xi32>
  %size = "tfl.pseudo_const"() {value = dense<[6, 48]> : tensor<2xi32>} : () -> tensor<2xi32>
  %order = "tfl.pseudo_const"() {value = dense<[1, 0, 2]> : tensor<3xi32>} : () -> tensor<3xi32>
  %shape = "tfl.pseudo_const"() {value = dense<[6, 3, 16]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tfl.slice"(%x, %start, %size) : (tensor<6x144xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<6x48xf32>
  %1 = "tfl.reshape"(%0, %shape) : (tensor<6x48xf32>, tensor<3xi32>) -> tensor<6x3x16xf32>
  %2 = "tfl.transpose"(%1, %order) : (tensor<6x3x16xf32>, tensor<3xi32>) -> tensor<3x6x16xf32>
  return %2 : tensor<3x6x16xf32>
}
