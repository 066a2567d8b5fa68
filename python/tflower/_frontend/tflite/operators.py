"""How one operator of a file is spelled as a tfl op."""

import functools

import numpy as np
from iree.compiler import ir

from ... import _native
from . import schema, tensors
from .custom_ops import CUSTOM_OPS
from .graph import Operator, Option, Tensor

# Operators that leave no op of their own.
RESOLVED_AT_IMPORT = frozenset({"CALL_ONCE", "DENSIFY", "STABLEHLO_COMPOSITE", "VAR_HANDLE"})
_TAKE_HANDLES = frozenset(
    {"ASSIGN_VARIABLE", "IF", "READ_VARIABLE", "STABLEHLO_COMPOSITE", "VAR_HANDLE", "WHILE"}
)


@functools.cache
def _get_supported_ops() -> frozenset[str]:
    return frozenset(_native.tfl_operation_names())


def get_op_name(operator: Operator) -> str:
    return CUSTOM_OPS[operator.name][0] if operator.is_custom else f"tfl.{operator.name.lower()}"


def find_problem(operator: Operator) -> str | None:
    """Why the operator is not supported, as far as that can be seen without the dialect's verifier."""
    if operator.is_custom and operator.name.startswith("Flex"):
        return "a TensorFlow (Flex) operator; convert the model again with TFLITE_BUILTINS only"
    if operator.is_custom and operator.name not in CUSTOM_OPS:
        return "an unknown custom operator; cut it out of the model and do its work in your own code"
    for tensor in (*operator.inputs, *operator.outputs):
        is_handle = tensor and tensor.type == "RESOURCE" and operator.name in _TAKE_HANDLES
        if tensor and not is_handle and (problem := tensors.find_problem(tensor)):
            return problem
    if get_op_name(operator) not in _get_supported_ops() and operator.name not in RESOLVED_AT_IMPORT:
        is_known = operator.name in schema.OPERATORS
        return "this operator is not supported" if is_known else "an operator from a newer version of LiteRT"
    versions = schema.VERSIONS.get(operator.name, range(1, 2))
    if operator.version not in versions:
        known = f"versions {versions[0]} to {versions[-1]}" if versions[1:] else "version 1"
        return f"it has version {operator.version}, and TFLower knows only {known} of this operator"
    if operator.options.get("quant_spec"):
        return "it has a quant_spec, which is not supported; quantise the model again without one"
    return None


def get_attribute(value: Option) -> ir.Attribute:
    match value:
        case bool():
            return ir.BoolAttr.get(value)
        case int():
            return ir.IntegerAttr.get(ir.IntegerType.get_signless(32), value)
        case float():
            return ir.FloatAttr.get_f32(value)
        case str():
            return ir.StringAttr.get(value)
    i64 = ir.IntegerType.get_signless(64)
    return ir.ArrayAttr.get(
        [ir.IntegerAttr.get(i64, item) if isinstance(item, int) else get_attribute(item) for item in value]
    )


def get_intermediates(operator: Operator) -> dict[str, ir.Attribute]:
    """The types of the values inside a quantised LSTM."""
    gates = [f"input_to_{gate}_intermediate" for gate in ("input", "forget", "cell", "output")]
    names = [*gates, "effective_hidden_scale_intermediate"]
    if len(operator.intermediates) != len(names):
        return {}
    return {
        name: ir.TypeAttr.get(tensors.get_type(tensor))
        for name, tensor in zip(names, operator.intermediates, strict=True)
        if tensor.quantization and not tensors.find_problem(tensor)
    }


def normalize(operator: Operator) -> tuple[list[Tensor | None], dict[str, Option]]:
    """The operands and attributes of the op, where the file format allows several spellings."""
    inputs = list(operator.inputs)
    options = dict(operator.options)
    options.pop("quant_spec", None)
    # The schema's way to leave it unset.
    if options.get("quantized_bias_type") == "FLOAT32":
        del options["quantized_bias_type"]
    inputs += [None] * (schema.OPERAND_COUNTS.get(operator.name, 0) - len(inputs))
    if operator.name == "RESHAPE":
        sizes = options.pop("new_shape")
        given = inputs[1] if len(inputs) == 2 else None
        if not given or given.type != "INT32" or (given.shape is not None and len(given.shape) != 1):
            # Old files spell the shape of a scalar as [0].
            data = np.array([] if sizes == [0] else sizes, "<i4")
            inputs[1:] = [Tensor("new_shape", "INT32", [len(data)], data=data.view(np.uint8))]
    return inputs, options
