//===- SliceOps.td - Ops that take regular parts -----------*- tablegen -*-===//

def TFL_SliceOp : TFL_TypePreservingOp<"slice",
    "A box of the input; a size of -1 reaches the end"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$begin, TFL_Index:$size);
}

def TFL_StridedSliceOp : TFL_TypePreservingOp<"strided_slice",
    "Python's extended slicing"> {
  let description = [{
    Bit `i` of a mask applies to entry `i` of `begin`, `end` and `strides`. With
    `offset`, `end` holds lengths.
  }];
  let arguments = (ins TFL_Any:$input, TFL_Int32:$begin, TFL_Int32:$end,
      TFL_Int32:$strides, TFL_Zero:$begin_mask, TFL_Zero:$end_mask,
      TFL_Zero:$ellipsis_mask, TFL_Zero:$new_axis_mask,
      TFL_Zero:$shrink_axis_mask, TFL_Flag:$offset);
}

class TFL_PartitionOp<string mnemonic, string text>
    : TFL_Op<mnemonic, text, [TFL_SameDataType<["input", "outputs"]>]> {
  let results = (outs Variadic<AnyTensor>:$outputs);
}

def TFL_SplitOp : TFL_PartitionOp<"split", "Cuts an axis into equal parts"> {
  let arguments = (ins TFL_Int32:$split_dim, TFL_Any:$input,
                       TFL_Positive:$num_splits);
}

def TFL_SplitVOp : TFL_PartitionOp<"split_v",
    "Cuts an axis into parts of given sizes; one may be -1"> {
  let arguments = (ins TFL_Any:$input, TFL_Index:$size_splits,
                       TFL_Int32:$split_dim, TFL_Positive:$num_splits);
}

def TFL_UnpackOp : TFL_PartitionOp<"unpack", "One tensor per index of an axis"> {
  let arguments = (ins TFL_Any:$input, TFL_Positive:$num, TFL_Int:$axis);
}
