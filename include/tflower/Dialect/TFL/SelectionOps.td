//===- SelectionOps.td - Ops that pick by value ------------*- tablegen -*-===//

def TFL_WhereOp : TFL_Op<"where", "The positions of the non-zero elements"> {
  let arguments = (ins TFL_Tensor<Number # Bool>:$condition);
  let results = (outs TFL_Tensor<["int64"]>:$output);
}

def TFL_UniqueOp : TFL_Op<"unique",
    "The distinct values in order of appearance, and each element's among them",
    [TFL_SameDataType<["input", "output"]>]> {
  let arguments = (ins TFL_Tensor<Sortable>:$input);
  let results = (outs AnyTensor:$output, TFL_Index:$idx);
}

def TFL_TopKV2Op : TFL_Op<"topk_v2",
    "The `k` largest elements of each row; the first of equals comes first",
    [TFL_SameDataType<["input", "values"]>]> {
  let arguments = (ins TFL_Tensor<Sortable>:$input,
                       TFL_Tensor<["int16", "int32"]>:$k);
  let results = (outs AnyTensor:$values,
                      TFL_Tensor<["int16", "int32"]>:$indices);
}
