"""Integer LSTMs and SVDFs, with every optional operand, have to give the reference kernels' bits."""

import pytest

from oracle import check, random_array
from tools.graph_builder import GraphBuilder

BATCH, DEPTH, CELLS = 2, 5, 8


def build_lstm(name, shape, variant, hidden_zero_point):
    g = GraphBuilder()
    outputs = 4 if "narrowed" in variant else CELLS
    is_projected = "narrowed" in variant or "projected" in variant

    def constant(shape, dtype, scale):
        values = random_array(g.rng, shape, dtype) * (9 if dtype == "int32" else 1)
        return g.constant(values, quantization=(scale * g.rng.uniform(0.7, 1), 0))

    def per_gate(shape, dtype, scale, is_present=True):
        return [
            constant(shape, dtype, scale) if is_present and (gate or "coupled" not in variant) else None
            for gate in range(4)
        ]

    hidden = (0.007, hidden_zero_point)
    output = (0.006, -4) if is_projected else hidden
    operands = [
        g.input(shape, "int8", quantization=(0.02, -19)),
        *per_gate((CELLS, DEPTH), "int8", 0.005),
        *per_gate((CELLS, outputs), "int8", 0.005),
        *per_gate((CELLS,), "int16", 2e-5, "peepholes" in variant)[:3],
        *per_gate((CELLS,), "int32", 1e-4),
        constant((outputs, CELLS), "int8", 0.005) if is_projected else None,
        constant((outputs,), "int32", 1e-4) if is_projected and "unbiased" not in variant else None,
        g.tensor("int8", [BATCH, outputs], quantization=output, isVariable=True),
        g.tensor("int16", [BATCH, CELLS], quantization=(2**-11, 0), isVariable=True),
        *per_gate((CELLS,), "int16", 4e-5, "normalized" in variant),
    ]
    y = g.tensor("int8", quantization=output)
    options = {"fused_activation_function": "TANH"}
    options |= {} if "unclipped" in variant else {"cell_clip": 1.5, "proj_clip": 0.6}
    options |= {"time_major": True} if "time-major" in variant else {}
    operator = g.add_operator(name, operands, [y], **options)
    intermediates = [
        *(g.tensor("int16", [0], quantization=(3e-4, 0)) for _ in range(4)),
        g.tensor("int8", [0], quantization=hidden),
    ]
    operator.intermediates = [tensor.index for tensor in intermediates]
    return g.build(y)


@pytest.mark.parametrize(
    ("variant", "hidden_zero_point"),
    [
        ("plain", -4),
        ("coupled peepholes time-major", 30),
        ("normalized unclipped", -4),
        ("narrowed", 3),
        # Only such a zero point saturates the values that are projected, at one end or the other.
        ("projected unbiased unclipped", 100),
        ("projected coupled normalized", -128),
        ("narrowed peepholes normalized", -90),
        ("narrowed peepholes time-major", 60),
    ],
)
def test_sequence_lstm(variant, hidden_zero_point):
    def get_shape(steps):
        return (steps, BATCH, DEPTH) if "time-major" in variant else (BATCH, steps, DEPTH)

    model = build_lstm("UNIDIRECTIONAL_SEQUENCE_LSTM", get_shape(None), variant, hidden_zero_point)
    check(model, *map(get_shape, (1, 40, 40)), resets=True)


@pytest.mark.parametrize("variant", ["plain", "narrowed peepholes normalized"])
def test_lstm_step(variant):
    check(build_lstm("LSTM", [None, DEPTH], variant, 70), *[(BATCH, DEPTH)] * 12)


def build_svdf(activation, has_bias):
    g = GraphBuilder()

    def constant(shape, dtype, scale):
        return g.constant(random_array(g.rng, shape, dtype), quantization=(scale, 0))

    operands = [
        g.input([None, DEPTH], "int8", quantization=(0.02, -19)),
        constant((6, DEPTH), "int8", 0.01),
        constant((6, 4), "int16", 2e-5),
        constant((3,), "int32", 1e-8) if has_bias else None,
        g.tensor("int16", [BATCH, 24], quantization=(6e-4, 0), isVariable=True),
    ]
    y = g.op("SVDF", *operands, rank=2, fused_activation_function=activation, quantization=(0.06, 3))
    return g.build(y)


@pytest.mark.parametrize(("activation", "has_bias"), [("RELU", True), ("RELU", False), ("NONE", True)])
def test_svdf(activation, has_bias):
    """LiteRT demands a ReLU, which it then does not apply."""
    model, reference = (build_svdf(each, has_bias) for each in (activation, "RELU"))
    check(model, *[(BATCH, DEPTH)] * 7, rejects=[(3, DEPTH)], reference=reference)
