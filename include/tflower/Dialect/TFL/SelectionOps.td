//===- SelectionOps.td - Ops that pick by value ------------*- tablegen -*-===//

def TFL_WhereOp : TFL_Op<"where", "The positions of the non-zero elements"> {
  let arguments = (ins TFL_Tensor<Number # Bool>:$condition);
  let results = (outs TFL_Tensor<["int64"]>:$output);
}

def TFL_UniqueOp : TFL_Op<"unique",
    "The distinct values in order of appearance, and each element's among them",
    [TFL_SameDataType<["input", "output"]>]> {
  let arguments = (ins TFL_Tensor<Sortable>:$input);
  let results = (outs AnyTensor:$output, TFL_Index:$idx);
}

def TFL_TopKV2Op : TFL_Op<"topk_v2",
    "The `k` largest elements of each row; the first of equals comes first",
    [TFL_SameDataType<["input", "values"]>]> {
  let arguments = (ins TFL_Tensor<Sortable>:$input,
                       TFL_Tensor<["int16", "int32"]>:$k);
  let results = (outs AnyTensor:$values,
                      TFL_Tensor<["int16", "int32"]>:$indices);
}

defvar SuppressionOperands = (ins TFL_Float:$boxes, TFL_Float:$scores,
    TFL_Int32:$max_output_size, TFL_Float:$iou_threshold,
    TFL_Float:$score_threshold);

def TFL_NonMaxSuppressionV4Op : TFL_Op<"non_max_suppression_v4",
    "The best boxes that do not overlap better ones, padded with zeros"> {
  let arguments = SuppressionOperands;
  let results = (outs TFL_Int32:$selected_indices, TFL_Int32:$valid_outputs);
}

def TFL_NonMaxSuppressionV5Op : TFL_Op<"non_max_suppression_v5",
    "The same, where an overlap may also lower a box's score"> {
  let arguments = !con(SuppressionOperands, (ins TFL_Float:$soft_nms_sigma));
  let results = (outs TFL_Int32:$selected_indices, TFL_Float:$selected_scores,
                      TFL_Int32:$valid_outputs);
}

def TFL_DetectionPostProcessOp : TFL_Op<"detection_postprocess",
    "Decodes a detector's boxes, and suppresses those that overlap"> {
  let arguments = (ins TFL_Activations:$encodings, TFL_Activations:$scores,
      TFL_Activations:$anchors, TFL_Positive:$max_detections,
      TFL_One:$max_classes_per_detection,
      DefaultValuedAttr<TFL_Positive, "100">:$detections_per_class,
      TFL_Flag:$use_regular_nms, F32Attr:$nms_score_threshold,
      F32Attr:$nms_iou_threshold, TFL_Positive:$num_classes, F32Attr:$y_scale,
      F32Attr:$x_scale, F32Attr:$h_scale, F32Attr:$w_scale);
  let results = (outs TFL_Float:$boxes, TFL_Float:$classes,
                      TFL_Float:$best_scores, TFL_Float:$count);
}
