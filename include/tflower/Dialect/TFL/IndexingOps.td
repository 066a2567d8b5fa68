//===- IndexingOps.td - Ops whose indices are data ---------*- tablegen -*-===//

def TFL_GatherOp : TFL_TypePreservingOp<"gather",
    "The slices of an axis at the given indices"> {
  let arguments = (ins TFL_Any:$input, TFL_Tensor<["int16"] # Indices>:$indices,
                       TFL_Int:$axis, TFL_Zero:$batch_dims);
}

def TFL_GatherNdOp : TFL_TypePreservingOp<"gather_nd",
    "The slices at the given positions on the leading axes"> {
  let arguments = (ins TFL_Any:$input, TFL_Tensor<["int16"] # Indices>:$indices);
}

def TFL_EmbeddingLookupOp : TFL_Op<"embedding_lookup",
    "The rows at the given indices, dequantised if the result is float32"> {
  let arguments = (ins TFL_Int32:$lookup,
                       TFL_Tensor<Number # Bool # QuantizedWeights>:$input);
  let results = (outs TFL_Any:$output);
}

def TFL_ReverseSequenceOp : TFL_TypePreservingOp<"reverse_sequence",
    "Reverses the start of each sequence, up to its length"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$seq_lengths, TFL_Int:$seq_dim,
                       TFL_Int:$batch_dim);
}

def TFL_DynamicUpdateSliceOp : TFL_TypePreservingOp<"dynamic_update_slice",
    "Overwrites a box, which is moved as far as it takes to fit",
    [TFL_SameDataType<["input", "update"]>]> {
  let arguments = (ins TFL_Any:$input, AnyTensor:$update,
                       TFL_Index:$start_indices);
}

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
