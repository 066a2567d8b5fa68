// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @rfft2d(
// CHECK-SAME: -> tensor<?x4x5xcomplex<f32>>
// CHECK: complex.create
func.func @rfft2d(%arg0: tensor<?x?x?xf32>) -> tensor<?x4x5xcomplex<f32>> {
  %c0 = "tfl.pseudo_const"() {value = dense<[4, 8]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tfl.rfft2d"(%arg0, %c0) : (tensor<?x?x?xf32>, tensor<2xi32>) -> tensor<?x4x5xcomplex<f32>>
  return %0 : tensor<?x4x5xcomplex<f32>>
}
