// RUN: tflower-opt %s --tflower-prepare-for-iree | FileCheck %s --implicit-check-not=tensor.extract

#none = affine_map<() -> ()>

// The counter becomes a scalar, so that the host never reads it back.
// CHECK: ^{{.*}}(%{{.*}}: i32, %{{.*}}: tensor<4xf32>)
// CHECK: arith.addi {{.*}} : i32
func.func @count(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %0:2 = scf.while (%i = %zero, %y = %x) : (tensor<i32>, tensor<4xf32>) -> (tensor<i32>, tensor<4xf32>) {
    %value = tensor.extract %i[] : tensor<i32>
    %goes = arith.cmpi slt, %value, %ten : i32
    scf.condition(%goes) %i, %y : tensor<i32>, tensor<4xf32>
  } do {
  ^bb0(%i: tensor<i32>, %y: tensor<4xf32>):
    %empty = tensor.empty() : tensor<i32>
    %next = linalg.generic {indexing_maps = [#none, #none], iterator_types = []}
        ins(%i : tensor<i32>) outs(%empty : tensor<i32>) {
    ^bb0(%in: i32, %out: i32):
      %sum = arith.addi %in, %one : i32
      linalg.yield %sum : i32
    } -> tensor<i32>
    %doubled = arith.addf %y, %y : tensor<4xf32>
    scf.yield %next, %doubled : tensor<i32>, tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}
