// RUN: tflower-opt %s --convert-tosa-to-linalg | FileCheck %s

// CHECK-LABEL: func.func @convolution(
// CHECK: tensor.pad %arg0 low[0, 1, 1, 0] high[0, 1, 1, 0]
// CHECK: linalg.conv_2d_nhwc_{{.*}} -> tensor<1x?x?x8xf32>
func.func @convolution(%x: tensor<1x?x?x4xf32>, %w: tensor<8x3x3x4xf32>, %b: tensor<8xf32>) -> tensor<1x?x?x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %b, %zero, %zero
      {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x?x?x4xf32>, tensor<8x3x3x4xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x?x?x8xf32>
  return %0 : tensor<1x?x?x8xf32>
}

// CHECK-LABEL: func.func @pool(
// CHECK: tensor.dim %arg0
// CHECK: linalg.pooling_nhwc_max {{.*}}strides = dense<2>
func.func @pool(%x: tensor<1x?x?x4xf32>) -> tensor<1x?x?x4xf32> {
  %0 = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x?x?x4xf32>) -> tensor<1x?x?x4xf32>
  return %0 : tensor<1x?x?x4xf32>
}

// CHECK-LABEL: func.func @resize(
// CHECK: tensor.dim %arg0
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<1x?x?x4xf32>)
// CHECK: tensor.extract %arg0
func.func @resize(%x: tensor<1x?x?x4xf32>) -> tensor<1x?x?x4xf32> {
  %scale = tosa.const_shape {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %offset, %border {mode = NEAREST_NEIGHBOR}
      : (tensor<1x?x?x4xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x?x?x4xf32>
  return %0 : tensor<1x?x?x4xf32>
}

// The frames that a window covers become the channels of an image.
// CHECK-LABEL: func.func @volume(
// CHECK: tensor.pad %arg0 low[0, 1, 0, 0, 0] high[0, 1, 0, 0, 0]
// CHECK: linalg.conv_2d_nhwc_{{.*}} tensor<8x5x5x12xf32>) {{.*}} -> tensor<?x?x?x8xf32>
func.func @volume(%x: tensor<?x?x?x?x4xf32>, %w: tensor<8x3x5x5x4xf32>, %b: tensor<8xf32>) -> tensor<?x?x?x?x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv3d %x, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1, 1>,
      pad = array<i64: 1, 1, 2, 2, 2, 2>, stride = array<i64: 1, 1, 1>}
      : (tensor<?x?x?x?x4xf32>, tensor<8x3x5x5x4xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x?x?x?x8xf32>
  return %0 : tensor<?x?x?x?x8xf32>
}
