//===- LayoutOps.td - Ops that rearrange whole tensors -----*- tablegen -*-===//

def TFL_ReshapeOp : TFL_TypePreservingOp<"reshape",
    "The same elements in another shape; one size may be -1"> {
  let arguments = (ins TFL_Any:$input, TFL_Int32:$shape);
}

def TFL_SqueezeOp : TFL_TypePreservingOp<"squeeze",
    "Drops the given axes of size 1, or all of them"> {
  let arguments = (ins TFL_Any:$input,
                       DefaultValuedAttr<I64ArrayAttr, "{}">:$squeeze_dims);
}

def TFL_ExpandDimsOp
    : TFL_TypePreservingOp<"expand_dims", "Inserts an axis of size 1"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$dim);
}

def TFL_TransposeOp : TFL_TypePreservingOp<"transpose", "Permutes the axes"> {
  let arguments = (ins TFL_Any:$input, TFL_Int32:$perm);
}

def TFL_ConcatenationOp : TFL_Op<"concatenation", "Joins along an axis",
    [TFL_SameDataType<["values", "output"]>]> {
  let arguments = (ins Variadic<TFL_Any>:$values, TFL_Int:$axis,
                       TFL_NoActivation:$fused_activation_function);
  let results = (outs AnyTensor:$output);
}

def TFL_PackOp : TFL_Op<"pack", "Stacks along a new axis",
    [TFL_SameDataType<["values", "output"]>]> {
  let arguments = (ins Variadic<TFL_Any>:$values, TFL_Positive:$values_count,
                       TFL_Int:$axis);
  let results = (outs AnyTensor:$output);
}

def TFL_PadOp : TFL_TypePreservingOp<"pad", "Pads with zeros"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$padding);
}

def TFL_PadV2Op : TFL_TypePreservingOp<"padv2", "Pads with a given value",
    [TFL_SameDataType<["input", "constant_values"]>]> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$padding,
                       AnyTensor:$constant_values);
}
