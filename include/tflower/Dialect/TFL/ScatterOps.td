//===- ScatterOps.td - Ops that write to computed places ---*- tablegen -*-===//

def TFL_ScatterNdOp : TFL_TypePreservingOp<"scatter_nd",
    "Adds slices into zeros, at the given positions"> {
  let arguments = (ins TFL_Int32:$indices, TFL_Tensor<Number # Bool>:$input,
                       TFL_Int32:$shape);
}

def TFL_SparseToDenseOp : TFL_TypePreservingOp<"sparse_to_dense",
    "Puts values at the given positions, and a default elsewhere",
    [TFL_SameDataType<["input", "default_value"]>]> {
  let arguments = (ins TFL_Index:$sparse_indices, TFL_Index:$output_shape,
                       TFL_Tensor<Number # Bool>:$input,
                       AnyTensor:$default_value);
}

def TFL_SegmentSumOp : TFL_TypePreservingOp<"segment_sum",
    "Sums the runs of rows that have one id; the ids are sorted"> {
  let arguments = (ins TFL_Tensor<Float # ["int32"]>:$input,
                       TFL_Int32:$segment_ids);
}

// Rows with a negative id are left out.
class TFL_UnsortedSegmentOp<string name, string text>
    : TFL_TypePreservingOp<"unsorted_segment_" # name,
                           text # " of the rows that have each id"> {
  let arguments = (ins TFL_Tensor<Float # ["int32"]>:$input,
                       TFL_Int32:$segment_ids, TFL_Int32:$num_segments);
}

def TFL_UnsortedSegmentSumOp : TFL_UnsortedSegmentOp<"sum", "Sum">;
def TFL_UnsortedSegmentProdOp : TFL_UnsortedSegmentOp<"prod", "Product">;
def TFL_UnsortedSegmentMaxOp : TFL_UnsortedSegmentOp<"max", "Maximum">;
def TFL_UnsortedSegmentMinOp : TFL_UnsortedSegmentOp<"min", "Minimum">;
