"""The importer's tables against the schema that LiteRT ships."""

import inspect
import re

import pytest
from ai_edge_litert import schema_py_generated as litert

from graph_builder import GraphBuilder
from tflower._importer import schema

ENUMS = {
    "activation": litert.ActivationFunctionType,
    "kernel_type": litert.LSTMKernelType,
    "mirror": litert.MirrorPadMode,
    "padding": litert.Padding,
    "weights_format": litert.FullyConnectedOptionsWeightsFormat,
}
# How LiteRT's generated code reads each kind of field.
READERS = {
    "bool": "BoolFlags",
    "float": "Float32Flags",
    "floats": "Float32Flags, a +",
    "int": "Int32Flags",
    "ints": "Int32Flags, a +",
    "string": "_tab.String(",
    **dict.fromkeys(ENUMS, "Int8Flags"),
}


def get_names(enum):
    return {code: name for name, code in vars(enum).items() if not name.startswith("_")}


def test_operator_codes():
    assert dict(enumerate(schema.OPERATORS)) == get_names(litert.BuiltinOperator)


def test_type_codes():
    assert dict(enumerate(schema.TENSOR_TYPES)) == get_names(litert.TensorType)


@pytest.mark.parametrize("kind", schema.ENUMS)
def test_enums(kind):
    assert dict(enumerate(schema.ENUMS[kind])) == get_names(ENUMS[kind])


@pytest.mark.parametrize("name", schema.OPTIONS)
def test_options(name):
    layout = schema.OPTIONS[name]
    operator = GraphBuilder().add_operator(name, [], [])
    union = "builtinOptions2" if layout.in_second_union else "builtinOptions"
    assert getattr(operator, union + "Type") == layout.tag

    defaults = getattr(operator, union)
    table = getattr(litert, type(defaults).__name__.removesuffix("T"))
    spellings = {field.lower(): field for field in vars(defaults)}
    for slot, field in enumerate(layout.fields.split()):
        if field == "-":
            continue
        attribute, kind, default = re.fullmatch(r"(\w+):(\w+)=?(\d*)", field).groups()
        theirs = spellings[attribute.replace("_", "")]
        reader = inspect.getsource(getattr(table, theirs[0].upper() + theirs[1:]))
        assert f"Offset({4 + 2 * slot})" in reader, field
        assert READERS[kind] in reader, field
        assert (getattr(defaults, theirs) or 0) == int(default or 0), field
