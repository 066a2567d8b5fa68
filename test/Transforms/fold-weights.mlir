// RUN: tflower-opt %s --tfl-fold-weights | FileCheck %s
// RUN: tflower-opt %s --tfl-fold-weights=float-activations | FileCheck %s --check-prefix=FLOAT

!w = tensor<8x4x!quant.uniform<i8:f32, 0.125>>
!unsigned = tensor<8x4x!quant.uniform<u8:f32, 0.125>>

// CHECK-LABEL: func.func @float16(
// CHECK: %[[FLOATS:.*]] = "tfl.pseudo_const"{{.*}}dense<[1.500000e+00, -2.000000e+00]> : tensor<2xf32>
// CHECK-NEXT: return %[[FLOATS]]
func.func @float16() -> tensor<2xf32> {
  %0 = "tfl.pseudo_const"() {value = dense<[1.5, -2.0]> : tensor<2xf16>} : () -> tensor<2xf16>
  %1 = "tfl.dequantize"(%0) : (tensor<2xf16>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func @returned_without_a_shape(
// CHECK: %[[RESULT:.*]] = "tfl.dequantize"
// CHECK-NEXT: return %[[RESULT]] : tensor<*xf32>
func.func @returned_without_a_shape() -> tensor<*xf32> {
  %0 = "tfl.pseudo_const"() {value = dense<[1.5, -2.0]> : tensor<2xf16>} : () -> tensor<2xf16>
  %1 = "tfl.dequantize"(%0) : (tensor<2xf16>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}

// CHECK-LABEL: func.func @dynamic_range(
// CHECK: %[[NARROW:.*]] = "tfl.pseudo_qconst"
// CHECK-NEXT: "tfl.fully_connected"(%arg0, %[[NARROW]], %arg1)
// CHECK-NOT: float_activations
// FLOAT-LABEL: func.func @dynamic_range(
// FLOAT: "tfl.fully_connected"{{.*}}float_activations
func.func @dynamic_range(%x: tensor<?x4xf32>, %b: tensor<8xf32>) -> tensor<?x8xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !w, value = dense<3> : tensor<8x4xi8>} : () -> !w
  %0 = "tfl.fully_connected"(%x, %w, %b) : (tensor<?x4xf32>, !w, tensor<8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @int8_stored_as_uint8(
// CHECK: %[[SIGNED:.*]] = "tfl.pseudo_qconst"{{.*}} -> tensor<8x4x!quant.uniform<i8:f32, 1.250000e-01>>
// CHECK: "tfl.fully_connected"(%arg0, %[[SIGNED]], %arg1)
func.func @int8_stored_as_uint8(%x: tensor<?x4xf32>, %b: tensor<8xf32>) -> tensor<?x8xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !unsigned, value = dense<-3> : tensor<8x4xi8>} : () -> !unsigned
  %0 = "tfl.fully_connected"(%x, %w, %b) : (tensor<?x4xf32>, !unsigned, tensor<8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @weights_from_an_input(
// CHECK: %[[WIDE:.*]] = "tfl.dequantize"(%arg1)
// CHECK: "tfl.fully_connected"(%arg0, %[[WIDE]], %arg2)
func.func @weights_from_an_input(%x: tensor<?x4xf32>, %w: !w, %b: tensor<8xf32>) -> tensor<?x8xf32> {
  %0 = "tfl.fully_connected"(%x, %w, %b) : (tensor<?x4xf32>, !w, tensor<8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}
