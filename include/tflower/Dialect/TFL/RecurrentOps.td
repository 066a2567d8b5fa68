//===- RecurrentOps.td - Fused recurrent layers ------------*- tablegen -*-===//
//
// The operands are in the order of the file format; RecurrentRules.cpp names
// them. LiteRT updates the state operands in place. Here their new values are
// further results, in the same order, which an op may also leave out.
//
//===----------------------------------------------------------------------===//

// LiteRT's kernels read one scale for a whole matrix.
defvar RecurrentParameters = Float # Quantized # ["qint4", "int32", "qint32"];

class TFL_RecurrentOp<string mnemonic, string text, dag options,
                      list<string> types = Float>
    : TFL_Op<mnemonic, text> {
  let arguments = !con((ins TFL_Tensor<types>:$input,
      Variadic<TFL_TensorOrNone<RecurrentParameters>>:$parameters,
      TFL_Choice<["NONE", "RELU", "RELU_N1_TO_1", "RELU6",
                  "TANH"]>:$fused_activation_function), options,
      TFL_Rounding);
  let results = (outs Variadic<TFL_Activations>:$outputs);
}

defvar Clips = (ins DefaultValuedAttr<F32Attr, "0.0">:$cell_clip,
                    DefaultValuedAttr<F32Attr, "0.0">:$proj_clip);
defvar Sequence = (ins TFL_Flag:$time_major);
defvar BothWays = (ins TFL_Flag:$time_major, TFL_Flag:$merge_outputs);

def TFL_LSTMOp : TFL_RecurrentOp<"lstm", "One step of an LSTM",
    !con(Clips, (ins DefaultValuedStrAttr<TFL_Choice<["FULL"]>,
                                          "FULL">:$kernel_type)),
    Float # ["qint8"]>;
def TFL_UnidirectionalSequenceLSTMOp
    : TFL_RecurrentOp<"unidirectional_sequence_lstm", "An LSTM over a sequence",
                      !con(Clips, Sequence,
                           (ins TFL_Flag:$diagonal_recurrent_tensors)),
                      Float # ["qint8"]>;
def TFL_BidirectionalSequenceLSTMOp
    : TFL_RecurrentOp<"bidirectional_sequence_lstm",
                      "An LSTM each way over a sequence", !con(Clips, BothWays)>;

def TFL_RNNOp : TFL_RecurrentOp<"rnn", "One step of a simple RNN", (ins)>;
def TFL_UnidirectionalSequenceRNNOp
    : TFL_RecurrentOp<"unidirectional_sequence_rnn",
                      "A simple RNN over a sequence", Sequence>;
def TFL_BidirectionalSequenceRNNOp
    : TFL_RecurrentOp<"bidirectional_sequence_rnn",
                      "A simple RNN each way over a sequence", BothWays>;

def TFL_SVDFOp : TFL_RecurrentOp<"svdf",
    "One step of a low-rank filter over features and time",
    (ins TFL_Positive:$rank), Float # ["qint8"]>;
