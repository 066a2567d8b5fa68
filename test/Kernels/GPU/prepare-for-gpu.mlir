// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --tflower-prepare-for-gpu -o %t
// RUN: FileCheck %s < %t
// RUN: tflower-opt %t --tflower-generate-kernels=gpu | tflower-opt \
// RUN:   | FileCheck %s --check-prefix=KERNELS --implicit-check-not='= linalg.' --implicit-check-not=vector.load

// The convolution takes in its own padding, and the other becomes a map.
// CHECK: tensor.pad
// CHECK: linalg.conv_2d
// CHECK-NOT: tensor.pad
// CHECK: scf.if

// Memory that is moved in quads is an array of them, and indices have 32 bits.
// KERNELS: func.func @convolution
// KERNELS: memref<?xvector<4xf32>, strided<[1], offset: ?>>
// KERNELS: memref.alloc() : memref<{{[0-9]+}}xvector<4xf32>, #gpu.address_space<workgroup>>
// KERNELS: scf.for {{.*}} : i32 {
// KERNELS: "gpu.barrier"
func.func @main(%x: tensor<1x?x?x8xf32>, %b: tensor<16xf32>) -> tensor<1x?x?x16xf32> {
  %w = "tfl.pseudo_const"() {value = dense<0.5> : tensor<16x3x3x8xf32>} : () -> tensor<16x3x3x8xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) {padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32}
      : (tensor<1x?x?x8xf32>, tensor<16x3x3x8xf32>, tensor<16xf32>) -> tensor<1x?x?x16xf32>
  %amounts = "tfl.pseudo_const"() {value = dense<[[0, 0], [1, 1], [0, 2], [0, 0]]> : tensor<4x2xi32>}
      : () -> tensor<4x2xi32>
  %1 = "tfl.pad"(%0, %amounts) : (tensor<1x?x?x16xf32>, tensor<4x2xi32>) -> tensor<1x?x?x16xf32>
  return %1 : tensor<1x?x?x16xf32>
}
