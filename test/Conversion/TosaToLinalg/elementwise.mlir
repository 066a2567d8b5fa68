// RUN: tflower-opt %s --convert-tosa-to-linalg | FileCheck %s

// CHECK-LABEL: func.func @known_equal(
// CHECK-NOT: cf.assert
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1 :
// CHECK: arith.addf
func.func @known_equal(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> attributes {tflower.sizes_resolved} {
  %0 = tosa.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @may_broadcast(
// CHECK: cf.assert
// CHECK: arith.addf
func.func @may_broadcast(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = tosa.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @left_to_upstream(
// CHECK: linalg.reduce
// CHECK: arith.addf
func.func @left_to_upstream(%x: tensor<?x4xf32>) -> tensor<?x1xf32> {
  %0 = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<?x4xf32>) -> tensor<?x1xf32>
  return %0 : tensor<?x1xf32>
}

// CHECK-LABEL: func.func @argmax(
// CHECK: linalg.reduce
// CHECK: arith.maxsi
// CHECK: linalg.reduce
// CHECK: arith.minsi
func.func @argmax(%x: tensor<?x?xi8>) -> tensor<?xi32> {
  %0 = tosa.argmax %x {axis = 1 : i32, nan_mode = IGNORE} : (tensor<?x?xi8>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
