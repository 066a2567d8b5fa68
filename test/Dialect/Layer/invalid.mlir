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
