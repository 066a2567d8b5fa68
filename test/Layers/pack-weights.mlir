// RUN: tflower-opt %s --split-input-file --tflower-pack-weights --verify-diagnostics | FileCheck %s

// One row alone would take eight vectors at a time. It shares the layout of many rows instead.
// CHECK-LABEL: func.func @decode(
// CHECK: arith.constant dense_resource<[[BLOB:[a-z0-9_]+]]> : tensor<256xf32>
// CHECK: layer.contraction blocks {{.*}}tile = #layer.tile<vectors = 2, width = 8>
// CHECK-LABEL: func.func @prefill(
// CHECK: arith.constant dense_resource<[[BLOB]]>
// CHECK: layer.contraction blocks {{.*}}tile = #layer.tile<vectors = 2, width = 8>
module attributes {layer.unit = #layer.vector_unit<bits = 256, registers = 16>} {
  func.func @decode(%x: tensor<1x4xf32>) -> tensor<1x64xf32> {
    %w = arith.constant dense<0.5> : tensor<64x4xf32>
    %0 = layer.contraction channels_first %x, %w {depth = 4} : tensor<1x4xf32>, tensor<64x4xf32> -> tensor<1x64xf32> {
    ^bb0(%sums: tensor<1x64xf32>):
      layer.yield %sums : tensor<1x64xf32>
    }
    return %0 : tensor<1x64xf32>
  }
  func.func @prefill(%x: tensor<96x4xf32>) -> tensor<96x64xf32> {
    %w = arith.constant dense<0.5> : tensor<64x4xf32>
    %0 = layer.contraction channels_first %x, %w {depth = 4} : tensor<96x4xf32>, tensor<64x4xf32> -> tensor<96x64xf32> {
    ^bb0(%sums: tensor<96x64xf32>):
      layer.yield %sums : tensor<96x64xf32>
    }
    return %0 : tensor<96x64xf32>
  }
}

// -----

// Each channel's four bytes go into a lane, padded with a zero. The sums start at -133 times their total.
// CHECK-LABEL: func.func @bytes(
// CHECK: arith.constant dense<[-798, -1995, -3192, -4389]>
// CHECK: tile = #layer.tile<vectors = 1, width = 4, step_depth = 4>
// CHECK: weights{{.*}}: "0x010000000102030004050600070809000A0B0C00"
module attributes {layer.unit = #layer.vector_unit<bits = 128, registers = 16, products = ["vpdpbusd"]>} {
  func.func @bytes(%x: tensor<2x3xi8>) -> tensor<2x4xi32> {
    %w = arith.constant dense<[[1, 4, 7, 10], [2, 5, 8, 11], [3, 6, 9, 12]]> : tensor<3x4xi8>
    %0 = layer.contraction channels_last %x, %w {depth = 3, zero_point = 133 : si64}
        : tensor<2x3xi8>, tensor<3x4xi8> -> tensor<2x4xi32> {
    ^bb0(%sums: tensor<2x4xi32>):
      layer.yield %sums : tensor<2x4xi32>
    }
    return %0 : tensor<2x4xi32>
  }
}

// -----

!image = tensor<1x8x8x16xf32>
!filter = tensor<16x3x3x16xf32>

// Winograd's algorithm has 16 numbers for each 3x3 filter, and needs constant weights.
// CHECK-LABEL: func.func @convolutions(
// CHECK: layer.contraction winograd {{.*}}, tensor<4096xf32> ->
// CHECK: %[[PACKED:.*]] = linalg.generic
// CHECK: layer.contraction blocks %{{.*}}, %[[PACKED]] {{.*}}, tensor<2304xf32> ->
module attributes {layer.unit = #layer.vector_unit<bits = 256, registers = 16>} {
  func.func @convolutions(%x: !image, %computed: !filter, %pad: index) -> !image {
    %w = arith.constant dense<0.5> : !filter
    %0 = layer.contraction channels_first %x, %w padding(%pad, %pad)
        {depth = 16, window = array<i64: 3, 3>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>}
        : !image, !filter -> !image {
    ^bb0(%sums: !image):
      layer.yield %sums : !image
    }
    %1 = layer.contraction channels_first %0, %computed padding(%pad, %pad)
        {depth = 16, window = array<i64: 3, 3>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>}
        : !image, !filter -> !image {
    ^bb0(%sums: !image):
      layer.yield %sums : !image
    }
    return %1 : !image
  }
}

// -----

// expected-error @below {{run tflower-set-vector-unit before packing weights}}
module {}

// -----

// Two channels fill a register with two lanes each, which take neighbours in the depth.
// CHECK-LABEL: func.func @split_sums(
// CHECK: tile = #layer.tile<vectors = 1, width = 2, step_depth = 2, depth_lanes = 2>
module attributes {layer.unit = #layer.vector_unit<bits = 128, registers = 16>} {
  func.func @split_sums(%x: tensor<96x30xf32>) -> tensor<96x2xf32> {
    %w = arith.constant dense<1.0> : tensor<30x2xf32>
    %0 = layer.contraction channels_last %x, %w {depth = 30}
        : tensor<96x30xf32>, tensor<30x2xf32> -> tensor<96x2xf32> {
    ^bb0(%sums: tensor<96x2xf32>):
      layer.yield %sums : tensor<96x2xf32>
    }
    return %0 : tensor<96x2xf32>
  }
}
