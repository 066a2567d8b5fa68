//===- ContractionOps.td - Matrix products -----------------*- tablegen -*-===//

def TFL_FullyConnectedOp : TFL_LayerOp<"fully_connected",
    "Multiplies rows by weights of shape [units, depth]"> {
  let arguments = !con((ins TFL_Activations:$input, TFL_Weights:$filter,
      TFL_Bias:$bias,
      TFL_Activation:$fused_activation_function,
      DefaultValuedStrAttr<TFL_Choice<["DEFAULT"]>, "DEFAULT">:$weights_format,
      TFL_Flag:$keep_num_dims, TFL_BiasType:$quantized_bias_type),
      TFL_Rounding);
}

def TFL_BatchMatMulOp : TFL_Op<"batch_matmul",
    "Matrix products over leading axes that broadcast",
    [TFL_SameDataType<["x", "output"]>]> {
  let arguments = !con((ins TFL_Activations:$x, TFL_Weights:$y,
      TFL_Flag:$adj_x, TFL_Flag:$adj_y), TFL_Rounding);
  let results = (outs AnyTensor:$output);
}
