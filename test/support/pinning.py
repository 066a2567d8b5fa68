"""Does to a model with free sizes what an exporter does that knows the size."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflower._frontend import tflite_objects
from tflower._frontend.tflite_objects import to_list
from tools.litert_runner import LiteRT


def pin(data, arrays):
    """Fixes the inputs at the shapes of `arrays`, and folds all arithmetic on shapes into constants."""
    model = tflite_objects.unpack(data)
    (graph,) = model.subgraphs
    known = {index for index, tensor in enumerate(graph.tensors) if tensor.buffer} | {-1}
    # No exporter knows the shapes of these.
    sized_by_values = set()
    folded, kept = [], []
    for operator in graph.operators:
        code = model.operatorCodes[operator.opcodeIndex].builtinCode
        if code == schema.BuiltinOperator.WHERE or sized_by_values.intersection(to_list(operator.inputs)):
            sized_by_values.update(to_list(operator.outputs))
        is_shape = code == schema.BuiltinOperator.SHAPE and operator.inputs[0] not in sized_by_values
        if is_shape or known.issuperset(to_list(operator.inputs)):
            known.update(to_list(operator.outputs))
            folded += to_list(operator.outputs)
        else:
            kept.append(operator)

    outputs, graph.outputs = graph.outputs, [*to_list(graph.outputs), *folded]
    values = LiteRT(tflite_objects.pack(model))(*arrays)[len(outputs) :]
    for index, value in zip(folded, values, strict=True):
        tflite_objects.set_shape(graph.tensors[index], value.shape, value.shape)
        graph.tensors[index].buffer = len(model.buffers)
        model.buffers.append(schema.BufferT(np.frombuffer(value.tobytes(), np.uint8)))
    for index, array in zip(graph.inputs, arrays, strict=True):
        tflite_objects.set_shape(graph.tensors[index], array.shape, array.shape)
    graph.operators, graph.outputs = kept, outputs
    return tflite_objects.pack(model)
