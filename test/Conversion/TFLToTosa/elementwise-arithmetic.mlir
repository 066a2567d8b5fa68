// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @add(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.add
// CHECK: tosa.clamp {{.*}}max_val = 6.0
func.func @add(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.add"(%arg0, %arg1)
      {fused_activation_function = "RELU6"}
      : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// Either size may turn out to be 1.
// CHECK-LABEL: func.func @add_may_broadcast(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: cf.assert {{.*}}sizes {{.*}} and {{.*}} do not broadcast on axis 0
// CHECK: tosa.add
func.func @add_may_broadcast(%arg0: tensor<?xf32>, %arg1: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.add"(%arg0, %arg1) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @sub(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.sub
func.func @sub(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.sub"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @mul(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.mul
func.func @mul(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.mul"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @div(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: arith.divf
func.func @div(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.div"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @div_integers(
// CHECK-SAME: -> tensor<?x4xi32>
// CHECK: arith.divsi
func.func @div_integers(%arg0: tensor<?x4xi32>, %arg1: tensor<4xi32>) -> tensor<?x4xi32> {
  %0 = "tfl.div"(%arg0, %arg1) : (tensor<?x4xi32>, tensor<4xi32>) -> tensor<?x4xi32>
  return %0 : tensor<?x4xi32>
}

// CHECK-LABEL: func.func @floor_div(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: arith.divf
// CHECK: math.floor
func.func @floor_div(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.floor_div"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @floor_mod(
// CHECK-SAME: -> tensor<?x4xi32>
// CHECK: cf.assert {{.*}}division by zero
// CHECK: arith.divsi
func.func @floor_mod(%arg0: tensor<?x4xi32>, %arg1: tensor<4xi32>) -> tensor<?x4xi32> {
  %0 = "tfl.floor_mod"(%arg0, %arg1) : (tensor<?x4xi32>, tensor<4xi32>) -> tensor<?x4xi32>
  return %0 : tensor<?x4xi32>
}

// CHECK-LABEL: func.func @maximum(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.maximum
func.func @maximum(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.maximum"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @minimum(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.minimum
func.func @minimum(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.minimum"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @pow(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.pow
func.func @pow(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.pow"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @squared_difference(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.sub
// CHECK: tosa.mul
func.func @squared_difference(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.squared_difference"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @prelu(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: tosa.mul
// CHECK: tosa.select
func.func @prelu(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.prelu"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @atan2(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: math.atan2
func.func @atan2(%arg0: tensor<?x4xf32>, %arg1: tensor<4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.atan2"(%arg0, %arg1) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @add_n(
// CHECK-SAME: -> tensor<?x4xf32>
// CHECK: cf.assert {{.*}}the operands have sizes {{.*}} and {{.*}} on axis 0
// CHECK: tosa.add
// CHECK: tosa.add
func.func @add_n(%arg0: tensor<?x4xf32>, %arg1: tensor<?x4xf32>, %arg2: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = "tfl.add_n"(%arg0, %arg1, %arg2)
      : (tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}
