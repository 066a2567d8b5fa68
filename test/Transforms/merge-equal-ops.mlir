// RUN: tflower-opt %s --tflower-merge-equal-ops | FileCheck %s

// CHECK-LABEL: func.func @regions(
// CHECK: %[[X:.*]] = tensor.generate
// CHECK: tensor.extract %arg0
// CHECK: %[[Y:.*]] = tensor.generate
// CHECK: tensor.extract %arg1
// CHECK: return %[[X]], %[[Y]], %[[X]]
func.func @regions(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %0 = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %x[%i] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<4xf32>
  %1 = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %y[%i] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<4xf32>
  %2 = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %x[%i] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<4xf32>
  return %0, %1, %2 : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// An op in one branch is not there for the other, and checks have effects.
// CHECK-LABEL: func.func @branches(
// CHECK-COUNT-2: cf.assert
// CHECK-COUNT-2: arith.negf
func.func @branches(%c: i1, %x: f32) -> f32 {
  cf.assert %c, "twice"
  cf.assert %c, "twice"
  %0 = scf.if %c -> f32 {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  } else {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  }
  return %0 : f32
}
