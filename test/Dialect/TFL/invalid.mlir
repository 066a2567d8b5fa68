// RUN: tflower-opt %s --split-input-file --verify-diagnostics

func.func @data_type(%x: tensor<?xi32>) {
  // expected-error @+1 {{operand #0 must be a tensor of float16, bfloat16, float32, but got 'tensor<?xi32>'}}
  %0 = "tfl.sin"(%x) : (tensor<?xi32>) -> tensor<?xi32>
  return
}

// -----

func.func @mixed_types(%x: tensor<?xf32>, %y: tensor<?xi32>) {
  // expected-error @+1 {{lhs, rhs, output have the same data type}}
  %0 = tfl.add(%x, %y) : (tensor<?xf32>, tensor<?xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @activation(%x: tensor<?xf32>) {
  // expected-error @+1 {{one of NONE, RELU, RELU_N1_TO_1, RELU6}}
  %0 = tfl.add %x, %x {fused_activation_function = "SIGN_BIT"} : tensor<?xf32>
  return
}

// -----

func.func @block_size(%x: tensor<1x?x?x4xf32>) {
  // expected-error @+1 {{'block_size' failed to satisfy constraint}}
  %0 = "tfl.space_to_depth"(%x) {block_size = 0 : i32} : (tensor<1x?x?x4xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @missing_option(%x: tensor<?xf32>) {
  // expected-error @+1 {{requires attribute 'beta'}}
  %0 = "tfl.softmax"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @integer_bias(%x: tensor<?x4xf32>, %w: tensor<8x4xf32>, %b: tensor<8xi32>) {
  // expected-error @+1 {{the filter and the bias have types that suit the input}}
  %0 = "tfl.fully_connected"(%x, %w, %b) : (tensor<?x4xf32>, tensor<8x4xf32>, tensor<8xi32>) -> tensor<*xf32>
  return
}

// -----

// Stored shapes may be stale, so they are not the verifier's business.
func.func @stale_shape(%x: tensor<2xf32>) {
  %0 = "tfl.abs"(%x) : (tensor<2xf32>) -> tensor<7x7xf32>
  return
}
