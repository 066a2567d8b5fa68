// RUN: tflower-opt %s --convert-tfl-to-tosa --verify-diagnostics

// expected-error @+1 {{run tfl-resolve-shapes before lowering tfl}}
func.func @unresolved(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tfl.abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
