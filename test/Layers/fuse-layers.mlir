// RUN: tflower-opt %s --tflower-set-vector-unit --tflower-fuse-layers | FileCheck %s
// RUN: tflower-opt %s --tflower-fuse-layers | FileCheck %s

!rows = tensor<6x8xf32>
#same = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i, 0)>

// CHECK-LABEL: func.func @epilogue(
// CHECK: layer.contraction
// CHECK-NEXT: ^bb0(%[[SUMS:.*]]: tensor<6x8xf32>):
// CHECK-NEXT: %[[ADDED:.*]] = linalg.map { arith.addf } ins(%[[SUMS]], %arg0
// CHECK-NEXT: %[[LAST:.*]] = linalg.map { math.exp } ins(%[[ADDED]]
// CHECK-NEXT: layer.yield %[[LAST]]
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @epilogue(%x: !rows, %w: tensor<8x8xf32>) -> !rows {
  %empty = tensor.empty() : !rows
  %0 = layer.contraction channels_last %x, %w {depth = 8} : !rows, tensor<8x8xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  %1 = linalg.map { arith.addf } ins(%0, %x : !rows, !rows) outs(%empty : !rows)
  %2 = linalg.map { math.exp } ins(%1 : !rows) outs(%empty : !rows)
  return %2 : !rows
}

// Sums that are needed as they are stay apart from the map after them.
// CHECK-LABEL: func.func @shared(
// CHECK: %[[STORED:.*]] = layer.contraction
// CHECK: layer.map
// CHECK-NEXT: linalg.map { math.exp } ins(%[[STORED]]
func.func @shared(%x: !rows, %w: tensor<8x8xf32>) -> (!rows, !rows) {
  %empty = tensor.empty() : !rows
  %0 = layer.contraction channels_last %x, %w {depth = 8} : !rows, tensor<8x8xf32> -> !rows {
  ^bb0(%sums: !rows):
    layer.yield %sums : !rows
  }
  %1 = linalg.map { math.exp } ins(%0 : !rows) outs(%empty : !rows)
  return %0, %1 : !rows, !rows
}

// A row's sum joins the map that spreads it over the row.
// CHECK-LABEL: func.func @normalize(
// CHECK: layer.map
// CHECK-NEXT: layer.reduce sum
// CHECK-NOT: layer.map
// CHECK: arith.divf
func.func @normalize(%x: !rows) -> !rows {
  %zero = arith.constant 0.0 : f32
  %sums = layer.reduce sum %x along 1 from %zero : !rows -> tensor<6xf32>
  %column = tensor.expand_shape %sums [[0, 1]] output_shape [6, 1] : tensor<6xf32> into tensor<6x1xf32>
  %empty = tensor.empty() : !rows
  %0 = linalg.generic {indexing_maps = [#same, #row, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x, %column : !rows, tensor<6x1xf32>) outs(%empty : !rows) {
  ^bb0(%in: f32, %sum: f32, %out: f32):
    %1 = arith.divf %in, %sum : f32
    linalg.yield %1 : f32
  } -> !rows
  return %0 : !rows
}
