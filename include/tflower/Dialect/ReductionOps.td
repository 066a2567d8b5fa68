//===- ReductionOps.td - Ops that combine along axes -------*- tablegen -*-===//

class TFL_ReductionOp<string mnemonic, string text, list<string> types>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Tensor<types>:$input, TFL_Int32:$axes,
                       TFL_Flag:$keep_dims);
}

def TFL_SumOp : TFL_ReductionOp<"sum", "Sum", Float # Indices>;
def TFL_MeanOp : TFL_ReductionOp<"mean", "Mean", Float # Indices>;
def TFL_ReduceProdOp : TFL_ReductionOp<"reduce_prod", "Product", Float # Indices>;
def TFL_ReduceMaxOp
    : TFL_ReductionOp<"reduce_max", "Maximum", Float # Signed # ["uint8"]>;
def TFL_ReduceMinOp
    : TFL_ReductionOp<"reduce_min", "Minimum", Float # Signed # ["uint8"]>;
def TFL_ReduceAnyOp : TFL_ReductionOp<"reduce_any", "Disjunction", Bool>;
def TFL_ReduceAllOp : TFL_ReductionOp<"reduce_all", "Conjunction", Bool>;

def TFL_SoftmaxOp : TFL_TypePreservingOp<"softmax",
    "Softmax of `beta * input` over the last axis"> {
  let arguments = (ins TFL_Float:$input, F32Attr:$beta);
}

def TFL_LogSoftmaxOp : TFL_TypePreservingOp<"log_softmax",
    "Logarithm of the softmax over the last axis"> {
  let arguments = (ins TFL_Float:$input);
}
