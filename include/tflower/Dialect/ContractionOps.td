//===- ContractionOps.td - Matrix products -----------------*- tablegen -*-===//

def TFL_FullyConnectedOp : TFL_TypePreservingOp<"fully_connected",
    "Multiplies rows by weights of shape [units, depth]"> {
  let arguments = (ins TFL_Float:$input, TFL_Float:$filter,
      TFL_TensorOrNone<Float>:$bias,
      TFL_Activation:$fused_activation_function,
      DefaultValuedStrAttr<TFL_Choice<["DEFAULT"]>, "DEFAULT">:$weights_format,
      TFL_Flag:$keep_num_dims);
}
