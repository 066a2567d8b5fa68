// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-generate-kernels \
// RUN:   | FileCheck %s --implicit-check-not=tensor.pad --implicit-check-not=linalg. \
// RUN:       --implicit-check-not='"flow.dispatch"'

!image = tensor<1x?x?x16xf32>

// Padding, bias, activation and the residual sum are all in one dispatch.
// CHECK: "flow.dispatch"
func.func @main(%x: !image) -> !image {
  %w = "tfl.pseudo_const"() {value = dense<0.5> : tensor<16x3x3x16xf32>} : () -> tensor<16x3x3x16xf32>
  %b = "tfl.pseudo_const"() {value = dense<0.25> : tensor<16xf32>} : () -> tensor<16xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b)
      {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32, fused_activation_function = "RELU6"}
      : (!image, tensor<16x3x3x16xf32>, tensor<16xf32>) -> !image
  %1 = tfl.add %0, %x : !image
  return %1 : !image
}
