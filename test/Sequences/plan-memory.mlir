// RUN: tflower-opt %s --tflower-plan-memory | FileCheck %s

// What lies between two dispatches is in the arena. The input and the result stay tensors.
// CHECK-LABEL: func.func @dynamic
// CHECK: cf.assert {{.*}}GiB of working memory
// CHECK: %[[ARENA:[a-z]*]], %[[SIZE:.*]] = layer.acquire_arena
// CHECK: %[[RESULTS:.*]]:2 = layer.program(%[[ARENA]], %arg0) {{.*}}in_place
// CHECK: ^bb0(%[[MEMORY:.*]]: memref<?xi8>, %[[IN:.*]]: memref<?xf32>, %[[OUT:.*]]: memref<?xf32>):
// CHECK: %[[BETWEEN:.*]] = layer.view %[[MEMORY]]
// CHECK: layer.step "first"{{.*}}(%[[IN]], %[[BETWEEN]])
// CHECK: layer.step "second"{{.*}}(%[[BETWEEN]], %[[OUT]])
// CHECK: layer.release_arena %[[RESULTS]]#0
// CHECK: return %[[RESULTS]]#1
func.func @dynamic(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %result = layer.sequence result_sizes(%n) -> tensor<?xf32> {
    %0 = layer.dispatch "first"[%c1, %c1, %c1] (%x) argument_sizes(%n) result_sizes(%n) : (tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    %1 = layer.dispatch "second"[%c1, %c1, %c1] (%0) argument_sizes(%n) result_sizes(%n) : (tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    layer.return %1 : tensor<?xf32>
  }
  return %result : tensor<?xf32>
}

// Three tensors of which two live at a time take two cache lines. A constant is no argument.
// CHECK-LABEL: func.func @static
// CHECK: layer.program() : () -> (tensor<128xi8>, tensor<4xf32>)
// CHECK: layer.constant dense<1.0
func.func @static() -> tensor<4xf32> {
  %c1 = arith.constant 1 : index
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %result = layer.sequence -> tensor<4xf32> {
    %0 = layer.dispatch "a"[%c1, %c1, %c1] (%x) : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    %1 = layer.dispatch "b"[%c1, %c1, %c1] (%0) : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    %2 = layer.dispatch "c"[%c1, %c1, %c1] (%1) : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    %3 = layer.dispatch "d"[%c1, %c1, %c1] (%2) : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    layer.return %3 : tensor<4xf32>
  }
  return %result : tensor<4xf32>
}

// What a sequence updates in place is an argument and the last result, with one memref.
// CHECK-LABEL: func.func @updates
// CHECK: %[[RESULTS:.*]]:3 = layer.program(%arg0) {updated = array<i64: 0>}
// CHECK: ^bb0(%[[CACHE:.*]]: memref<?xf32>, %{{.*}}: memref<?xi8>, %[[OUT:.*]]: memref<?xf32>):
// CHECK: layer.step "update"{{.*}}(%[[CACHE]])
// CHECK: layer.step "read"{{.*}}(%[[CACHE]], %[[OUT]])
// CHECK: return %[[RESULTS]]#2, %[[RESULTS]]#1
func.func @updates(%old: tensor<8xf32>) -> (tensor<8xf32>, tensor<4xf32>) {
  %c1 = arith.constant 1 : index
  %results:2 = layer.sequence -> tensor<8xf32>, tensor<4xf32> {
    %new = layer.dispatch "update"[%c1, %c1, %c1] (%old) {in_place} : (tensor<8xf32>) -> tensor<8xf32> {
    ^bb0(%cache: memref<?xf32>):
      layer.yield
    }
    %0 = layer.dispatch "read"[%c1, %c1, %c1] (%new) : (tensor<8xf32>) -> tensor<4xf32> {
    ^bb0(%in: memref<?xf32>, %out: memref<?xf32>):
      layer.yield
    }
    layer.return %new, %0 : tensor<8xf32>, tensor<4xf32>
  }
  return %results#0, %results#1 : tensor<8xf32>, tensor<4xf32>
}
