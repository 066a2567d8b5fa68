//===- ControlFlowOps.td - Branches, loops and variables ---*- tablegen -*-===//

def TFL_YieldOp : TFL_Op<"yield", "Ends a region", [Terminator]> {
  let arguments = (ins Variadic<AnyTensor>:$values);
}

def TFL_IfOp : Op<TFL_Dialect, "if", [RecursiveMemoryEffects]> {
  let summary = "Runs one of two regions, whose results may differ in size";
  let arguments = (ins TFL_Bool:$cond);
  let results = (outs Variadic<TFL_Any>:$outputs);
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
}

def TFL_WhileOp : Op<TFL_Dialect, "while", [RecursiveMemoryEffects]> {
  let summary = "Runs `body` while `cond` holds; sizes may change each time";
  let arguments = (ins Variadic<TFL_Any>:$inputs);
  let results = (outs Variadic<AnyTensor>:$outputs);
  let regions = (region SizedRegion<1>:$cond, SizedRegion<1>:$body);
}

// A variable is an `ml_program.global` of the storage type. Google's ops take a
// handle instead, which the importer follows to its variable.
def TFL_ReadVariableOp
    : Op<TFL_Dialect, "read_variable", [MemoryEffects<[MemRead]>]> {
  let summary = "The value of a variable";
  let arguments = (ins FlatSymbolRefAttr:$variable);
  let results = (outs TFL_Any:$output);
}

def TFL_AssignVariableOp
    : Op<TFL_Dialect, "assign_variable", [MemoryEffects<[MemWrite]>]> {
  let summary = "Sets a variable, which keeps its value between calls";
  let arguments = (ins TFL_Any:$value, FlatSymbolRefAttr:$variable);
}
