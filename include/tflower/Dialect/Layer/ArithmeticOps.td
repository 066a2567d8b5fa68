//===- ArithmeticOps.td - The steps of requantising --------*- tablegen -*-===//
//
// These stand in the bodies of maps, and on vectors in kernels.
//
//===----------------------------------------------------------------------===//

#ifndef TFLOWER_DIALECT_LAYER_ARITHMETICOPS_TD
#define TFLOWER_DIALECT_LAYER_ARITHMETICOPS_TD

def I32Like : TypeOrValueSemanticsContainer<I32, "int32">;

class Layer_ArithmeticOp<string mnemonic, string text>
    : Layer_Op<mnemonic, text, [Pure] # ElementwiseMappable.traits> {
  let results = (outs SignlessIntegerLike:$result);
}

def Layer_RescaleOp : Layer_ArithmeticOp<"rescale",
    "Scales an int32 by a multiplier, and rounds twice as LiteRT does"> {
  let arguments = (ins Layer_Rescaling:$form, I32Like:$input, I32Like:$mantissa,
                       I32Like:$shift);
  let results = (outs I32Like:$result);
  let assemblyFormat = [{
    $form $input `,` $mantissa `,` $shift attr-dict
    `:` functional-type(operands, results)
  }];
}

def F32Like : TypeOrValueSemanticsContainer<F32, "float32">;

def Layer_FloorFmaOp : Layer_ArithmeticOp<"floor_fma",
    "Rounds `input * scale + offset` down, from float64 or from its exact value"> {
  let arguments = (ins F32Like:$input, F32Like:$scale, F32Like:$offset);
  let results = (outs I32Like:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Layer_ZeroPointOp<string mnemonic, string text>
    : Layer_ArithmeticOp<mnemonic, text> {
  let arguments = (ins SignlessIntegerLike:$input, SI64Attr:$zero_point);
  let assemblyFormat = [{
    $input `,` $zero_point attr-dict `:` type($input) `to` type($result)
  }];
}

def Layer_AddZeroPointOp : Layer_ZeroPointOp<"add_zero_point",
    "Adds a zero point, and narrows the sum, which has to fit with or without a sign">;
def Layer_SubtractZeroPointOp : Layer_ZeroPointOp<"subtract_zero_point",
    "Widens an integer, and takes its zero point off">;

#endif // TFLOWER_DIALECT_LAYER_ARITHMETICOPS_TD
