// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-set-vector-unit \
// RUN:     --tflower-form-layers | FileCheck %s

// A merge sort's loop becomes one op.
// CHECK-LABEL: func.func @top
// CHECK-NOT: cf.br
// CHECK: layer.sort %arg0 {count = 3 : i64, descending}
// CHECK-NOT: cf.br
func.func @top(%x: tensor<2x50xf32>) -> tensor<2x3xi32> {
  %k = "tfl.pseudo_const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %0:2 = "tfl.topk_v2"(%x, %k) : (tensor<2x50xf32>, tensor<i32>) -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %0#1 : tensor<2x3xi32>
}

// Padding that no window takes in is a join.
// CHECK-LABEL: func.func @border
// CHECK-NOT: tensor.pad
// CHECK: tensor.concat dim(1) %arg0, {{.*}} -> tensor<?x7xf32>
func.func @border(%x: tensor<?x4xf32>) -> tensor<?x7xf32> {
  %amounts = "tfl.pseudo_const"() {value = dense<[[0, 0], [0, 3]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %0 = "tfl.pad"(%x, %amounts) : (tensor<?x4xf32>, tensor<2x2xi32>) -> tensor<?x7xf32>
  return %0 : tensor<?x7xf32>
}

// CHECK-LABEL: func.func @table
// CHECK: arith.constant dense<[1, 2, 3]>
// CHECK-NOT: linalg.generic
func.func @table() -> tensor<3xi32> {
  %x = "tfl.pseudo_const"() {value = dense<[-1.0, 2.5, -3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %0 = "tfl.abs"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "tfl.cast"(%0) : (tensor<3xf32>) -> tensor<3xi32>
  return %1 : tensor<3xi32>
}

// A convolution with one channel in each group is a depthwise one.
// CHECK-LABEL: func.func @groups
// CHECK: layer.window sum
func.func @groups(%x: tensor<1x?x?x8xf32>, %w: tensor<8x3x3x1xf32>) -> tensor<1x?x?x8xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.conv_2d"(%x, %w, %none) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
      : (tensor<1x?x?x8xf32>, tensor<8x3x3x1xf32>, none) -> tensor<1x?x?x8xf32>
  return %0 : tensor<1x?x?x8xf32>
}

// The check of constant indices leaves IREE nothing to compile.
// CHECK-LABEL: func.func @known_indices
// CHECK-NOT: "reduction"
// CHECK: return
func.func @known_indices(%x: tensor<5x4xf32>) -> tensor<3xf32> {
  %indices = "tfl.pseudo_const"() {value = dense<[[4, 1], [0, 3], [2, 2]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %0 = "tfl.gather_nd"(%x, %indices) : (tensor<5x4xf32>, tensor<3x2xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

!x = tensor<?x8x!quant.uniform<i8:f32, 0.05:3>>
!gate = tensor<?x8x!quant.uniform<i8:f32, 0.00390625:-128>>

// A quantised swish depends on one byte, so it is one lookup.
// CHECK-LABEL: func.func @swish
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<?x8xi8>)
// CHECK: tensor.extract {{.*}} : tensor<256xi8>
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @swish(%x: !x) -> !x {
  %0 = "tfl.logistic"(%x) : (!x) -> !gate
  %1 = "tfl.mul"(%x, %0) {fused_activation_function = "NONE"} : (!x, !gate) -> !x
  return %1 : !x
}

// With another gate, the product depends on two.
// CHECK-LABEL: func.func @gated
// CHECK: layer.rescale
func.func @gated(%x: !x, %y: !x) -> !x {
  %0 = "tfl.logistic"(%y) : (!x) -> !gate
  %1 = "tfl.mul"(%x, %0) {fused_activation_function = "NONE"} : (!x, !gate) -> !x
  return %1 : !x
}
