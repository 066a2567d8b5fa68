//===- IndexingOps.td - Ops whose indices are data ---------*- tablegen -*-===//

def TFL_GatherOp : TFL_TypePreservingOp<"gather",
    "The slices of an axis at the given indices"> {
  let arguments = (ins TFL_Any:$input, TFL_Tensor<["int16"] # Indices>:$indices,
                       TFL_Int:$axis, TFL_Zero:$batch_dims);
}
