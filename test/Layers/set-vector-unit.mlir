// RUN: tflower-opt %s --tflower-set-vector-unit='vector-bits=512 registers=32 pmaddwd dot=vpdpbusd' | FileCheck %s
// RUN: not tflower-opt %s --tflower-set-vector-unit=dot=pmaddwd 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK: layer.unit = #layer.vector_unit<bits = 512, registers = 32, products = ["pmaddwd", "vpdpbusd"]>
// REFUSED: dot has to be none, sdot, usdot or vpdpbusd
module {}
