//===- TensorOps.td - Layers on tensors --------------------*- tablegen -*-===//

#ifndef TFLOWER_DIALECT_LAYER_TENSOROPS_TD
#define TFLOWER_DIALECT_LAYER_TENSOROPS_TD

// An op whose `epilogue` gets the sums or extremes, and gives the result.
class Layer_HeavyOp<string mnemonic, string text, dag own>
    : Layer_Op<mnemonic, text, [Pure, AttrSizedOperandSegments]> {
  let arguments = !con(own, (ins
      Variadic<Index>:$padding, Variadic<Index>:$sizes,
      OptionalAttr<SI64Attr>:$zero_point,
      OptionalAttr<DenseI64ArrayAttr>:$window,
      OptionalAttr<DenseI64ArrayAttr>:$strides,
      OptionalAttr<DenseI64ArrayAttr>:$dilations));
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$epilogue);
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    Value getSums() { return getEpilogue().getArgument(0); }
  }];
  string geometry = [{
    (`padding` `(` $padding^ `)`)? (`sizes` `(` $sizes^ `)`)? attr-dict
  }];
}

def Layer_ContractionOp : Layer_HeavyOp<"contraction",
    "A matrix product or a dense convolution",
    (ins Layer_Encoding:$encoding, AnyRankedTensor:$input,
         AnyRankedTensor:$weights, Optional<1DTensorOf<[I32, F32]>>:$starts,
         Optional<StaticShapeTensorOf<[F32, I16]>>:$scales,
         OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$depth,
         DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups,
         OptionalAttr<Layer_TileAttr>:$tile)> {
  let description = [{
    Each channel of the sums, their last axis, adds up the products of its
    weights with `depth` channels of the input. With a `window`, the input is an
    NHWC image, and `padding` says how far the first window starts above it and
    to its left. Cells outside the image count as 0. `sizes` are the dynamic
    sizes of the sums.

    With a `zero_point`, the input is bytes and stands for its values less that.
    They are unsigned if the vector unit's instruction takes them so. Packing
    such weights also gives the `starts`, a sum for each channel that makes up
    for the zero point.

    The weights may be bytes where the sums are floats. A matrix of them may
    have `scales`, as [channel, block], for the sums of equal blocks of the
    depth. Its input may then be bytes too. Packed, the scales are
    [channels' block, depth's block, channel], perhaps as the bits of float16.

    The `epilogue` holds the maps and views that are computed while the sums are
    in registers. They may read any tensor, but the sums only at the position of
    the element that they compute.
  }];
  let builders = [OpBuilder<(ins "Type":$type, "Encoding":$encoding,
                                 "Value":$input, "Value":$weights), [{
    build($_builder, $_state, type, encoding, input, weights, /*starts=*/{},
          /*scales=*/{}, /*depth=*/{}, /*groups=*/1, /*tile=*/{},
          /*padding=*/{}, /*sizes=*/{}, /*zero_point=*/{}, /*window=*/{},
          /*strides=*/{}, /*dilations=*/{});
  }]>];
  let assemblyFormat = "$encoding $input `,` $weights (`,` $starts^)?" #
      "(`scales` `(` $scales^ `:` type($scales) `)`)?" #
      geometry # [{
    `:` type($input) `,` type($weights) (`,` type($starts)^)?
    `->` type($result) $epilogue
  }];
}

def Layer_WindowOp : Layer_HeavyOp<"window",
    "A pool or a depthwise convolution",
    (ins Layer_Fold:$fold, AnyRankedTensor:$input,
         Optional<AnyStaticShapeTensor>:$weights)> {
  let description = [{
    Folds the cells of each window in each channel on its own, after multiplying
    them by the `weights`, which are [height, width, channel]. Cells outside the
    image are left out. The rest is as in `layer.contraction`.
  }];
  let builders = [OpBuilder<(ins "Type":$type, "Fold":$fold, "Value":$input,
                                 "Value":$weights), [{
    build($_builder, $_state, type, fold, input, weights, /*padding=*/{},
          /*sizes=*/{}, /*zero_point=*/{}, /*window=*/{}, /*strides=*/{},
          /*dilations=*/{});
  }]>];
  let assemblyFormat = "$fold $input (`,` $weights^)?" # geometry # [{
    `:` type($input) (`,` type($weights)^)? `->` type($result) $epilogue
  }];
}

