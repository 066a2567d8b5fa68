//===- ConstantOps.td - Weights and absent operands --------*- tablegen -*-===//

def TFL_ConstOp : TFL_Op<"pseudo_const", "A constant tensor",
    [ConstantLike, AllTypesMatch<["value", "output"]>]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$output);
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TFL_QConstOp : TFL_Op<"pseudo_qconst", "A quantised constant tensor"> {
  let arguments = (ins TypeAttr:$qtype, ElementsAttr:$value);
  let results = (outs TFL_Tensor<QuantizedWeights #
                                 ["qint32", "qint32/axis"]>:$output);
  let hasVerifier = 1;
}

def TFL_NoValueOp : TFL_Op<"no_value", "Stands for an absent operand"> {
  let arguments = (ins UnitAttr:$value);
  let results = (outs NoneType:$output);
}
