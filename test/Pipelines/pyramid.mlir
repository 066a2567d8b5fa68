// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s --check-prefix=TOSA
// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline \
// RUN:   | FileCheck %s --check-prefix=LINALG --implicit-check-not=tosa.

// One step of a feature pyramid: the coarse level is resized to twice its own size, which the model
// computes, and added to the fine level.

// TOSA: tensor.dim %arg0
// TOSA-NOT: tensor.extract {{%}}
// TOSA: tosa.resize %arg0{{.*}} -> tensor<1x?x?x8xf32>
// TOSA: tosa.add

// LINALG: cf.assert {{.*}}do not broadcast
// LINALG: tensor.extract %arg0
// LINALG: arith.addf
func.func @main(%coarse: tensor<1x?x?x8xf32>, %fine: tensor<1x?x?x8xf32>) -> tensor<1x?x?x8xf32> {
  %one = "tfl.pseudo_const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %three = "tfl.pseudo_const"() {value = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %two = "tfl.pseudo_const"() {value = dense<2> : tensor<2xi32>} : () -> tensor<2xi32>
  %shape = "tfl.shape"(%coarse) : (tensor<1x?x?x8xf32>) -> tensor<4xi32>
  %size = "tfl.strided_slice"(%shape, %one, %three, %one)
      : (tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %doubled = tfl.mul %size, %two : tensor<2xi32>
  %resized = "tfl.resize_nearest_neighbor"(%coarse, %doubled) {half_pixel_centers = true}
      : (tensor<1x?x?x8xf32>, tensor<2xi32>) -> tensor<1x?x?x8xf32>
  %sum = tfl.add %resized, %fine : tensor<1x?x?x8xf32>
  return %sum : tensor<1x?x?x8xf32>
}
