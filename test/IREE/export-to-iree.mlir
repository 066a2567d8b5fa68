// RUN: tflower-opt %s --split-input-file --tflower-export-to-iree --verify-diagnostics | FileCheck %s

// Two kernels that differ in one integer share an executable, which takes it as an argument.
// CHECK-LABEL: func.func @sharing(
// CHECK: %[[SEVEN:.*]] = arith.constant 7 : i32
// CHECK: "flow.dispatch"(%arg0, %arg0, %arg0, %[[SEVEN]]) {entry_points = [@fill_0::@fill_0]
// CHECK: "flow.dispatch"{{.*}} {entry_points = [@fill_0::@fill_0]
// CHECK: func.func @fill_0(%[[VALUE:.*]]: i32, %[[OUT:.*]]: !stream.binding)
// CHECK: %[[MEMORY:.*]] = "stream.binding.subspan"(%[[OUT]],
// CHECK: %[[INDEX:.*]] = "stream.dispatch.workgroup.id"
// CHECK: memref.store %[[VALUE]], %[[MEMORY]][%[[INDEX]]]
// CHECK-NOT: @fill_1
func.func @sharing(%n: index) -> (tensor<1xi32>, tensor<1xi32>) {
  %0 = layer.dispatch "fill"[%n, %n, %n] () : () -> tensor<1xi32> {
  ^bb0(%out: memref<?xi32>):
    %i = layer.workgroup 0
    %value = arith.constant 7 : i32
    memref.store %value, %out[%i] : memref<?xi32>
    layer.yield
  }
  %1 = layer.dispatch "fill"[%n, %n, %n] () : () -> tensor<1xi32> {
  ^bb0(%out: memref<?xi32>):
    %i = layer.workgroup 0
    %value = arith.constant 9 : i32
    memref.store %value, %out[%i] : memref<?xi32>
    layer.yield
  }
  return %0, %1 : tensor<1xi32>, tensor<1xi32>
}

// -----

// CHECK: "util.global"() {{.*}}sym_name = "arena"
// CHECK-LABEL: func.func @growing(
// CHECK: cf.cond_br
// CHECK: tensor.empty
// CHECK: "flow.dispatch"{{.*}}tied_operands = [0 : index]
// CHECK-NEXT: "util.global.store"
// CHECK: func.func @write_0(%[[ARENA:.*]]: !stream.binding, %[[OFFSET:.*]]: index,
// CHECK: "stream.binding.subspan"(%[[ARENA]], %[[OFFSET]], {{.*}} -> memref<?xf32>
func.func @growing(%n: index, %x: f32) {
  %arena, %size = layer.acquire_arena %n : tensor<?xi8>
  %0 = layer.dispatch "write"[%n, %n, %n] (%arena, %n, %x) argument_sizes(%size) result_sizes(%size) {in_place}
      : (tensor<?xi8>, index, f32) -> tensor<?xi8> {
  ^bb0(%bytes: memref<?xi8>, %offset: index, %value: f32):
    %out = layer.view %bytes at %offset : memref<?xi8> to memref<?xf32>
    memref.store %value, %out[%offset] : memref<?xf32>
    layer.yield
  }
  layer.release_arena %0 : tensor<?xi8>
  return
}

// -----

// CHECK-LABEL: func.func @threads(
// CHECK: "util.optimization_barrier"
// CHECK: workgroup_size = [32, 1, 1]
// CHECK: memref<?xf32, strided<[1], offset: ?>>
// CHECK: "gpu.thread_id"
func.func @threads(%n: index, %x: f32) -> tensor<32xf32> {
  %0 = layer.dispatch "fill"[%n, %n, %n] (%x) {threads = 32} : (f32) -> tensor<32xf32> {
  ^bb0(%value: f32, %out: memref<?xf32>):
    %i = layer.thread
    memref.store %value, %out[%i] : memref<?xf32>
    layer.yield
  }
  return %0 : tensor<32xf32>
}

// -----

func.func @too_early(%x: tensor<4xf32>, %zero: f32) -> tensor<f32> {
  // expected-error @below {{needs a kernel before IREE can take it}}
  %0 = layer.reduce sum %x along 0 from %zero : tensor<4xf32> -> tensor<f32>
  return %0 : tensor<f32>
}
