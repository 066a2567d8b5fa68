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

def TFL_MirrorPadOp : TFL_TypePreservingOp<"mirror_pad",
    "Pads with the mirror image, which repeats the edge if SYMMETRIC"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$pad,
                       TFL_Choice<["REFLECT", "SYMMETRIC"]>:$mode);
}

def TFL_TileOp : TFL_TypePreservingOp<"tile", "Repeats the input on each axis"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$multiples);
}

def TFL_BroadcastToOp
    : TFL_TypePreservingOp<"broadcast_to", "Broadcasts to a given shape"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$shape);
}

def TFL_ReverseV2Op : TFL_TypePreservingOp<"reverse_v2", "Reverses some axes"> {
  let arguments = (ins TFL_Any:$input, TFL_Int32:$axis);
}

class TFL_DepthMoveOp<string mnemonic, string text>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Any:$input, TFL_Positive:$block_size);
}

def TFL_SpaceToDepthOp
    : TFL_DepthMoveOp<"space_to_depth", "Moves blocks of pixels to channels">;
def TFL_DepthToSpaceOp
    : TFL_DepthMoveOp<"depth_to_space", "Moves channels to blocks of pixels">;

class TFL_BatchMoveOp<string mnemonic, string text>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Any:$input, TFL_Int32:$block_shape,
                       TFL_Int32:$margins);
}

def TFL_SpaceToBatchNdOp : TFL_BatchMoveOp<"space_to_batch_nd",
    "Pads, and moves blocks of pixels to the batch">;
def TFL_BatchToSpaceNdOp : TFL_BatchMoveOp<"batch_to_space_nd",
    "Moves the batch to blocks of pixels, and crops">;

def TFL_MatrixDiagOp : TFL_TypePreservingOp<"matrix_diag",
    "Diagonal matrices from their diagonals"> {
  let arguments = (ins TFL_Any:$input);
}

def TFL_MatrixSetDiagOp : TFL_TypePreservingOp<"matrix_set_diag",
    "Replaces the diagonals of matrices",
    [TFL_SameDataType<["input", "diagonal"]>]> {
  let arguments = (ins TFL_Any:$input, AnyTensor:$diagonal);
}
