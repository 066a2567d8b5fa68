// RUN: tflower-opt %s --tflower-emit-gpu-kernels | FileCheck %s --implicit-check-not=vector

// CHECK-LABEL: func.func @integers(
// CHECK: layer.dispatch "threads"{{.*}}threads = 64
// CHECK: layer.thread
// CHECK: arith.muli {{.*}} : i32
func.func @integers(%x: tensor<4x4xi8>) -> tensor<4x4xi32> {
  %0 = layer.contraction channels_last %x, %x {depth = 4} : tensor<4x4xi8>, tensor<4x4xi8> -> tensor<4x4xi32> {
  ^bb0(%sums: tensor<4x4xi32>):
    layer.yield %sums : tensor<4x4xi32>
  }
  return %0 : tensor<4x4xi32>
}

// CHECK-LABEL: func.func @floats(
// CHECK: %[[SUMS:.*]] = linalg.matmul {tflower.no_kernel
// CHECK-NEXT: linalg.map { math.exp } ins(%[[SUMS]]
func.func @floats(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = layer.contraction channels_last %x, %x {depth = 4} : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32> {
  ^bb0(%sums: tensor<4x4xf32>):
    %1 = linalg.map { math.exp } ins(%sums : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>)
    layer.yield %1 : tensor<4x4xf32>
  }
  return %0 : tensor<4x4xf32>
}
