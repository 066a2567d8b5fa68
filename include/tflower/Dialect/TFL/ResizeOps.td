//===- ResizeOps.td - Resizes of images --------------------*- tablegen -*-===//

class TFL_ResizeOp<string mnemonic, string text>
    : TFL_TypePreservingOp<mnemonic, text> {
  let arguments = (ins
      TFL_Tensor<Float # ["int8", "int16", "uint8"] # Quantized>:$input,
      TFL_Int32:$size, TFL_Flag:$align_corners, TFL_Flag:$half_pixel_centers);
}

def TFL_ResizeNearestNeighborOp : TFL_ResizeOp<"resize_nearest_neighbor",
    "Resizes an image by picking pixels">;
def TFL_ResizeBilinearOp : TFL_ResizeOp<"resize_bilinear",
    "Resizes an image by interpolation">;
