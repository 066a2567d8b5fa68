// The stock compiler takes our Linalg as bytecode, and keeps the checks and the interface.

// RUN: tflower-opt %s --tfl-to-tosa-pipeline --tosa-to-linalg-pipeline --emit-bytecode --emit-bytecode-version=4 \
// RUN:   | iree-compile - --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu \
// RUN:       --iree-llvmcpu-target-cpu=generic -o %t.vmfb
// RUN: grep -a -q tflower.interface %t.vmfb
// RUN: grep -a -q "cannot squeeze axis 0" %t.vmfb

func.func @main(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %0 = "tfl.squeeze"(%x) {squeeze_dims = [0]} : (tensor<?x?xf32>) -> tensor<?xf32>
  %1 = "tfl.abs"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
