// RUN: tflower-opt %s --split-input-file --verify-diagnostics

!rows = tensor<4x4xf32>
func.func @weights(%x: !rows, %w: tensor<4x3xf32>) -> !rows {
  // expected-error @below {{needs 16 weights}}
  %0 = layer.contraction channels_last %x, %w {depth = 4} : !rows, tensor<4x3xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  return %0 : !rows
}

// -----

!rows = tensor<?x4xf32>
func.func @sizes(%x: !rows, %w: tensor<4x4xf32>) -> !rows {
  // expected-error @below {{needs each dynamic size of its sums}}
  %0 = layer.contraction channels_last %x, %w {depth = 4} : !rows, tensor<4x4xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  return %0 : !rows
}

// -----

!rows = tensor<4x4xf32>
func.func @contents(%x: !rows) -> !rows {
  // expected-error @below {{cannot hold this linalg.matmul}}
  %0 = layer.map -> !rows {
    %1 = linalg.matmul ins(%x, %x : !rows, !rows) outs(%x : !rows) -> !rows
    layer.yield %1 : !rows
  }
  return %0 : !rows
}

// -----

func.func @memory(%n: index) -> tensor<4xf32> {
  // expected-error @below {{a memref for each tensor}}
  %0 = layer.dispatch "kernel"[%n, %n, %n] () : () -> tensor<4xf32> {
    layer.yield
  }
  return %0 : tensor<4xf32>
}

// -----

!rows = tensor<4x4xf32>
func.func @scales(%x: !rows, %w: tensor<4x4xi8>, %scales: tensor<4x3xf32>) -> !rows {
  // expected-error @below {{can have scales only for equal blocks}}
  %0 = layer.contraction channels_first %x, %w scales(%scales : tensor<4x3xf32>) {depth = 4}
      : !rows, tensor<4x4xi8> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  return %0 : !rows
}

// -----

!query = tensor<1x1x4xf32>
!cache = tensor<1x8x4xf32>
func.func @keys_past_the_end(%q: !query, %k: !cache, %v: !cache) -> !query {
  // expected-error @below {{has strides that do not fit its operands}}
  %0 = layer.attention %q, %k, %v {query_strides = array<i64: 4, 1>, key_strides = array<i64: 4, 1, 8, 5>,
      value_strides = array<i64: 8, 4, 4, 1>, scale = 1.0 : f32} : (!query, !cache, !cache) -> !query
  return %0 : !query
}
