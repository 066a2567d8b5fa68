// RUN: tflower-opt %s --tflower-set-vector-unit --tflower-join-dispatches | FileCheck %s

// A check on data stays between its dispatches. What only IREE can run waits until they are done.
// CHECK-LABEL: func.func @checks
// CHECK: %[[BOTH:.*]]:2 = layer.sequence
// CHECK: layer.dispatch "first"
// CHECK: tensor.extract
// CHECK: cf.assert {{.*}}"not positive"
// CHECK: layer.dispatch "second"
// CHECK: layer.return
// CHECK: arith.extf %[[BOTH]]#0
func.func @checks(%x: tensor<4xf32>, %zero: f32) -> (tensor<4xf64>, tensor<4xf32>) {
  %c1 = arith.constant 1 : index
  %0 = layer.dispatch "first"[%c1, %c1, %c1] (%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  %wide = arith.extf %0 : tensor<4xf32> to tensor<4xf64>
  %element = tensor.extract %0[%c1] : tensor<4xf32>
  %holds = arith.cmpf ogt, %element, %zero : f32
  cf.assert %holds, "not positive"
  %1 = layer.dispatch "second"[%c1, %c1, %c1] (%0) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  return %wide, %1 : tensor<4xf64>, tensor<4xf32>
}

// The host allocates the memory, so it has to learn a size that follows from data.
// CHECK-LABEL: func.func @sizes
// CHECK: %[[FIRST:.*]] = layer.sequence
// CHECK: tensor.extract %[[FIRST]]
// CHECK: layer.sequence result_sizes
func.func @sizes(%x: tensor<4xf32>, %y: tensor<?xf32>, %m: index) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %0 = layer.dispatch "first"[%c1, %c1, %c1] (%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  %element = tensor.extract %0[%c1] : tensor<4xf32>
  %whole = arith.fptosi %element : f32 to i32
  %n = arith.index_cast %whole : i32 to index
  %1 = layer.dispatch "second"[%c1, %c1, %c1] (%y) argument_sizes(%m) result_sizes(%n) : (tensor<?xf32>) -> tensor<?xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  return %1 : tensor<?xf32>
}

// A counted loop goes in whole. It starts from a copy, and each turn writes its result back there.
// CHECK-LABEL: func.func @counted
// CHECK-NOT: cf.br
// CHECK: layer.sequence
// CHECK: layer.dispatch "copy"
// CHECK: scf.while
// CHECK: layer.dispatch "turn"
// CHECK: layer.dispatch "copy"{{.*}}in_place
func.func @counted(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %limit = arith.constant 10 : index
  cf.br ^test(%c0, %x : index, tensor<4xf32>)
^test(%i: index, %state: tensor<4xf32>):
  %more = arith.cmpi slt, %i, %limit : index
  cf.cond_br %more, ^turn, ^end
^turn:
  %next = arith.addi %i, %c1 : index
  %new = layer.dispatch "turn"[%c1, %c1, %c1] (%state) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  cf.br ^test(%next, %new : index, tensor<4xf32>)
^end:
  return %state : tensor<4xf32>
}

// One whose end the caller gives stays where Ctrl-C can stop it.
// CHECK-LABEL: func.func @unbounded
// CHECK: cf.cond_br
// CHECK: layer.sequence
// CHECK: cf.br
func.func @unbounded(%x: tensor<4xf32>, %limit: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  cf.br ^test(%c0, %x : index, tensor<4xf32>)
^test(%i: index, %state: tensor<4xf32>):
  %more = arith.cmpi slt, %i, %limit : index
  cf.cond_br %more, ^turn, ^end
^turn:
  %next = arith.addi %i, %c1 : index
  %new = layer.dispatch "turn"[%c1, %c1, %c1] (%state) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  cf.br ^test(%next, %new : index, tensor<4xf32>)
^end:
  return %state : tensor<4xf32>
}

ml_program.global private mutable @cache(dense<0.0> : tensor<8xf32>) : tensor<8xf32>

// The last use of a variable's value updates it in place, between the other dispatches.
// CHECK-LABEL: func.func @variable
// CHECK: %[[OLD:.*]] = ml_program.global_load
// CHECK: %[[NEW:.*]] = layer.sequence
// CHECK: layer.dispatch "first"
// CHECK: layer.dispatch "update"{{.*}}(%[[OLD]], {{.*}}in_place
// CHECK: ml_program.global_store @cache = %[[NEW]]
func.func @variable(%x: tensor<4xf32>, %at: index) {
  %c1 = arith.constant 1 : index
  %old = ml_program.global_load @cache : tensor<8xf32>
  %0 = layer.dispatch "first"[%c1, %c1, %c1] (%x) : (tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  %new = tensor.insert_slice %0 into %old[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
  ml_program.global_store @cache = %new : tensor<8xf32>
  return
}

// CHECK-LABEL: func.func @variable_still_needed
// CHECK: tensor.insert_slice
func.func @variable_still_needed(%x: tensor<4xf32>, %at: index) -> tensor<8xf32> {
  %old = ml_program.global_load @cache : tensor<8xf32>
  %new = tensor.insert_slice %x into %old[%at] [4] [1] : tensor<4xf32> into tensor<8xf32>
  ml_program.global_store @cache = %new : tensor<8xf32>
  return %old : tensor<8xf32>
}

// A small variable gets its new value copied in, after all else. A returned slice gets memory of its own.
// CHECK-LABEL: func.func @delivered
// CHECK: %[[OLD:.*]] = ml_program.global_load
// CHECK: %[[NEW:.*]]:2 = layer.sequence
// CHECK: layer.dispatch "first"
// CHECK: layer.dispatch "copy"{{.*}} -> tensor<2xf32>
// CHECK: layer.dispatch "copy"{{.*}}(%[[OLD]], {{.*}}in_place
// CHECK: ml_program.global_store @cache = %[[NEW]]#1
// CHECK-NEXT: return %[[NEW]]#0
func.func @delivered() -> tensor<2xf32> {
  %c1 = arith.constant 1 : index
  %old = ml_program.global_load @cache : tensor<8xf32>
  %0 = layer.dispatch "first"[%c1, %c1, %c1] (%old) : (tensor<8xf32>) -> tensor<10xf32> {
  ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
    layer.yield
  }
  %new = tensor.extract_slice %0[2] [8] [1] : tensor<10xf32> to tensor<8xf32>
  ml_program.global_store @cache = %new : tensor<8xf32>
  %oldest = tensor.extract_slice %0[0] [2] [1] : tensor<10xf32> to tensor<2xf32>
  return %oldest : tensor<2xf32>
}
