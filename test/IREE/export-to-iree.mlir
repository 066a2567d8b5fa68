// RUN: tflower-opt %s --split-input-file --tflower-export-to-iree=architecture=x86_64 --verify-diagnostics \
// RUN:   | FileCheck %s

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

// A program is one dispatch. It reports a failed check to the host, once the arena is back.
// CHECK: "util.global"() {{.*}}sym_name = "arena"
// CHECK-LABEL: func.func @growing(
// CHECK: cf.cond_br
// CHECK: tensor.empty
// CHECK: %[[RESULTS:.*]]:2 = "flow.dispatch"{{.*}}tied_operands = [0 : index, 5 : index]
// CHECK-NEXT: "util.global.store"(%[[RESULTS]]#0)
// CHECK: tensor.extract %[[RESULTS]]#1
// CHECK: cf.assert {{.*}}"refused"
// CHECK: func.func private @write_0(
// CHECK: "llvm.store"{{.*}} : (f32, !llvm.ptr)
// CHECK: func.func private @lead_1(
// CHECK: cf.cond_br %arg6
// CHECK: call @run_steps
// CHECK: func.func @tflower.set_team
func.func @growing(%n: index, %x: f32, %holds: i1) {
  %arena, %size = layer.acquire_arena %n : tensor<?xi8>
  %0 = layer.program(%arena, %n, %x, %holds) argument_sizes(%size) result_sizes(%size) {in_place}
      : (tensor<?xi8>, index, f32, i1) -> tensor<?xi8> {
  ^bb0(%bytes: memref<?xi8>, %offset: index, %number: f32, %flag: i1):
    cf.assert %flag, "refused"
    %part = layer.view %bytes at %offset : memref<?xi8> to memref<?xf32>
    layer.step "write"[%offset, %offset, %offset] (%number, %part) work %offset : f32, memref<?xf32> {
    ^bb0(%value: f32, %out: memref<?xf32>):
      %i = layer.workgroup 0
      memref.store %value, %out[%i] : memref<?xf32>
      layer.yield
    }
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

// -----

// A function that is nothing but its program says where a repeat puts the tensors' addresses.
// CHECK-LABEL: func.func @repeated(
// CHECK-SAME: tflower.repeats = "{\22checks\22:[],\22inputs\22:{{\[\[}}],[6]],\22memory\22:[7,64],\22outputs\22:[8],\22words\22:9}"
// CHECK-LABEL: func.func @reads_on_the_host(
// CHECK-NOT: tflower.repeats
// CHECK: sym_name = "repeat_lead_0"
// CHECK-NOT: sym_name = "repeat_
func.func @repeated(%unused: tensor<f32>, %x: tensor<4xf32>) -> tensor<4xf32> attributes {iree.reflection = {}} {
  %0:2 = layer.program (%x) : (tensor<4xf32>) -> (tensor<64xi8>, tensor<4xf32>) {
  ^bb0(%in: memref<?xf32>, %memory: memref<?xi8>, %out: memref<?xf32>):
    layer.yield
  }
  return %0#1 : tensor<4xf32>
}

func.func @reads_on_the_host(%x: tensor<f32>) -> tensor<4xf32> attributes {iree.reflection = {}} {
  %value = tensor.extract %x[] : tensor<f32>
  %0:2 = layer.program (%value) : (f32) -> (tensor<64xi8>, tensor<4xf32>) {
  ^bb0(%in: f32, %memory: memref<?xi8>, %out: memref<?xf32>):
    layer.yield
  }
  return %0#1 : tensor<4xf32>
}
