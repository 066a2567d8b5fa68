// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline \
// RUN:     --tflower-generate-kernels='vector-bits=512 registers=32 pmaddwd=true' -o %t
// RUN: FileCheck %s < %t
// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-set-vector-unit='pmaddwd fma=false' \
// RUN:     --tflower-form-layers --tflower-fuse-layers --tflower-pack-weights --tflower-chain-layers \
// RUN:     --tflower-emit-cpu-kernels | FileCheck %s --check-prefix=HOST

!q = !quant.uniform<i8:f32, 0.5:-3>
!w = !quant.uniform<i8:f32, 0.001>
!b = !quant.uniform<i32:f32, 0.0005>
!unit = !quant.uniform<i8:f32, 0.00390625:-128>
!image = tensor<1x4x8x16x!q>

// A join leaves each layer its requantisation, so no sums are stored.
// HOST-NOT: -> tensor<1x4x8x16xi32>
// HOST-COUNT-2: layer.dispatch "depthwise"{{.*}} -> tensor<1x4x8x16xi8>
// Without multiply-adds, even and odd lanes are scaled apart.
// HOST: vector.shuffle {{.*}} [1, 9, 3, 11,
// HOST-NOT: -> tensor<1x4x8x16xi32>

// The products need no 32-bit multiply, and the table stays in registers.
// CHECK-DAG: llvm.x86.avx512.pmaddw.d.512
// CHECK-DAG: llvm.x86.avx512.vpermi2var.d.512
// The sums are scaled in floats that round down.
// CHECK-DAG: llvm.x86.avx512.vfmadd.ps.512
func.func @main(%x: !image, %y: !image) -> tensor<1x8x8x16x!unit> {
  %w = "tfl.pseudo_qconst"() {value = dense<3> : tensor<1x3x3x16xi8>, qtype = tensor<1x3x3x16x!w>}
      : () -> tensor<1x3x3x16x!w>
  %b = "tfl.pseudo_qconst"() {value = dense<7> : tensor<16xi32>, qtype = tensor<16x!b>} : () -> tensor<16x!b>
  %0 = "tfl.depthwise_conv_2d"(%x, %w, %b) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32,
      depth_multiplier = 1 : i32, fused_activation_function = "RELU"}
      : (!image, tensor<1x3x3x16x!w>, tensor<16x!b>) -> !image
  %1 = "tfl.depthwise_conv_2d"(%y, %w, %b) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32,
      depth_multiplier = 1 : i32, fused_activation_function = "RELU"}
      : (!image, tensor<1x3x3x16x!w>, tensor<16x!b>) -> !image
  %2 = "tfl.concatenation"(%0, %1) {axis = 1 : i32} : (!image, !image) -> !image
  %3 = "tfl.logistic"(%2) : (!image) -> tensor<1x8x8x16x!unit>
  return %3 : tensor<1x8x8x16x!unit>
}
