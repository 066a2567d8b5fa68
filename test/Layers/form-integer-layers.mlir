// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline -o %t
// RUN: tflower-opt %t --tflower-set-vector-unit='vector-bits=512 registers=32 pmaddwd dot=vpdpbusd' \
// RUN:     --tflower-form-layers | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: tflower-opt %t --tflower-set-vector-unit=pmaddwd --tflower-form-layers \
// RUN:     | FileCheck %s --check-prefixes=CHECK,AVX2

!pixel = !quant.uniform<i8:f32, 0.5:-3>
!feature = !quant.uniform<i8:f32, 0.25:9>
!weight = !quant.uniform<i8:f32, 0.01>
!image = tensor<1x?x?x16x!feature>

// The first layer's columns become its depth. Between layers, bytes are unsigned from the start.
// CHECK-LABEL: func.func @thin
// VNNI: arith.xori
// CHECK: tensor.concat dim(2)
// VNNI: layer.contraction {{.*}}depth = 4 {{.*}}window = array<i64: 3, 1>, zero_point = 125
// VNNI: layer.floor_fma
// VNNI: layer.add_zero_point %{{.*}}, 137
// VNNI-NOT: arith.xori
// VNNI: layer.window sum {{.*}}zero_point = 137{{.*}} : tensor<1x?x?x16xi8>
// AVX2: layer.contraction {{.*}}depth = 4 {{.*}}window = array<i64: 3, 1>}
// AVX2-COUNT-2: math.fma
// AVX2-NEXT: arith.fptosi
// AVX2: layer.window sum {{.*}} : tensor<1x?x?x16xi16>
func.func @thin(%x: tensor<1x?x?x1x!pixel>) -> !image {
  %none = "tfl.no_value"() {value} : () -> none
  %w = "tfl.pseudo_qconst"() {qtype = tensor<16x3x4x1x!weight>, value = dense<5> : tensor<16x3x4x1xi8>}
      : () -> tensor<16x3x4x1x!weight>
  %0 = "tfl.conv_2d"(%x, %w, %none) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32,
      fused_activation_function = "NONE", padding = "SAME", stride_h = 2 : i32, stride_w = 2 : i32}
      : (tensor<1x?x?x1x!pixel>, tensor<16x3x4x1x!weight>, none) -> !image
  %taps = "tfl.pseudo_qconst"() {qtype = tensor<1x3x3x16x!weight>, value = dense<7> : tensor<1x3x3x16xi8>}
      : () -> tensor<1x3x3x16x!weight>
  %1 = "tfl.depthwise_conv_2d"(%0, %taps, %none) {depth_multiplier = 1 : i32, dilation_h_factor = 1 : i32,
      dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32,
      stride_w = 1 : i32} : (!image, tensor<1x3x3x16x!weight>, none) -> !image
  return %1 : !image
}

// 516 weights of 127 are the most whose products with int16 always fit int32.
// CHECK-LABEL: func.func @short_sums
// CHECK: layer.contraction {{.*}}depth = 516 {{.*}} -> tensor<1x8xi32>
// CHECK: arith.extsi %{{.*}} : i32 to i64
// CHECK: layer.contraction {{.*}}depth = 517 {{.*}} -> tensor<1x8xi64>
func.func @short_sums(%x: tensor<1x516xi16>, %y: tensor<1x517xi16>) -> (tensor<1x8xi64>, tensor<1x8xi64>) {
  %zero = arith.constant 0 : i64
  %empty = tensor.empty() : tensor<1x8xi64>
  %zeros = linalg.fill ins(%zero : i64) outs(%empty : tensor<1x8xi64>) -> tensor<1x8xi64>
  %v = arith.constant dense<127> : tensor<516x8xi8>
  %w = arith.constant dense<127> : tensor<517x8xi8>
  %0 = linalg.matmul ins(%x, %v : tensor<1x516xi16>, tensor<516x8xi8>) outs(%zeros : tensor<1x8xi64>)
      -> tensor<1x8xi64>
  %1 = linalg.matmul ins(%y, %w : tensor<1x517xi16>, tensor<517x8xi8>) outs(%zeros : tensor<1x8xi64>)
      -> tensor<1x8xi64>
  return %0, %1 : tensor<1x8xi64>, tensor<1x8xi64>
}
