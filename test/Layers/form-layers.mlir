// RUN: tflower-opt %s --tflower-form-layers | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: tflower-opt %s --tflower-set-vector-unit=dot=sdot --tflower-form-layers | FileCheck %s --check-prefixes=CHECK,BYTES

#same = affine_map<(i, j) -> (i, j)>

// A convolution takes in its padding, and keeps the sizes of its sums.
// CHECK-LABEL: func.func @convolution(
// CHECK-SAME: %[[IMAGE:[a-z0-9_]+]]: {{.*}}, %[[FILTER:[a-z0-9_]+]]: {{.*}}, %[[TOP:[a-z0-9_]+]]: index, %[[HEIGHT:[a-z0-9_]+]]: index
// CHECK-NOT: tensor.pad
// CHECK: layer.contraction channels_first %[[IMAGE]], %[[FILTER]] padding(%[[TOP]], %c1) sizes(%[[HEIGHT]])
// CHECK-SAME: depth = 4 {{.*}} strides = array<i64: 2, 1>, window = array<i64: 3, 3>
// CHECK-NEXT: ^bb0(%[[SUMS:.*]]: tensor<1x?x5x8xf32>):
// CHECK-NEXT: layer.yield %[[SUMS]]
func.func @convolution(%x: tensor<1x?x5x4xf32>, %w: tensor<8x3x3x4xf32>, %top: index, %height: index)
    -> tensor<1x?x5x8xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, %top, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x?x5x4xf32> to tensor<1x?x7x4xf32>
  %empty = tensor.empty(%height) : tensor<1x?x5x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x?x5x8xf32>) -> tensor<1x?x5x8xf32>
  %0 = linalg.conv_2d_nhwc_fhwc {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%padded, %w : tensor<1x?x7x4xf32>, tensor<8x3x3x4xf32>) outs(%zeros : tensor<1x?x5x8xf32>)
      -> tensor<1x?x5x8xf32>
  return %0 : tensor<1x?x5x8xf32>
}

// Only a unit that multiplies bytes reads them with their zero point.
// CHECK-LABEL: func.func @quantized(
// WIDE: layer.subtract_zero_point %{{.*}}, -3 : i8 to i16
// WIDE: layer.contraction channels_last {{.*}} : tensor<2x4xi16>, tensor<4x8xi8>
// BYTES-NOT: linalg.generic
// BYTES: layer.contraction channels_last %arg0, {{.*}}zero_point = -3
func.func @quantized(%x: tensor<2x4xi8>) -> tensor<2x8xi32> {
  %w = arith.constant dense<5> : tensor<4x8xi8>
  %three = arith.constant 3 : i16
  %wide = tensor.empty() : tensor<2x4xi16>
  %centred = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<2x4xi8>) outs(%wide : tensor<2x4xi16>) attrs = {tflower.subtracts_zero_point = -3} {
  ^bb0(%in: i8, %out: i16):
    %0 = arith.extsi %in : i8 to i16
    %1 = arith.addi %0, %three : i16
    linalg.yield %1 : i16
  } -> tensor<2x4xi16>
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<2x8xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<2x8xi32>) -> tensor<2x8xi32>
  %0 = linalg.matmul ins(%centred, %w : tensor<2x4xi16>, tensor<4x8xi8>) outs(%zeros : tensor<2x8xi32>)
      -> tensor<2x8xi32>
  return %0 : tensor<2x8xi32>
}

// A constant operand of a rescale comes from the attribute.
// CHECK-LABEL: func.func @rescale(
// CHECK: ^bb0(%[[X:[a-z0-9_]+]]: i32, %[[SHIFT:[a-z0-9_]+]]: i32,
// CHECK-NEXT: %[[MANTISSA:.*]] = arith.constant 1234567890
// CHECK-NEXT: %[[SCALED:.*]] = layer.rescale down %[[X]], %[[MANTISSA]], %[[SHIFT]]
// CHECK-NEXT: linalg.yield %[[SCALED]]
func.func @rescale(%x: tensor<2x4xi32>, %shifts: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %0 = linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x, %shifts : tensor<2x4xi32>, tensor<2x4xi32>) outs(%x : tensor<2x4xi32>)
      attrs = {tflower.rescales = "down", tflower.constants = [unit, 1234567890 : i32, unit]} {
  ^bb0(%in: i32, %shift: i32, %out: i32):
    %1 = arith.shrsi %in, %shift : i32
    linalg.yield %1 : i32
  } -> tensor<2x4xi32>
  return %0 : tensor<2x4xi32>
}

// CHECK-LABEL: func.func @reductions(
// CHECK: layer.reduce max %arg0 along 1 from %{{.*}} : tensor<2x?xf32> -> tensor<2xf32>
// CHECK: linalg.reduce {{.*}}tflower.no_kernel = "it is no sum, maximum or minimum"
func.func @reductions(%x: tensor<2x?xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<2xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<2x?xf32>) outs(%ones : tensor<2xf32>) dimensions = [1]
  %1 = linalg.reduce { arith.mulf } ins(%x : tensor<2x?xf32>) outs(%ones : tensor<2xf32>) dimensions = [1]
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func.func @refused(
// CHECK: linalg.matmul {tflower.no_kernel = "its channels or its window have no static size"}
// CHECK: linalg.matmul {tflower.no_kernel = "kernels compute only in float32 and in signed integers"}
// CHECK: linalg.matmul {tflower.no_kernel = "it starts from the values of another tensor"}
func.func @refused(%x: tensor<?x?xf32>, %y: tensor<4x4xf64>, %z: tensor<4x4xf32>)
    -> (tensor<?x?xf32>, tensor<4x4xf64>, tensor<4x4xf32>) {
  %0 = linalg.matmul ins(%x, %x : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = linalg.matmul ins(%y, %y : tensor<4x4xf64>, tensor<4x4xf64>) outs(%y : tensor<4x4xf64>) -> tensor<4x4xf64>
  %2 = linalg.matmul ins(%z, %z : tensor<4x4xf32>, tensor<4x4xf32>) outs(%z : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0, %1, %2 : tensor<?x?xf32>, tensor<4x4xf64>, tensor<4x4xf32>
}
