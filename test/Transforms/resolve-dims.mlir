// RUN: tflower-opt %s --tflower-resolve-dims | FileCheck %s

// CHECK-LABEL: func.func @through_two_ops
// CHECK: %[[SIZE:.*]] = tensor.dim %arg0
// CHECK-NOT: linalg
// CHECK: return %[[SIZE]]
func.func @through_two_ops(%x: tensor<?xf32>) -> index {
  %zero = arith.constant 0 : index
  %0 = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %1 = linalg.abs ins(%0 : tensor<?xf32>) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  %size = tensor.dim %1, %zero : tensor<?xf32>
  return %size : index
}
