// RUN: tflower-opt %s --tflower-report-kernels | sed 's/\\22/"/g' | FileCheck %s

// CHECK: tflower.kernel_report
// CHECK-SAME: {"kernel":"pool","layer":"first","reason":null,"signature":"main","work":"pool"}
// CHECK-SAME: {"kernel":null,"layer":"second","reason":"why","signature":"main","work":"matrix product"}
func.func @main(%n: index) -> tensor<4x4xf32> {
  %0 = layer.dispatch "pool"[%n, %n, %n] () {layers = [["pool", "first"]]} : () -> tensor<4x4xf32> {
  ^bb0(%out: memref<?xf32>):
    layer.yield
  }
  %1 = linalg.matmul {tflower.no_kernel = "why"} ins(%0, %0 : tensor<4x4xf32>, tensor<4x4xf32>)
      outs(%0 : tensor<4x4xf32>) -> tensor<4x4xf32> loc("second")
  return %1 : tensor<4x4xf32>
}
