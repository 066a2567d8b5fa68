// RUN: tflower-opt %s --tflower-chain-layers | FileCheck %s

!image = tensor<1x10x10x16xf32>
!rows = tensor<100x16xf32>
#tile = #layer.tile<vectors = 2, width = 8>

// CHECK-LABEL: func.func @chained(
// CHECK-NEXT: layer.chain -> tensor<100x16xf32> {
// CHECK-NEXT: layer.window max
// CHECK: tensor.collapse_shape
// CHECK-NEXT: layer.contraction
func.func @chained(%x: !image, %w: tensor<256xf32>, %pad: index) -> !rows {
  %0 = layer.window max %x padding(%pad, %pad)
      {window = array<i64: 3, 3>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>} : !image -> !image {
  ^bb0(%maxima: !image):
    layer.yield %maxima : !image
  }
  %1 = tensor.collapse_shape %0 [[0, 1, 2], [3]] : !image into !rows
  %2 = layer.contraction blocks %1, %w {depth = 16, tile = #tile} : !rows, tensor<256xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  return %2 : !rows
}

// A tensor that is also a result has to exist whole.
// CHECK-LABEL: func.func @shared(
// CHECK-NOT: layer.chain
func.func @shared(%x: !image, %w: tensor<256xf32>, %pad: index) -> (!rows, !rows) {
  %0 = layer.window max %x padding(%pad, %pad)
      {window = array<i64: 3, 3>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>} : !image -> !image {
  ^bb0(%maxima: !image):
    layer.yield %maxima : !image
  }
  %1 = tensor.collapse_shape %0 [[0, 1, 2], [3]] : !image into !rows
  %2 = layer.contraction blocks %1, %w {depth = 16, tile = #tile} : !rows, tensor<256xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  return %1, %2 : !rows, !rows
}
