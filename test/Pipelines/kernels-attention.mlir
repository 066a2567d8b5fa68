// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-set-vector-unit \
// RUN:   --tflower-form-layers | FileCheck %s

// The keys are read as they are stored, and the four queries share one row of the mask.
// CHECK-LABEL: func.func @over_a_cache(
// CHECK-NOT: layer.contraction
// CHECK: layer.attention %arg0, %arg1, %arg2, %arg3
// CHECK-SAME: key_strides = array<i64: 2, 128, 8, 1, 16, 8>
// CHECK-SAME: mask_strides = array<i64: 2, 0, 4, 0, 16, 1>
// CHECK-SAME: scale = 5.000000e-01
// CHECK-NOT: layer.contraction
func.func @over_a_cache(%q: tensor<2x4x8xf32>, %k: tensor<2x16x8xf32>, %v: tensor<2x16x8xf32>,
                        %mask: tensor<1x1x16xf32>) -> tensor<2x4x8xf32> {
  %half = "tfl.pseudo_const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %0 = "tfl.batch_matmul"(%q, %k) {adj_y = true} : (tensor<2x4x8xf32>, tensor<2x16x8xf32>) -> tensor<2x4x16xf32>
  %1 = "tfl.mul"(%0, %half) : (tensor<2x4x16xf32>, tensor<f32>) -> tensor<2x4x16xf32>
  %2 = "tfl.add"(%1, %mask) : (tensor<2x4x16xf32>, tensor<1x1x16xf32>) -> tensor<2x4x16xf32>
  %3 = "tfl.softmax"(%2) {beta = 1.0 : f32} : (tensor<2x4x16xf32>) -> tensor<2x4x16xf32>
  %4 = "tfl.batch_matmul"(%3, %v) : (tensor<2x4x16xf32>, tensor<2x16x8xf32>) -> tensor<2x4x8xf32>
  return %4 : tensor<2x4x8xf32>
}

// CHECK-LABEL: func.func @nothing_to_skip(
// CHECK-NOT: layer.attention
// CHECK-COUNT-2: layer.contraction
func.func @nothing_to_skip(%q: tensor<2x4x8xf32>, %k: tensor<2x16x8xf32>, %v: tensor<2x16x8xf32>)
    -> tensor<2x4x8xf32> {
  %0 = "tfl.batch_matmul"(%q, %k) {adj_y = true} : (tensor<2x4x8xf32>, tensor<2x16x8xf32>) -> tensor<2x4x16xf32>
  %1 = "tfl.softmax"(%0) {beta = 1.0 : f32} : (tensor<2x4x16xf32>) -> tensor<2x4x16xf32>
  %2 = "tfl.batch_matmul"(%1, %v) : (tensor<2x4x16xf32>, tensor<2x16x8xf32>) -> tensor<2x4x8xf32>
  return %2 : tensor<2x4x8xf32>
}
