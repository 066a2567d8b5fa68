// RUN: tflower-opt %s --tfl-to-tosa-pipeline | FileCheck %s

// CHECK-LABEL: func.func @where(
// CHECK-SAME: -> tensor<?x2xi64>
// CHECK: tensor.extract
// CHECK: arith.index_cast
func.func @where(%arg0: tensor<?x?xi1>) -> tensor<?x2xi64> {
  %0 = "tfl.where"(%arg0) : (tensor<?x?xi1>) -> tensor<?x2xi64>
  return %0 : tensor<?x2xi64>
}

// CHECK-LABEL: func.func @unique(
// CHECK-SAME: -> (tensor<?xf32>, tensor<?xi32>)
// CHECK: scf.while
// CHECK: arith.cmpf
// CHECK: tensor.extract
func.func @unique(%arg0: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi32>) {
  %0, %1 = "tfl.unique"(%arg0) : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi32>)
  return %0, %1 : tensor<?xf32>, tensor<?xi32>
}

// CHECK-LABEL: func.func @topk_v2(
// CHECK-SAME: -> (tensor<?x?xf32>, tensor<?x?xi32>)
// CHECK: cf.assert {{.*}}cannot take the largest {{.*}} of {{.*}} elements
// CHECK: arith.cmpf
func.func @topk_v2(%arg0: tensor<?x?xf32>, %arg1: tensor<i32>) -> (tensor<?x?xf32>, tensor<?x?xi32>) {
  %0, %1 = "tfl.topk_v2"(%arg0, %arg1) : (tensor<?x?xf32>, tensor<i32>) -> (tensor<?x?xf32>, tensor<?x?xi32>)
  return %0, %1 : tensor<?x?xf32>, tensor<?x?xi32>
}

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