def Layer_AttentionOp : Layer_Op<"attention",
    "Mixes values by the softmax of queries times keys", [Pure]> {
  let description = [{
    For each matrix of a batch, it computes
    `softmax(queries * keys * scale + mask) * values`. Those are
    [query, depth], [depth, key], [query, key] and [key, depth].

    The operands are read where they are stored. Each has pairs of a size and a
    stride, the outermost first, that count through its batch and then its two
    axes, so heads can share their keys by a stride of 0. An axis of size 1 has
    no pair. The last axis has one. So does the axis before it in the keys and
    values, and either of the two has the stride 1. In the queries and the mask,
    the last has.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$queries,
      StaticShapeTensorOf<[F32]>:$keys, StaticShapeTensorOf<[F32]>:$values,
      Optional<StaticShapeTensorOf<[F32]>>:$mask,
      DenseI64ArrayAttr:$query_strides, DenseI64ArrayAttr:$key_strides,
      DenseI64ArrayAttr:$value_strides,
      OptionalAttr<DenseI64ArrayAttr>:$mask_strides, F32Attr:$scale);
  let results = (outs StaticShapeTensorOf<[F32]>:$result);
  let hasVerifier = 1;
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = [{
    /// The depths and the number of keys are multiples of it.
    static constexpr int64_t minWidth = 4;
  }];
}

def Layer_ReduceOp : Layer_Op<"reduce", "Folds one axis, in any order", [Pure,
    AllElementTypesMatch<["input", "result"]>,
    TypesMatchWith<"it starts from an element", "result", "initial",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let description = [{
    A kernel may fold parts of the axis apart, each from `initial`.
  }];
  let arguments = (ins Layer_Fold:$fold, AnyRankedTensor:$input,
                       AnyType:$initial, SI64Attr:$axis);
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
  let assemblyFormat = [{
    $fold $input `along` $axis `from` $initial attr-dict
    `:` type($input) `->` type($result)
  }];
}

def Layer_SortOp : Layer_Op<"sort", "The order of each row's elements",
    [Pure, AllShapesMatch<["keys", "result"]>]> {
  let description = [{
    Gives the indices of a stable sort along the last axis, in which NaN is the
    highest number. With a `count`, only so many of each row's are defined.
  }];
  let arguments = (ins Non0RankedTensorOf<[F32, I8, I16, I32]>:$keys, UnitAttr:$descending,
      OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$count);
  let results = (outs RankedTensorOf<[I32]>:$result);
  let assemblyFormat = "$keys attr-dict `:` type($keys) `->` type($result)";
}

class Layer_GroupOp<string mnemonic, string text>
    : Layer_Op<mnemonic, text, [Pure, NoRegionArguments]> {
  let results = (outs AnyRankedTensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = "attr-dict `->` type($result) $body";
}

def Layer_MapOp : Layer_GroupOp<"map",
    "Maps and views of which only the last is stored"> {
  let description = [{
    The body may also hold one concatenation, or end in a `layer.reduce`. Or it
    holds reductions of the last axis, as a softmax or a norm does, and each row
    of the result reads only its own element of them.
  }];
}

def Layer_ChainOp : Layer_GroupOp<"chain",
    "Layers that run together, a band of rows at a time"> {
  let description = [{
    The body is a `layer.window`, with a contraction before it, a pointwise one
    after it, or both. Or it is two batched contractions, with maps between them
    that reduce rows and read each row only for the same one. Reshapes may lie
    between any of these.
  }];
}

def Layer_YieldOp : Layer_Op<"yield", "Ends a region", [Pure, Terminator,
    ParentOneOf<["ChainOp", "ContractionOp", "DispatchOp", "MapOp",
                 "ProgramOp", "StepOp", "WindowOp"]>]> {
  let arguments = (ins Optional<AnyRankedTensor>:$value);
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
}

#endif // TFLOWER_DIALECT_LAYER_TENSOROPS_TD
