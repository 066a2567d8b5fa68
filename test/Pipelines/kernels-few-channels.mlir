// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-generate-kernels \
// RUN:   | FileCheck %s --implicit-check-not='vector<3xf32>'

// A value for each of three channels does not keep a map from filling its registers.
// CHECK: arith.subf {{.*}} : vector<8xf32>
func.func @main(%image: tensor<1x?x?x3xf32>) -> tensor<1x?x?x3xf32> {
  %means = "tfl.pseudo_const"() {value = dense<[0.4, 0.5, 0.6]> : tensor<3xf32>} : () -> tensor<3xf32>
  %0 = "tfl.sub"(%image, %means) {fused_activation_function = "NONE"}
      : (tensor<1x?x?x3xf32>, tensor<3xf32>) -> tensor<1x?x?x3xf32>
  return %0 : tensor<1x?x?x3xf32>
}
