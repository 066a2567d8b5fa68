// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-prepare-for-gpu -o %t
// RUN: FileCheck %s < %t --implicit-check-not=tensor.pad --implicit-check-not=linalg.conv
// RUN: tflower-opt %t --tflower-generate-kernels=gpu | tflower-opt | FileCheck %s --check-prefix=KERNELS

// The windows are written out by a kernel of ours, and IREE gets their product.
// CHECK: linalg.matmul ins({{.*}} : tensor<?x72xf32>, tensor<72x16xf32>)
// KERNELS: "flow.dispatch"
// KERNELS: linalg.matmul
// KERNELS: gpu.thread_id
func.func @main(%x: tensor<1x?x?x8xf32>, %b: tensor<16xf32>) -> tensor<1x?x?x16xf32> {
  %w = "tfl.pseudo_const"() {value = dense<0.5> : tensor<16x3x3x8xf32>} : () -> tensor<16x3x3x8xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
      : (tensor<1x?x?x8xf32>, tensor<16x3x3x8xf32>, tensor<16xf32>) -> tensor<1x?x?x16xf32>
  return %0 : tensor<1x?x?x16xf32>
}
