//===- SuppressionOps.td - Non-maximum suppression ---------*- tablegen -*-===//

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
