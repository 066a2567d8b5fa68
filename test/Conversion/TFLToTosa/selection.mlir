// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @where(
// CHECK-SAME: -> tensor<?x2xi64>
// CHECK: tensor.extract
// CHECK: arith.index_cast
func.func @where(%arg0: tensor<?x?xi1>) -> tensor<?x2xi64> {
  %0 = "tfl.where"(%arg0) : (tensor<?x?xi1>) -> tensor<?x2xi64>
  return %0 : tensor<?x2xi64>
}

// CHECK-LABEL: func.func @unique(
// CHECK-SAME: -> (tensor<?xf32>, tensor<?xi32>)
// CHECK: scf.while
// CHECK: arith.cmpf
// CHECK: tensor.extract
func.func @unique(%arg0: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi32>) {
  %0, %1 = "tfl.unique"(%arg0) : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi32>)
  return %0, %1 : tensor<?xf32>, tensor<?xi32>
}

// CHECK-LABEL: func.func @topk_v2(
// CHECK-SAME: -> (tensor<?x?xf32>, tensor<?x?xi32>)
// CHECK: cf.assert {{.*}}cannot take the largest {{.*}} of {{.*}} elements
// CHECK: arith.cmpf
func.func @topk_v2(%arg0: tensor<?x?xf32>, %arg1: tensor<i32>) -> (tensor<?x?xf32>, tensor<?x?xi32>) {
  %0, %1 = "tfl.topk_v2"(%arg0, %arg1) : (tensor<?x?xf32>, tensor<i32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  return %0, %1 : tensor<?x?xf32>, tensor<?x?xi32>
}
