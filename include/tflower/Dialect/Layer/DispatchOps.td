//===- DispatchOps.td - Generated code and its memory ------*- tablegen -*-===//

#ifndef TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD
#define TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD

def Layer_Names
    : OptionalAttr<TypedArrayAttrBase<StrArrayAttr, "pairs of names">>;

def Layer_DispatchOp : Layer_Op<"dispatch", "Runs a kernel",
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove]> {
  let description = [{
    Runs the body once in each workgroup, or on a GPU once in each of a
    workgroup's `threads`. The body takes the arguments and then the results,
    with a flat `memref` for each tensor. With `in_place`, the first result is
    the first argument as the kernel leaves it, and has no `memref` of its own.

    `argument_sizes` and `result_sizes` are the dynamic sizes of the tensors,
    one after the other. `work` is about how many vector instructions all
    workgroups run together. `layers` has the kind and the name of each layer
    that the kernel computes.
  }];
  let arguments = (ins StrAttr:$kernel, Variadic<Index>:$workgroups,
      Variadic<AnyType>:$arguments, Variadic<Index>:$argument_sizes,
      Variadic<Index>:$result_sizes, Optional<Index>:$work, UnitAttr:$in_place,
      OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$threads,
      Layer_Names:$layers);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = [{
    $kernel `[` $workgroups `]` `(` $arguments `)`
    (`argument_sizes` `(` $argument_sizes^ `)`)?
    (`result_sizes` `(` $result_sizes^ `)`)? (`work` $work^)? attr-dict
    `:` functional-type($arguments, $results) $body
  }];
  let extraClassDeclaration = [{
    /// The dynamic sizes of one of its results.
    OperandRange getSizes(OpResult result);
  }];
}

def Layer_SequenceOp : Layer_Op<"sequence",
    "Dispatches that run one after the other without the host",
    [RecursiveMemoryEffects]> {
  let description = [{
    The body may also hold views, reads of elements, arithmetic on scalars,
    checks, and `scf.while` loops around all those. The size of each tensor is
    computed before the sequence. A loop updates the tensors that it carries in
    place, and nothing else reads those that it starts from. A dispatch may
    update a tensor from outside in place, if no later one reads that.
  }];
  let arguments = (ins Variadic<Index>:$result_sizes);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = [{
    (`result_sizes` `(` $result_sizes^ `)`)? (`->` type($results)^)? $body
    attr-dict
  }];
}

def Layer_ReturnOp : Layer_Op<"return", "Ends a sequence",
    [Pure, Terminator, HasParent<"SequenceOp">]> {
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Layer_ProgramOp : Layer_Op<"program", "A sequence on memory",
    [AttrSizedOperandSegments, IsolatedFromAbove]> {
  let description = [{
    Runs the body once. Its operands and the body's arguments are as in
    `layer.dispatch`. If a `cf.assert` in the body fails, the body ends there,
    and the call fails with that message.

    `updated` has the positions of further arguments that the body changes.
    They are the last results, and have no second `memref`.
  }];
  let arguments = (ins Variadic<AnyType>:$arguments,
      Variadic<Index>:$argument_sizes, Variadic<Index>:$result_sizes,
      UnitAttr:$in_place,
      DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$updated);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = [{
    `(` $arguments `)` (`argument_sizes` `(` $argument_sizes^ `)`)?
    (`result_sizes` `(` $result_sizes^ `)`)? attr-dict
    `:` functional-type($arguments, $results) $body
  }];
}

def Layer_StepOp : Layer_Op<"step", "In a program, runs a kernel",
    [AttrSizedOperandSegments, IsolatedFromAbove]> {
  let description = [{
    A `layer.dispatch` whose results have become arguments. As many threads
    share its workgroups as its `work` is worth.
  }];
  let arguments = (ins StrAttr:$kernel, Variadic<Index>:$workgroups,
      Variadic<AnyType>:$arguments, Index:$work, Layer_Names:$layers);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
  let assemblyFormat = [{
    $kernel `[` $workgroups `]` `(` $arguments `)` `work` $work attr-dict
    `:` type($arguments) $body
  }];
}

def Layer_ConstantOp : Layer_Op<"constant",
    "In a program, the memory of a constant tensor", [Pure]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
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
    "In a program, the memory from some bytes further on", [Pure]> {
  let arguments = (ins AnyMemRef:$source, Index:$offset);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $source `at` $offset attr-dict `:` type($source) `to` type($result)
  }];
}

#endif // TFLOWER_DIALECT_LAYER_DISPATCHOPS_TD
