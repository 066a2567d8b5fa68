// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline -o %t
// RUN: tflower-opt %t --tflower-generate-kernels=vector-bits=128 \
// RUN:   | FileCheck %s -DLANES=4 --implicit-check-not='vector<16xf32>'
// RUN: tflower-opt %t --tflower-generate-kernels='vector-bits=512 registers=32' | FileCheck %s -DLANES=16
// RUN: not tflower-opt %t --tflower-generate-kernels=vector-bits=100 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK: fma {{.*}} : vector<[[LANES]]xf32>
// REFUSED: vector-bits to be a power of two
func.func @main(%x: tensor<?x32xf32>, %b: tensor<64xf32>) -> tensor<?x64xf32> {
  %w = "tfl.pseudo_const"() {value = dense<0.5> : tensor<64x32xf32>} : () -> tensor<64x32xf32>
  %0 = "tfl.fully_connected"(%x, %w, %b) : (tensor<?x32xf32>, tensor<64x32xf32>, tensor<64xf32>) -> tensor<?x64xf32>
  return %0 : tensor<?x64xf32>
}
