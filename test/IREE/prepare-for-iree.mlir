// RUN: tflower-opt %s --tflower-prepare-for-iree | FileCheck %s

// CHECK-LABEL: func.func @host_branch(
// CHECK-NOT: scf.if
// CHECK: cf.cond_br
func.func @host_branch(%c: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scf.if %c -> tensor<?xf32> {
    scf.yield %x : tensor<?xf32>
  } else {
    scf.yield %y : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func.func @size_from_data(
// CHECK: %[[SIZE:.*]] = "util.optimization_barrier"
// CHECK: tensor.empty(%[[SIZE]])
func.func @size_from_data(%n: tensor<i32>) -> tensor<?xf32> {
  %0 = tensor.extract %n[] : tensor<i32>
  %1 = arith.index_cast %0 : i32 to index
  %2 = tensor.empty(%1) : tensor<?xf32>
  return %2 : tensor<?xf32>
}

// The map loses its input, and the loop inside an element stays a loop.
// CHECK-LABEL: func.func @map_read_in_loop(
// CHECK-NOT: ins(
// CHECK: tensor.extract %arg0
// CHECK: arith.extsi
// CHECK: scf.for
func.func @map_read_in_loop(%x: tensor<?xi8>, %wide: tensor<?xi32>, %out: tensor<i32>, %n: index) -> tensor<i32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<?xi8>) outs(%wide : tensor<?xi32>) {
  ^bb0(%in: i8, %unused: i32):
    %1 = arith.extsi %in : i8 to i32
    linalg.yield %1 : i32
  } -> tensor<?xi32>
  %2 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%out : tensor<i32>) {
  ^bb0(%start: i32):
    %3 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> i32 {
      %4 = tensor.extract %0[%i] : tensor<?xi32>
      %5 = arith.addi %sum, %4 : i32
      scf.yield %5 : i32
    }
    linalg.yield %3 : i32
  } -> tensor<i32>
  return %2 : tensor<i32>
}

// CHECK-LABEL: func.func @read_from_slice(
// CHECK: %[[I:.*]] = linalg.index 0
// CHECK: %[[ROW:.*]] = affine.apply {{.*}}%[[I]]
// CHECK: tensor.extract %arg0[%[[ROW]], %c2]
func.func @read_from_slice(%x: tensor<?x3xf32>, %out: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %0 = tensor.extract_slice %x[1, 2] [%n, 1] [2, 1] : tensor<?x3xf32> to tensor<?xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%out : tensor<?xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %2 = tensor.extract %0[%i] : tensor<?xf32>
    linalg.yield %2 : f32
  } -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @checks_wait
// CHECK: linalg.exp
// CHECK: tensor.extract
// CHECK: cf.assert %{{.*}}, "an index"{{$}}
func.func @checks_wait(%faults: tensor<i32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : i32
  %count = tensor.extract %faults[] : tensor<i32>
  %holds = arith.cmpi eq, %count, %zero : i32
  cf.assert %holds, "an index" {tflower.may_wait}
  %0 = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// The check on a size goes first. The one on data stays behind what it reads.
// CHECK-LABEL: func.func @checks_advance
// CHECK: cf.assert %{{.*}}, "a size"
// CHECK: linalg.exp
// CHECK: linalg.abs
// CHECK: tensor.extract
// CHECK: cf.assert %{{.*}}, "a value"
// CHECK: cf.assert %{{.*}}, "a later size"
func.func @checks_advance(%x: tensor<f32>, %m: index, %n: index, %least: f32) -> tensor<f32> {
  %0 = linalg.exp ins(%x : tensor<f32>) outs(%x : tensor<f32>) -> tensor<f32>
  %fits = arith.cmpi sle, %m, %n : index
  cf.assert %fits, "a size"
  %1 = linalg.abs ins(%0 : tensor<f32>) outs(%x : tensor<f32>) -> tensor<f32>
  %value = tensor.extract %1[] : tensor<f32>
  %holds = arith.cmpf oge, %value, %least : f32
  cf.assert %holds, "a value"
  %differs = arith.cmpi ne, %m, %n : index
  cf.assert %differs, "a later size"
  return %1 : tensor<f32>
}

// CHECK-LABEL: @table_of_sizes
//       CHECK:   %[[FLAT:.*]] = tensor.from_elements {{.*}} : tensor<4xi32>
//       CHECK:   %[[HIDDEN:.*]] = "util.optimization_barrier"(%[[FLAT]])
//       CHECK:   tensor.expand_shape %[[HIDDEN]] {{.*}} into tensor<2x2xi32>
func.func @table_of_sizes(%a: i32, %b: i32) -> tensor<2x2xi32> {
  %table = tensor.from_elements %a, %b, %b, %a : tensor<2x2xi32>
  return %table : tensor<2x2xi32>
}

ml_program.global private mutable @first(dense<0.0> : tensor<4xf32>) : tensor<4xf32>
ml_program.global private mutable @second(dense<0.0> : tensor<4xf32>) : tensor<4xf32>

// CHECK-LABEL: func.func @shared_value
// CHECK: ml_program.global_store @first = %arg0
// CHECK: %[[COPY:.*]] = linalg.generic
// CHECK: ml_program.global_store @second = %[[COPY]]
func.func @shared_value(%x: tensor<4xf32>) {
  ml_program.global_store @first = %x : tensor<4xf32>
  ml_program.global_store @second = %x : tensor<4xf32>
  return
}
