//===- WindowOps.td - Ops over neighbouring pixels ---------*- tablegen -*-===//

class TFL_ConvolutionOp<string mnemonic, string text>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Float:$input, TFL_Float:$filter,
      TFL_TensorOrNone<Float>:$bias, TFL_Padding:$padding,
      TFL_Positive:$stride_h, TFL_Positive:$stride_w,
      TFL_One:$dilation_h_factor, TFL_One:$dilation_w_factor,
      TFL_Activation:$fused_activation_function);
}

def TFL_Conv2DOp : TFL_ConvolutionOp<"conv_2d",
    "Convolution with an OHWI filter; grouped if I divides the input's depth">;
def TFL_DepthwiseConv2DOp : TFL_ConvolutionOp<"depthwise_conv_2d",
    "Convolution of each channel on its own, with a 1HWO filter">;

class TFL_PoolOp<string mnemonic, string text>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Float:$input, TFL_Padding:$padding,
      TFL_Positive:$filter_height, TFL_Positive:$filter_width,
      TFL_Positive:$stride_h, TFL_Positive:$stride_w,
      TFL_Activation:$fused_activation_function);
}

def TFL_MaxPool2DOp : TFL_PoolOp<"max_pool_2d", "Maximum of each window">;
def TFL_AveragePool2DOp : TFL_PoolOp<"average_pool_2d",
    "Mean of the cells of each window that lie inside the image">;

class TFL_ResizeOp<string mnemonic, string text, list<string> types>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins TFL_Tensor<types>:$input, TFL_Int32:$size,
                       TFL_Flag:$align_corners, TFL_Flag:$half_pixel_centers);
}

def TFL_ResizeNearestNeighborOp : TFL_ResizeOp<"resize_nearest_neighbor",
    "Resizes an image by picking pixels", Float # ["int8", "int16", "uint8"]>;
def TFL_ResizeBilinearOp : TFL_ResizeOp<"resize_bilinear",
    "Resizes an image by interpolation", Float # ["int8", "int16", "uint8"]>;
