//===- DispatchOps.td - Generated code and its memory ------*- tablegen -*-===//

#ifndef TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD
#define TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD

def Layer_DispatchOp : Layer_Op<"dispatch", "Runs a kernel",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let description = [{
    Runs the body once in each workgroup, or on a GPU once in each of a
    workgroup's `threads`. The body takes the arguments and then the results,
    with a flat `memref` for each tensor. With `in_place`, the first result is
    the first argument as the kernel leaves it, and has no `memref` of its own.

    `argument_sizes` and `result_sizes` are the dynamic sizes of the tensors,
    one after the other. `layers` has the kind and the name of each layer that
    the kernel computes.
  }];
  let arguments = (ins StrAttr:$kernel, Variadic<Index>:$workgroups,
      Variadic<AnyType>:$arguments, Variadic<Index>:$argument_sizes,
      Variadic<Index>:$result_sizes, UnitAttr:$in_place,
      OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$threads,
      OptionalAttr<TypedArrayAttrBase<StrArrayAttr, "pairs of names">>:$layers);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = [{
    $kernel `[` $workgroups `]` `(` $arguments `)`
    (`argument_sizes` `(` $argument_sizes^ `)`)?
    (`result_sizes` `(` $result_sizes^ `)`)? attr-dict
    `:` functional-type($arguments, $results) $body
  }];
  let extraClassDeclaration = [{
    /// The dynamic sizes of one of its results.
    OperandRange getSizes(OpResult result);
  }];
}

class Layer_IndexOp<string mnemonic, string text>
    : Layer_Op<mnemonic, text, [Pure]> {
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Layer_WorkgroupOp : Layer_IndexOp<"workgroup",
    "In a kernel, its workgroup's index along one of three dimensions"> {
  let arguments = (ins
      ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<2>]>:$dimension);
  let assemblyFormat = "$dimension attr-dict";
}
def Layer_ThreadOp : Layer_IndexOp<"thread",
    "In a GPU's kernel, its thread's index in the workgroup">;
def Layer_ConcurrencyOp : Layer_IndexOp<"concurrency",
    "On the host, how many workgroups the device runs at once">;

def Layer_AcquireArenaOp : Layer_Op<"acquire_arena",
    "Gives memory that outlives the call, of at least the `needed` bytes"> {
  let arguments = (ins Index:$needed);
  let results = (outs 1DTensorOf<[I8]>:$arena, Index:$size);
  let assemblyFormat = "$needed attr-dict `:` type($arena)";
}

def Layer_ReleaseArenaOp : Layer_Op<"release_arena",
    "Keeps that memory for the next call"> {
  let arguments = (ins 1DTensorOf<[I8]>:$arena);
  let assemblyFormat = "$arena attr-dict `:` type($arena)";
}

def Layer_ViewOp : Layer_Op<"view",
    "In a kernel, the tensor that starts at a byte of the arena",
    [Pure, HasParent<"DispatchOp">]> {
  let arguments = (ins MemRefRankOf<[I8], [1]>:$arena, Index:$offset);
  let results = (outs AnyMemRef:$result);
  let hasVerifier = 1;
  let assemblyFormat = [{
    $arena `at` $offset attr-dict `:` type($arena) `to` type($result)
  }];
}

#endif // TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD
