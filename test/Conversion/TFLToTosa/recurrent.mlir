// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @rnn(
// CHECK-SAME: -> tensor<?x2xf32>
// CHECK: tosa.conv2d
// CHECK: tosa.add
// CHECK: tosa.tanh
func.func @rnn(%arg0: tensor<?x4xf32>, %arg1: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tfl.rnn"(%arg0, %w, %r, %b, %arg1)
      {fused_activation_function = "TANH"}
      : (tensor<?x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @unidirectional_sequence_rnn(
// CHECK-SAME: -> tensor<1x?x2xf32>
// CHECK: scf.for
// CHECK: tosa.tanh
func.func @unidirectional_sequence_rnn(%arg0: tensor<1x?x4xf32>, %arg1: tensor<1x2xf32>) -> tensor<1x?x2xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tfl.unidirectional_sequence_rnn"(%arg0, %w, %r, %b, %arg1)
      {fused_activation_function = "TANH"}
      : (tensor<1x?x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>) -> tensor<1x?x2xf32>
  return %0 : tensor<1x?x2xf32>
}

// CHECK-LABEL: func.func @bidirectional_sequence_rnn(
// CHECK-SAME: -> tensor<1x?x4xf32>
// CHECK: scf.for
// CHECK: scf.for
// CHECK: tosa.concat
func.func @bidirectional_sequence_rnn(%arg0: tensor<1x?x4xf32>, %arg1: tensor<1x2xf32>, %arg2: tensor<1x2xf32>) -> tensor<1x?x4xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.bidirectional_sequence_rnn"(%arg0, %w, %r, %b, %arg1, %w, %r, %b, %arg2, %none, %none, %none)
      {fused_activation_function = "TANH", merge_outputs = true}
      : (tensor<1x?x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>, none, none, none) -> tensor<1x?x4xf32>
  return %0 : tensor<1x?x4xf32>
}

// CHECK-LABEL: func.func @lstm(
// CHECK-SAME: -> tensor<?x2xf32>
// CHECK: tosa.conv2d
// CHECK: tosa.sigmoid
// CHECK: tosa.tanh
func.func @lstm(%arg0: tensor<?x4xf32>, %arg1: tensor<?x2xf32>, %arg2: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "tfl.no_value"() {value} : () -> none
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tfl.lstm"(%arg0, %w, %w, %w, %w, %r, %r, %r, %r, %none, %none, %none, %b, %b, %b, %b, %none, %none, %arg1, %arg2)
      {fused_activation_function = "TANH"}
      : (tensor<?x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, none, none, none, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, none, none, tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @unidirectional_sequence_lstm(
// CHECK-SAME: -> tensor<1x?x2xf32>
// CHECK: scf.for
// CHECK: tosa.sigmoid
// CHECK: tosa.tanh
func.func @unidirectional_sequence_lstm(%arg0: tensor<1x?x4xf32>, %arg1: tensor<1x2xf32>, %arg2: tensor<1x2xf32>) -> tensor<1x?x2xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "tfl.no_value"() {value} : () -> none
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tfl.unidirectional_sequence_lstm"(%arg0, %w, %w, %w, %w, %r, %r, %r, %r, %none, %none, %none, %b, %b, %b, %b, %none, %none, %arg1, %arg2)
      {fused_activation_function = "TANH"}
      : (tensor<1x?x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, none, none, none, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, none, none, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x?x2xf32>
  return %0 : tensor<1x?x2xf32>
}

// CHECK-LABEL: func.func @bidirectional_sequence_lstm(
// CHECK-SAME: -> (tensor<1x?x2xf32>, tensor<1x?x2xf32>)
// CHECK: scf.for
// CHECK: tosa.sigmoid
// CHECK: scf.for
// CHECK: tosa.sigmoid
func.func @bidirectional_sequence_lstm(%arg0: tensor<1x?x4xf32>, %arg1: tensor<1x2xf32>, %arg2: tensor<1x2xf32>, %arg3: tensor<1x2xf32>, %arg4: tensor<1x2xf32>) -> (tensor<1x?x2xf32>, tensor<1x?x2xf32>) {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %r = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "tfl.no_value"() {value} : () -> none
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0, %1 = "tfl.bidirectional_sequence_lstm"(%arg0, %w, %w, %w, %w, %r, %r, %r, %r, %none, %none, %none, %b, %b, %b, %b, %none, %none, %w, %w, %w, %w, %r, %r, %r, %r, %none, %none, %none, %b, %b, %b, %b, %none, %none, %arg1, %arg2, %arg3, %arg4)
      {fused_activation_function = "TANH"}
      : (tensor<1x?x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, none, none, none, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, none, none, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, none, none, none, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, none, none, tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>) -> (tensor<1x?x2xf32>, tensor<1x?x2xf32>)
  return %0, %1 : tensor<1x?x2xf32>, tensor<1x?x2xf32>
}

// CHECK-LABEL: func.func @svdf(
// CHECK-SAME: -> tensor<?x2xf32>
// CHECK: tosa.conv2d
// CHECK: tosa.concat
// CHECK: tosa.reduce_sum
func.func @svdf(%arg0: tensor<?x4xf32>, %arg1: tensor<?x6xf32>) -> tensor<?x2xf32> {
  %w = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x4xf32>} : () -> tensor<2x4xf32>
  %c1 = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %b = "tfl.pseudo_const"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tfl.svdf"(%arg0, %w, %c1, %b, %arg1)
      {fused_activation_function = "TANH", rank = 1 : i32}
      : (tensor<?x4xf32>, tensor<2x4xf32>, tensor<2x3xf32>, tensor<2xf32>, tensor<?x6xf32>) -> tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

!narrow = !quant.uniform<i8:f32, 0.1>
!wide = !quant.uniform<i16:f32, 0.01>

// CHECK-LABEL: func.func @quantized_svdf(
// CHECK-SAME: -> tensor<?x2xi8>
// CHECK: tosa.rescale
// CHECK: tosa.reduce_sum
// CHECK: tosa.rescale
func.func @quantized_svdf(%x: tensor<?x4x!narrow>, %features: tensor<2x4x!narrow>, %time: tensor<2x3x!wide>,
                          %bias: tensor<2xi32>, %state: tensor<?x6x!wide>) -> tensor<?x2x!narrow> {
  %0 = "tfl.svdf"(%x, %features, %time, %bias, %state) {fused_activation_function = "RELU", rank = 1 : i32}
      : (tensor<?x4x!narrow>, tensor<2x4x!narrow>, tensor<2x3x!wide>, tensor<2xi32>, tensor<?x6x!wide>)
      -> tensor<?x2x!narrow>
  return %0 : tensor<?x2x!narrow>
}
