// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s --check-prefixes=CHECK,ROUNDED
// RUN: tflower-opt %s --tfl-to-tosa-pipeline=float-activations | FileCheck %s --check-prefixes=CHECK,FLOAT \
// RUN:   --implicit-check-not=tosa.reduce_max

!matrix = tensor<8x4x!quant.uniform<i8:f32, 0.125>>
!filter = tensor<2x3x3x4x!quant.uniform<i8:f32:0, {0.125, 0.25}>>

// CHECK-LABEL: func.func @fully_connected(
// CHECK-SAME: -> tensor<?x8xf32>
// ROUNDED: tosa.abs
// ROUNDED: tosa.reduce_max {{.*}}axis = 1
// ROUNDED: tosa.conv2d {{.*}}acc_type = i32{{.*}}xi8>, tensor<8x1x1x4xi8>
// FLOAT: tflower.widens
// FLOAT: tosa.conv2d {{.*}}acc_type = f32
func.func @fully_connected(%x: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !matrix, value = dense<3> : tensor<8x4xi8>} : () -> !matrix
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) : (tensor<?x4xf32>, !matrix, none) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// The zero point is taken off the sums, times the 12 that each row of weights adds up to.
// CHECK-LABEL: func.func @asymmetric(
// ROUNDED-DAG: tosa.reduce_min
// ROUNDED-DAG: tosa.reduce_max
// ROUNDED: tosa.conv2d {{.*}}acc_type = i32
// ROUNDED: arith.muli %{{.*}}, %c12_i32
func.func @asymmetric(%x: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !matrix, value = dense<3> : tensor<8x4xi8>} : () -> !matrix
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) {asymmetric_quantize_inputs = true}
      : (tensor<?x4xf32>, !matrix, none) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// Each image of the batch has a range of its own. It is padded with its zero point, which the sums then lose.
// CHECK-LABEL: func.func @convolution(
// ROUNDED: tosa.reduce_max {{.*}} -> tensor<?x1xf32>
// ROUNDED: tosa.pad {{.*}} -> tensor<?x?x?x4xi8>
// ROUNDED: arith.addi {{.*}} : i8
// ROUNDED: linalg.conv_2d_nhwc_fhwc {{.*}}tensor<?x?x?x4xi8>, tensor<2x3x3x4xi8>
// ROUNDED: arith.subi {{.*}} : i32
// FLOAT: tflower.widens
// FLOAT: tosa.conv2d {{.*}}acc_type = f32
func.func @convolution(%x: tensor<?x?x?x4xf32>, %b: tensor<2xf32>) -> tensor<?x?x?x2xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !filter, value = dense<3> : tensor<2x3x3x4xi8>} : () -> !filter
  %0 = "tfl.conv_2d"(%x, %w, %b) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
      : (tensor<?x?x?x4xf32>, !filter, tensor<2xf32>) -> tensor<?x?x?x2xf32>
  return %0 : tensor<?x?x?x2xf32>
}
