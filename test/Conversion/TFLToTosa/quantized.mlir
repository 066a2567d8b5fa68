// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

!q = !quant.uniform<i8:f32, 0.5:-3>
!r = !quant.uniform<i8:f32, 0.75:2>
!w = !quant.uniform<i8:f32, 0.125>
!unit = !quant.uniform<i8:f32, 0.00390625:-128>
!signed = !quant.uniform<i8:f32, 0.0078125>

// CHECK-LABEL: func.func @add_int8(
// CHECK-SAME: -> tensor<?x4xi8>
// CHECK-NOT: DOUBLE_ROUND
// CHECK-COUNT-2: tosa.mul
// CHECK: tosa.arithmetic_right_shift
// CHECK-NOT: DOUBLE_ROUND
func.func @add_int8(%arg0: tensor<?x4x!q>, %arg1: tensor<4x!r>) -> tensor<?x4x!r> {
  %0 = "tfl.add"(%arg0, %arg1) : (tensor<?x4x!q>, tensor<4x!r>) -> tensor<?x4x!r>
  return %0 : tensor<?x4x!r>
}

// Its factors are too large for one shift.
// CHECK-LABEL: func.func @add_int8_in_steps(
// CHECK-COUNT-3: DOUBLE_ROUND
!fine = !quant.uniform<i8:f32, 0.0001>
func.func @add_int8_in_steps(%arg0: tensor<?x!q>, %arg1: tensor<?x!r>) -> tensor<?x!fine> {
  %0 = "tfl.add"(%arg0, %arg1) : (tensor<?x!q>, tensor<?x!r>) -> tensor<?x!fine>
  return %0 : tensor<?x!fine>
}

// CHECK-LABEL: func.func @mul_int8(
// CHECK-SAME: -> tensor<?x4xi8>
// CHECK: tosa.mul
// CHECK: tosa.rescale
func.func @mul_int8(%arg0: tensor<?x4x!q>, %arg1: tensor<4x!r>) -> tensor<?x4x!r> {
  %0 = "tfl.mul"(%arg0, %arg1) : (tensor<?x4x!q>, tensor<4x!r>) -> tensor<?x4x!r>
  return %0 : tensor<?x4x!r>
}

// CHECK-LABEL: func.func @logistic_int8(
// CHECK-SAME: -> tensor<?xi8>
// CHECK: tensor<256xi8>
// CHECK: tosa.table
func.func @logistic_int8(%arg0: tensor<?x!q>) -> tensor<?x!unit> {
  %0 = "tfl.logistic"(%arg0) : (tensor<?x!q>) -> tensor<?x!unit>
  return %0 : tensor<?x!unit>
}

// CHECK-LABEL: func.func @tanh_int8(
// CHECK-SAME: -> tensor<?xi8>
// CHECK: tensor<256xi8>
// CHECK: tosa.table
func.func @tanh_int8(%arg0: tensor<?x!q>) -> tensor<?x!signed> {
  %0 = "tfl.tanh"(%arg0) : (tensor<?x!q>) -> tensor<?x!signed>
  return %0 : tensor<?x!signed>
}

// CHECK-LABEL: func.func @conv_2d_int8(
// CHECK-SAME: -> tensor<1x?x?x8xi8>
// CHECK: tosa.conv2d {{.*}}acc_type = i32
// CHECK: tosa.rescale
func.func @conv_2d_int8(%arg0: tensor<1x?x?x4x!q>) -> tensor<1x?x?x8x!r> {
  %c0 = "tfl.pseudo_qconst"() {qtype = tensor<8x3x3x4x!w>, value = dense<3> : tensor<8x3x3x4xi8>} : () -> tensor<8x3x3x4x!w>
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.conv_2d"(%arg0, %c0, %none)
      {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
      : (tensor<1x?x?x4x!q>, tensor<8x3x3x4x!w>, none) -> tensor<1x?x?x8x!r>
  return %0 : tensor<1x?x?x8x!r>
}

// LiteRT rounds differently here than `tosa.rescale` can.
// CHECK-LABEL: func.func @fully_connected_int8(
// CHECK-SAME: -> tensor<?x8xi8>
// CHECK: tosa.conv2d {{.*}}acc_type = i32
// CHECK-NOT: tosa.rescale
// CHECK: arith.shrsi {{.*}} : i64
func.func @fully_connected_int8(%arg0: tensor<?x4x!q>) -> tensor<?x8x!r> {
  %c0 = "tfl.pseudo_qconst"() {qtype = tensor<8x4x!w>, value = dense<3> : tensor<8x4xi8>} : () -> tensor<8x4x!w>
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%arg0, %c0, %none) : (tensor<?x4x!q>, tensor<8x4x!w>, none) -> tensor<?x8x!r>
  return %0 : tensor<?x8x!r>
}

// Each factor is rounded, so a loop takes them in order.
// CHECK-LABEL: func.func @reduce_prod_int8(
// CHECK-SAME: -> tensor<?xi8>
// CHECK-NOT: tosa.reduce_product
// CHECK: scf.for
func.func @reduce_prod_int8(%arg0: tensor<?x4x!q>) -> tensor<?x!r> {
  %axes = "tfl.pseudo_const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tfl.reduce_prod"(%arg0, %axes) : (tensor<?x4x!q>, tensor<1xi32>) -> tensor<?x!r>
  return %0 : tensor<?x!r>
}
