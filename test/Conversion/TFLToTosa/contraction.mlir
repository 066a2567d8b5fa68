// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @fully_connected(
// CHECK-SAME: -> tensor<?x8xf32>
// CHECK: tosa.reshape
// CHECK: tosa.conv2d
func.func @fully_connected(%arg0: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<1.0> : tensor<8x4xf32>} : () -> tensor<8x4xf32>
  %c1 = "tfl.pseudo_const"() {value = dense<1.0> : tensor<8xf32>} : () -> tensor<8xf32>
  %0 = "tfl.fully_connected"(%arg0, %c0, %c1)
      : (tensor<?x4xf32>, tensor<8x4xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @batch_matmul(
// CHECK-SAME: -> tensor<2x?x?xf32>
// CHECK: tosa.transpose
// CHECK: tosa.matmul
func.func @batch_matmul(%arg0: tensor<2x?x4xf32>, %arg1: tensor<2x?x4xf32>) -> tensor<2x?x?xf32> {
  %0 = "tfl.batch_matmul"(%arg0, %arg1)
      {adj_y = true}
      : (tensor<2x?x4xf32>, tensor<2x?x4xf32>) -> tensor<2x?x?xf32>
  return %0 : tensor<2x?x?xf32>
}
