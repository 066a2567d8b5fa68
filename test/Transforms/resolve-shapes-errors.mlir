// RUN: tflower-opt %s --tfl-resolve-shapes --split-input-file --verify-diagnostics

func.func @never_broadcasts(%x: tensor<?x3xf32>, %y: tensor<4xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{sizes 3 and 4 do not broadcast on axis 1}}
  %0 = tfl.add(%x, %y) : (tensor<?x3xf32>, tensor<4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @computed_permutation(%x: tensor<?x?xf32>, %p: tensor<2xi32>) -> tensor<*xf32> {
  // expected-error @+1 {{the permutation has to be known at compile time}}
  %0 = "tfl.transpose"(%x, %p) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @unknown_rank(%x: tensor<?xf32>, %shape: tensor<?xi32>) -> tensor<*xf32> {
  // expected-error @+1 {{the new shape has to be known at compile time}}
  %0 = "tfl.reshape"(%x, %shape) : (tensor<?xf32>, tensor<?xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @loop_changes_rank(%c: tensor<i1>, %x: tensor<?xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{the body changes the rank of tensor 0}}
  %0 = "tfl.while"(%x) ({
  ^bb0(%y: tensor<*xf32>):
    "tfl.yield"(%c) : (tensor<i1>) -> ()
  }, {
  ^bb0(%y: tensor<*xf32>):
    %1 = "tfl.matrix_diag"(%y) : (tensor<*xf32>) -> tensor<*xf32>
    "tfl.yield"(%1) : (tensor<*xf32>) -> ()
  }) : (tensor<?xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
