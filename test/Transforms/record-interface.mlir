// RUN: tflower-opt %s --tflower-record-interface --split-input-file --verify-diagnostics \
// RUN:   | sed 's/\\22/"/g' | FileCheck %s

!image = tensor<1x?x!quant.uniform<u8:f32, 0.5:128>>

// CHECK-LABEL: func.func @described(
// CHECK-SAME: "inputs":[{"dtype":"uint8","name":"image","scale":0.5,"shape":[1,null],"zero_point":128}]
// CHECK-SAME: "name":"output0"
// CHECK-SAME: "signature":"serve"
func.func @described(%x: !image {tfl.name = "image"}) -> !image attributes {tfl.signature = "serve"} {
  return %x : !image
}

// CHECK-LABEL: func.func @already_described(
// CHECK-SAME: tflower.interface = "kept"
func.func @already_described() attributes {iree.reflection = {tflower.interface = "kept"}} {
  return
}

// CHECK-LABEL: func.func private @internal(
// CHECK-NOT: tflower.interface
func.func private @internal() {
  return
}

// -----

// expected-error @+1 {{have to be tensors of numbers, of known rank}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}
