// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline -o %t
// RUN: tflower-opt %t --tflower-generate-kernels=pmaddwd=true | FileCheck %s --check-prefix=AVX2
// RUN: tflower-opt %t --tflower-generate-kernels='vector-bits=512 registers=32 pmaddwd vbmi' | FileCheck %s --check-prefix=VBMI
// RUN: tflower-opt %t --tflower-generate-kernels=vector-bits=128 | FileCheck %s --implicit-check-not=llvm.x86

!in = !quant.uniform<i8:f32, 0.05:3>
!out = !quant.uniform<i8:f32, 0.00390625:-128>

// A shuffle reads 16 of the table's 256 bytes, for 32 indices.
// AVX2-COUNT-16: llvm.x86.avx2.pshuf.b{{.*}} -> vector<32xi8>

// A permutation reads half of them, for 64.
// VBMI-COUNT-2: llvm.x86.avx512.vpermi2var.qi.512{{.*}} -> vector<64xi8>

// Without those, one load for each element is quicker than a gather.
// CHECK: func.func private @map
// CHECK-NOT: vector.gather
func.func @main(%x: tensor<?x!in>) -> tensor<?x!out> {
  %0 = "tfl.logistic"(%x) : (tensor<?x!in>) -> tensor<?x!out>
  return %0 : tensor<?x!out>
}
