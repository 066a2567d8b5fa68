//===- GeneratorOps.td - Ops that make tensors from sizes --*- tablegen -*-===//

def TFL_ShapeOp : TFL_Op<"shape", "The sizes of a tensor"> {
  let arguments = (ins TFL_Any:$input);
  let results = (outs TFL_Index:$output);
}

def TFL_RankOp : TFL_Op<"rank", "The number of axes of a tensor"> {
  let arguments = (ins TFL_Any:$input);
  let results = (outs TFL_Int32:$output);
}

def TFL_BroadcastArgsOp : TFL_Op<"broadcast_args",
    "The shape that two shapes broadcast to"> {
  let arguments = (ins TFL_Index:$s0, TFL_Index:$s1);
  let results = (outs TFL_Index:$output);
}

def TFL_ZerosLikeOp
    : TFL_TypePreservingOp<"zeros_like", "Zeros in the shape of the input"> {
  let arguments = (ins TFL_Any:$input);
}

def TFL_FillOp : TFL_TypePreservingOp<"fill", "One value in a given shape"> {
  let arguments = (ins TFL_Index:$dims, TFL_Any:$input);
}

def TFL_RangeOp : TFL_Op<"range", "From `start` towards `limit`, by `delta`",
    [TFL_SameDataType<["start", "limit", "delta", "output"]>]> {
  let arguments = (ins TFL_Tensor<Float # Indices>:$start, AnyTensor:$limit,
                       AnyTensor:$delta);
  let results = (outs AnyTensor:$output);
}

def TFL_OneHotOp : TFL_Op<"one_hot",
    "`on_value` at each index along a new axis, and `off_value` elsewhere",
    [TFL_SameDataType<["on_value", "off_value", "output"]>]> {
  let arguments = (ins TFL_Index:$indices, TFL_Int32:$depth, TFL_Any:$on_value,
                       AnyTensor:$off_value, TFL_Int:$axis);
  let results = (outs AnyTensor:$output);
}
