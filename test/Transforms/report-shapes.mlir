// RUN: tflower-opt %s --tfl-report-shapes | sed 's/\\22/"/g' | FileCheck %s

// CHECK-LABEL: func.func @formula(
// CHECK-SAME: "conditions":[]
// CHECK-SAME{LITERAL}: "outputs":[["input0[0] + input1[0]","4"]]
func.func @formula(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> tensor<*xf32> {
  %0 = "tfl.concatenation"(%x, %y) {axis = 0 : i32} : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: func.func @condition(
// CHECK-SAME: "formula":"{{[^"]*}}input0[0]{{[^"]*}}","message":"{{.*}}cannot squeeze axis 0
func.func @condition(%x: tensor<?x4xf32>) -> tensor<*xf32> {
  %0 = "tfl.squeeze"(%x) {squeeze_dims = [0]} : (tensor<?x4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: func.func @depends_on_data(
// CHECK-SAME{LITERAL}: "outputs":[[null,"1"]]
func.func @depends_on_data(%x: tensor<?xi1>) -> tensor<*xi64> {
  %0 = "tfl.where"(%x) : (tensor<?xi1>) -> tensor<*xi64>
  return %0 : tensor<*xi64>
}
