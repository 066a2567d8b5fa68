// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @reshape(
// CHECK-SAME: -> tensor<?x2xf32>
// CHECK: tosa.reshape
func.func @reshape(%arg0: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[-1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tfl.reshape"(%arg0, %c0) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @reshape_computed(
// CHECK-SAME: -> tensor<?x?xf32>
// CHECK: cf.assert {{.*}}cannot reshape {{.*}} elements into
// CHECK: tensor.expand_shape
func.func @reshape_computed(%arg0: tensor<?xf32>, %arg1: tensor<2xi32>) -> tensor<?x?xf32> {
  %0 = "tfl.reshape"(%arg0, %arg1) : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @squeeze(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.reshape
func.func @squeeze(%arg0: tensor<?x1x4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.squeeze"(%arg0) {squeeze_dims = [1]} : (tensor<?x1x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @expand_dims(
// CHECK-SAME: -> tensor<?x1x4xf32>
// CHECK: tosa.reshape
func.func @expand_dims(%arg0: tensor<?x4xf32>) -> tensor<?x1x4xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tfl.expand_dims"(%arg0, %c0) : (tensor<?x4xf32>, tensor<i32>) -> tensor<?x1x4xf32>
  return %0 : tensor<?x1x4xf32>
}

// CHECK-LABEL: func.func @transpose(
// CHECK-SAME: -> tensor<1x4x?x?xf32>
// CHECK: tosa.transpose {{.*}}0, 3, 1, 2
func.func @transpose(%arg0: tensor<1x?x?x4xf32>) -> tensor<1x4x?x?xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[0, 3, 1, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %0 = "tfl.transpose"(%arg0, %c0) : (tensor<1x?x?x4xf32>, tensor<4xi32>) -> tensor<1x4x?x?xf32>
  return %0 : tensor<1x4x?x?xf32>
}

// CHECK-LABEL: func.func @concatenation(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.concat {{.*}}axis = 0
func.func @concatenation(%arg0: tensor<?x4xf32>, %arg1: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.concatenation"(%arg0, %arg1)
      {axis = 0 : i32}
      : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @pack(
// CHECK-SAME: -> tensor<2x?x4xf32>
// CHECK: cf.assert {{.*}}the operands have sizes {{.*}} and {{.*}} on axis 0
// CHECK: tosa.concat
func.func @pack(%arg0: tensor<?x4xf32>, %arg1: tensor<?x4xf32>) -> tensor<2x?x4xf32> {
  %0 = "tfl.pack"(%arg0, %arg1)
      {axis = 0 : i32, values_count = 2 : i32}
      : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<2x?x4xf32>
  return %0 : tensor<2x?x4xf32>
}

// CHECK-LABEL: func.func @pad(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: dense<[1, 2, 0, 0]>
// CHECK: tosa.pad
func.func @pad(%arg0: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[[1, 2], [0, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %0 = "tfl.pad"(%arg0, %c0) : (tensor<?x4xf32>, tensor<2x2xi32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @pad_computed(
// CHECK-SAME: -> tensor<?x?xf32>
// CHECK: cf.assert {{.*}}the padding is negative
// CHECK: tensor.pad
func.func @pad_computed(%arg0: tensor<?x4xf32>, %arg1: tensor<2x2xi32>) -> tensor<?x?xf32> {
  %0 = "tfl.pad"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<2x2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @padv2(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.pad
func.func @padv2(%arg0: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %c0 = "tfl.pseudo_const"() {value = dense<[[1, 2], [0, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %c1 = "tfl.pseudo_const"() {value = dense<5.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tfl.padv2"(%arg0, %c0, %c1) : (tensor<?x4xf32>, tensor<2x2xi32>, tensor<f32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @padv2_computed(
// CHECK-SAME: -> tensor<?x?xf32>
// CHECK: tensor.pad
func.func @padv2_computed(%arg0: tensor<?x4xf32>, %arg1: tensor<2x2xi32>, %arg2: tensor<f32>) -> tensor<?x?xf32> {
  %0 = "tfl.padv2"(%arg0, %arg1, %arg2) : (tensor<?x4xf32>, tensor<2x2xi32>, tensor<f32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
