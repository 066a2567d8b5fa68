// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @relu(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.clamp {{.*}}min_val = 0.0
func.func @relu(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.relu"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @relu6(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.clamp {{.*}}max_val = 6.0{{.*}}min_val = 0.0
func.func @relu6(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.relu6"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @relu_n1_to_1(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.clamp {{.*}}max_val = 1.0{{.*}}min_val = -1.0
func.func @relu_n1_to_1(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.relu_n1_to_1"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @relu_0_to_1(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.clamp {{.*}}max_val = 1.0{{.*}}min_val = 0.0
func.func @relu_0_to_1(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.relu_0_to_1"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @leaky_relu(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: dense<2.500000e-01>
// CHECK: tosa.select
func.func @leaky_relu(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.leaky_relu"(%arg0) {alpha = 0.25 : f32} : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @logistic(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.sigmoid
func.func @logistic(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.logistic"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @tanh(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.tanh
func.func @tanh(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.tanh"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @hard_swish(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.clamp
// CHECK: tosa.mul
func.func @hard_swish(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.hard_swish"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @elu(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.exp
// CHECK: tosa.select
func.func @elu(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.elu"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @gelu(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.erf
func.func @gelu(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.gelu"(%arg0) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @gelu_approximate(
// CHECK-SAME: -> tensor<?xf32>
// CHECK: tosa.tanh
func.func @gelu_approximate(%arg0: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.gelu"(%arg0) {approximate = true} : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
