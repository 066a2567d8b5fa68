// RUN: tflower-opt %s --tflower-plan-memory | FileCheck %s

// What lies between two dispatches becomes an offset. The input and the result stay tensors.
// CHECK: cf.assert {{.*}}GiB of working memory
// CHECK: %[[ARENA:.*]], %[[SIZE:.*]] = layer.acquire_arena
// CHECK: %[[WRITTEN:.*]] = layer.dispatch "first"{{.*}}(%[[ARENA]], %arg0, %[[OFFSET:[a-z0-9_]+]]) {{.*}}in_place
// CHECK: layer.view
// CHECK: %[[READ:.*]]:2 = layer.dispatch "second"{{.*}}(%[[WRITTEN]], %[[OFFSET]])
// CHECK: layer.release_arena %[[READ]]#0
// CHECK: return %[[READ]]#1
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %0 = layer.dispatch "first"[%c1, %c1, %c1] (%x) argument_sizes(%n) result_sizes(%n)
      : (tensor<?xf32>) -> tensor<?xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    memref.copy %in, %out : memref<?xf32> to memref<?xf32>
    layer.yield
  }
  %1 = layer.dispatch "second"[%c1, %c1, %c1] (%0) argument_sizes(%n) result_sizes(%n)
      : (tensor<?xf32>) -> tensor<?xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    memref.copy %in, %out : memref<?xf32> to memref<?xf32>
    layer.yield
  }
  return %1 : tensor<?xf32>
}
