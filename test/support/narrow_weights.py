"""The integer weights of dynamic-range layers."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema


def make_weights(g, shape, bits=8, axis=None, block=None):
    """They have one scale, or one for each index of `axis`, or one for each `block` of a row."""
    limit = 2 ** (bits - 1)
    values = g.rng.integers(1 - limit if bits == 8 else -limit, limit, shape, "int8")
    scales = g.rng.uniform(0.1, 0.3, 1 if axis is None else shape[axis]) / limit
    if bits == 8:
        return g.constant(values, quantization=(scales, 0, axis or 0))
    fields = np.append(values, [0] * (-values.size % (8 // bits))).astype("uint8") & 2**bits - 1
    packed = (fields.reshape(-1, 8 // bits) << np.arange(0, 8, bits)).sum(1).astype("uint8")
    kind = getattr(schema.TensorType, f"INT{bits}")
    weights = g.constant(packed, shape=shape, type=kind, quantization=(scales, 0, axis or 0))
    if block:
        details = schema.BlockwiseQuantizationT(zeroPoints=-1, blockSize=block)
        scales = g.rng.uniform(0.1, 0.3, (shape[0], shape[1] // block)) / limit
        details.scales = g.constant(scales.astype("float16")).index
        g.subgraph.tensors[weights.index].quantization = schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
        )
    return weights
