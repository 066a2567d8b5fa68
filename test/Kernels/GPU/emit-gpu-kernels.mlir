// RUN: tflower-opt %s --tflower-emit-gpu-kernels | FileCheck %s

// CHECK-LABEL: func.func @wide_integers(
// CHECK: layer.dispatch "threads"{{.*}}threads = 128
// CHECK: layer.thread
// CHECK: arith.muli {{.*}} : i64
func.func @wide_integers(%x: tensor<4x4xi16>) -> tensor<4x4xi64> {
  %0 = layer.contraction channels_last %x, %x {depth = 4} : tensor<4x4xi16>, tensor<4x4xi16> -> tensor<4x4xi64> {
  ^bb0(%sums: tensor<4x4xi64>):
    layer.yield %sums : tensor<4x4xi64>
  }
  return %0 : tensor<4x4xi64>
}

// In a step, a thread reads 6 quads from global memory for 4 turns of 64 multiply-adds of quads.
// CHECK-LABEL: func.func @large_product(
// CHECK: layer.dispatch "matmul"
// CHECK: memref.alloc() : {{.*}}#gpu.address_space<workgroup>>
// CHECK: scf.for {{.*}} step %c16
// CHECK-COUNT-6: vector.load {{.*}} : memref<?xf32>, vector<4xf32>
// CHECK-NOT: memref<?xf32>
// CHECK: scf.for {{.*}} = %c0{{[_0-9]*}} to %c4{{[_0-9]*}} step %c1{{[_0-9]*}} iter_args
// CHECK-COUNT-64: vector.fma
// CHECK-NOT: memref<?xf32>
// CHECK: "gpu.barrier"
// CHECK: math.exp
// CHECK: vector.store {{.*}} : memref<?xf32>, vector<4xf32>
func.func @large_product(%x: tensor<2048x2048xf32>) -> tensor<2048x2048xf32> {
  %0 = layer.contraction channels_last %x, %x {depth = 2048}
      : tensor<2048x2048xf32>, tensor<2048x2048xf32> -> tensor<2048x2048xf32> {
  ^bb0(%sums: tensor<2048x2048xf32>):
    %1 = linalg.map { math.exp } ins(%sums : tensor<2048x2048xf32>) outs(%x : tensor<2048x2048xf32>)
    layer.yield %1 : tensor<2048x2048xf32>
  }
  return %0 : tensor<2048x2048xf32>
}

// CHECK-LABEL: func.func @a_workgroup_for_each_long_row(
// CHECK: layer.dispatch "reduce"[%c7{{[_0-9]*}},
// CHECK: "gpu.barrier"
func.func @a_workgroup_for_each_long_row(%x: tensor<7x4096xf32>, %zero: f32) -> tensor<7xf32> {
  %0 = layer.map -> tensor<7xf32> {
    %1 = layer.reduce sum %x along 1 from %zero : tensor<7x4096xf32> -> tensor<7xf32>
    layer.yield %1 : tensor<7xf32>
  }
  return %0 : tensor<7xf32>
}

// CHECK-LABEL: func.func @a_slice_may_start_inside_a_quad(
// CHECK-COUNT-4: memref.load
// CHECK: math.exp {{.*}} : vector<4xf32>
// CHECK: vector.store
func.func @a_slice_may_start_inside_a_quad(%x: tensor<9xf32>) -> tensor<8xf32> {
  %rest = tensor.extract_slice %x[1] [8] [1] : tensor<9xf32> to tensor<8xf32>
  %0 = layer.map -> tensor<8xf32> {
    %1 = linalg.map { math.exp } ins(%rest : tensor<8xf32>) outs(%rest : tensor<8xf32>)
    layer.yield %1 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// The check comes before all dispatches, and once for equal sizes.
// CHECK-LABEL: func.func @too_many_elements(
// CHECK: cf.assert {{.*}}would have 2^31 elements or more
// CHECK: cf.assert {{.*}}would have 2^31 elements or more
// CHECK-NOT: cf.assert
// CHECK: layer.dispatch
// CHECK-NOT: cf.assert
// CHECK: return
func.func @too_many_elements(%x: tensor<?xf32>, %n: index) -> tensor<?x?xf32> {
  %line = tensor.empty(%n) : tensor<?xf32>
  %0 = layer.map -> tensor<?xf32> {
    %1 = linalg.map { math.exp } ins(%x : tensor<?xf32>) outs(%line : tensor<?xf32>)
    layer.yield %1 : tensor<?xf32>
  }
  %pairs = tensor.empty(%n, %n) : tensor<?x?xf32>
  %2 = layer.map -> tensor<?x?xf32> {
    %3 = linalg.broadcast ins(%0 : tensor<?xf32>) outs(%pairs : tensor<?x?xf32>) dimensions = [0]
    %4 = linalg.map { math.exp } ins(%3 : tensor<?x?xf32>) outs(%pairs : tensor<?x?xf32>)
    layer.yield %4 : tensor<?x?xf32>
  }
  return %2 : tensor<?x?xf32>
}
