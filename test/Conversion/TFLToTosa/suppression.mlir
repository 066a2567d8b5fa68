// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @non_max_suppression_v4(
// CHECK-SAME: -> (tensor<5xi32>, tensor<i32>)
// CHECK: cf.assert {{.*}}there are {{.*}} boxes and {{.*}} scores
// CHECK: scf.while
// CHECK: arith.divf
func.func @non_max_suppression_v4(%arg0: tensor<?x4xf32>, %arg1: tensor<?xf32>, %arg2: tensor<f32>, %arg3: tensor<f32>) -> (tensor<5xi32>, tensor<i32>) {
  %c0 = "tfl.pseudo_const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %0, %1 = "tfl.non_max_suppression_v4"(%arg0, %arg1, %c0, %arg2, %arg3)
      : (tensor<?x4xf32>, tensor<?xf32>, tensor<i32>, tensor<f32>, tensor<f32>) -> (tensor<5xi32>, tensor<i32>)
  return %0, %1 : tensor<5xi32>, tensor<i32>
}

// CHECK-LABEL: func.func @non_max_suppression_v5(
// CHECK-SAME: -> (tensor<5xi32>, tensor<5xf32>, tensor<i32>)
// CHECK: cf.assert {{.*}}soft_nms_sigma is negative
// CHECK: scf.while
// CHECK: math.exp
func.func @non_max_suppression_v5(%arg0: tensor<?x4xf32>, %arg1: tensor<?xf32>, %arg2: tensor<f32>, %arg3: tensor<f32>, %arg4: tensor<f32>) -> (tensor<5xi32>, tensor<5xf32>, tensor<i32>) {
  %c0 = "tfl.pseudo_const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %0, %1, %2 = "tfl.non_max_suppression_v5"(%arg0, %arg1, %c0, %arg2, %arg3, %arg4)
      : (tensor<?x4xf32>, tensor<?xf32>, tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<5xi32>, tensor<5xf32>, tensor<i32>)
  return %0, %1, %2 : tensor<5xi32>, tensor<5xf32>, tensor<i32>
}

// CHECK-LABEL: func.func @detection_postprocess(
// CHECK-SAME: -> (tensor<1x5x4xf32>, tensor<1x5xf32>, tensor<1x5xf32>, tensor<1xf32>)
// CHECK: cf.assert {{.*}}there are {{.*}} anchors for {{.*}} boxes
// CHECK: math.exp
// CHECK: tosa.reduce_max
// CHECK: scf.while
func.func @detection_postprocess(%arg0: tensor<1x?x4xf32>, %arg1: tensor<1x?x3xf32>, %arg2: tensor<?x4xf32>) -> (tensor<1x5x4xf32>, tensor<1x5xf32>, tensor<1x5xf32>, tensor<1xf32>) {
  %0, %1, %2, %3 = "tfl.detection_postprocess"(%arg0, %arg1, %arg2)
      {max_detections = 5 : i32, num_classes = 2 : i32, nms_score_threshold = 0.1 : f32, nms_iou_threshold = 0.5 : f32, y_scale = 10.0 : f32, x_scale = 10.0 : f32, h_scale = 5.0 : f32, w_scale = 5.0 : f32}
      : (tensor<1x?x4xf32>, tensor<1x?x3xf32>, tensor<?x4xf32>) -> (tensor<1x5x4xf32>, tensor<1x5xf32>, tensor<1x5xf32>, tensor<1xf32>)
  return %0, %1, %2, %3 : tensor<1x5x4xf32>, tensor<1x5xf32>, tensor<1x5xf32>, tensor<1xf32>
}
