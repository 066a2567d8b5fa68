// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @slice(
// CHECK-SAME: -> tensor<2x4xf32>
// CHECK: cf.assert {{.*}}cannot take 2 elements from index 1 of
// CHECK: tosa.slice
func.func @slice(%arg0: tensor<?x4xf32>) -> tensor<2x4xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %c1 = "tfl.pseudo_const"() {value = dense<[2, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tfl.slice"(%arg0, %c0, %c1) : (tensor<?x4xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @slice_computed(
// CHECK-SAME: -> tensor<?x?xf32>
// CHECK: cf.assert {{.*}}cannot take {{.*}} elements from index {{.*}} of 4
// CHECK: tensor.extract_slice
func.func @slice_computed(%arg0: tensor<?x4xf32>, %arg1: tensor<2xi32>, %arg2: tensor<2xi32>) -> tensor<?x?xf32> {
  %0 = "tfl.slice"(%arg0, %arg1, %arg2) : (tensor<?x4xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @strided_slice(
// CHECK-SAME: -> tensor<?x2xf32>
// CHECK: tosa.slice %arg0
func.func @strided_slice(%arg0: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %c1 = "tfl.pseudo_const"() {value = dense<[2, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %c2 = "tfl.pseudo_const"() {value = dense<[1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tfl.strided_slice"(%arg0, %c0, %c1, %c2)
      {begin_mask = 1 : i32, end_mask = 1 : i32}
      : (tensor<?x4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @strided_slice_backwards(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.reverse
func.func @strided_slice_backwards(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[0]> : tensor<1xi32>} : () -> tensor<1xi32>
  %c1 = "tfl.pseudo_const"() {value = dense<[-1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tfl.strided_slice"(%arg0, %c0, %c0, %c1)
      {begin_mask = 1 : i32, end_mask = 1 : i32}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @strided_slice_computed(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tensor.extract_slice {{.*}} [2]
func.func @strided_slice_computed(%arg0: tensor<?xf32>, %arg1: tensor<1xi32>, %arg2: tensor<1xi32>) -> tensor<?xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tfl.strided_slice"(%arg0, %arg1, %arg2, %c0)
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @split(
// CHECK-SAME: -> (tensor<?x4xf32>, tensor<?x4xf32>)
// CHECK: cf.assert {{.*}}cannot split size {{.*}} into 2 equal parts
// CHECK: tensor.extract_slice
// CHECK: tensor.extract_slice
func.func @split(%arg0: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %c0 = "tfl.pseudo_const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0, %1 = "tfl.split"(%c0, %arg0)
      {num_splits = 2 : i32}
      : (tensor<i32>, tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>)
  return %0, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: func.func @split_v(
// CHECK-SAME: -> (tensor<2x4xf32>, tensor<?x4xf32>)
// CHECK: cf.assert {{.*}}cannot split size {{.*}} into parts that add up to 2
// CHECK: tosa.slice %arg0{{.*}} -> tensor<2x4xf32>
// CHECK: tosa.slice %arg0{{.*}} -> tensor<?x4xf32>
func.func @split_v(%arg0: tensor<?x4xf32>) -> (tensor<2x4xf32>, tensor<?x4xf32>) {
  %c0 = "tfl.pseudo_const"() {value = dense<[2, -1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %c1 = "tfl.pseudo_const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0, %1 = "tfl.split_v"(%arg0, %c0, %c1)
      {num_splits = 2 : i32}
      : (tensor<?x4xf32>, tensor<2xi32>, tensor<i32>) -> (tensor<2x4xf32>, tensor<?x4xf32>)
  return %0, %1 : tensor<2x4xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: func.func @unpack(
// CHECK-SAME: -> (tensor<?xf32>, tensor<?xf32>)
// CHECK: tosa.slice %arg0
// CHECK: tosa.reshape
// CHECK: tosa.slice %arg0
// CHECK: tosa.reshape
func.func @unpack(%arg0: tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %0, %1 = "tfl.unpack"(%arg0)
      {num = 2 : i32, axis = 1 : i32}
      : (tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}
