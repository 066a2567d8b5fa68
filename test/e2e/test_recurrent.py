"""Each test makes several calls, so it also compares the state that a layer keeps."""

import pytest

from oracle import check
from tools.graph_builder import GraphBuilder

BATCH, DEPTH, CELLS = 2, 5, 9


def state(g, size):
    return g.tensor(shape=[BATCH, size], isVariable=True)


def lstm_weights(g, coupled=False, peepholes=False, outputs=None, diagonal=False, projection_bias=True):
    def per_gate(*shape):
        return [None if coupled and gate == 0 else g.weights(*shape, scale=0.4) for gate in range(4)]

    return [
        *per_gate(CELLS, DEPTH),
        *(per_gate(CELLS) if diagonal else per_gate(CELLS, outputs or CELLS)),
        *(per_gate(CELLS)[:3] if peepholes else [None] * 3),
        *per_gate(CELLS),
        g.weights(outputs, CELLS) if outputs else None,
        g.weights(outputs) if outputs and projection_bias else None,
    ]


def rnn_weights(g):
    return [g.weights(CELLS, DEPTH), g.weights(CELLS, CELLS, scale=0.3), g.weights(CELLS), state(g, CELLS)]


def sequence(g, time_major):
    return g.input([None, BATCH, DEPTH] if time_major else [BATCH, None, DEPTH])


def sequences(time_major):
    return [(steps, BATCH, DEPTH) if time_major else (BATCH, steps, DEPTH) for steps in (1, 6, 6, 3)]


@pytest.mark.parametrize(
    ("variant", "is_normalized", "time_major"),
    [
        ({}, False, False),
        ({"coupled": True, "peepholes": True}, False, True),
        ({"peepholes": True, "outputs": 4}, True, False),
        ({"coupled": True, "outputs": 12, "projection_bias": False}, True, True),
        ({"diagonal": True}, False, False),
        ({"diagonal": True, "coupled": True, "peepholes": True}, False, True),
    ],
)
def test_sequence_lstm(variant, is_normalized, time_major):
    g = GraphBuilder()
    operands = [
        sequence(g, time_major),
        *lstm_weights(g, **variant),
        state(g, variant.get("outputs", CELLS)),
        state(g, CELLS),
    ]
    operands += [g.weights(CELLS) if is_normalized and weights else None for weights in operands[1:5]]
    options = {
        "fused_activation_function": "TANH",
        "cell_clip": 0.8,
        "proj_clip": 1.5,
        "time_major": time_major,
        "diagonal_recurrent_tensors": "diagonal" in variant,
    }
    check(
        g.build(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, **options)),
        *sequences(time_major),
        resets=True,
    )


@pytest.mark.parametrize("variant", [{}, {"coupled": True, "peepholes": True, "outputs": CELLS}])
def test_lstm_step(variant):
    g = GraphBuilder()
    operands = [g.input([None, DEPTH]), *lstm_weights(g, **variant), state(g, CELLS), state(g, CELLS)]
    operands += [g.weights(CELLS) if weights else None for weights in operands[1:5]] if variant else []
    model = g.build(g.op("LSTM", *operands, fused_activation_function="RELU", cell_clip=2, proj_clip=1.5))
    check(model, *[(BATCH, DEPTH)] * 3, rejects=[(3, DEPTH)], match="the state has 18 elements instead of 27")


@pytest.mark.parametrize(("auxiliary", "merges"), [(None, False), ("added", True), ("backwards", False)])
def test_bidirectional_lstm(auxiliary, merges):
    g = GraphBuilder()
    operands = [sequence(g, merges), *lstm_weights(g), *lstm_weights(g), *(state(g, CELLS) for _ in range(4))]
    operands.append(g.op("NEG", operands[0]) if auxiliary else None)
    operands += [g.weights(CELLS, DEPTH) if auxiliary == "added" else None for _ in range(8)]
    options = {"fused_activation_function": "TANH", "merge_outputs": merges, "time_major": merges}
    results = g.ops("BIDIRECTIONAL_SEQUENCE_LSTM", operands, ["float32"] * (1 if merges else 2), **options)
    check(g.build(*results), *sequences(merges), resets=True)


@pytest.mark.parametrize("time_major", [False, True])
def test_bidirectional_lstm_whose_directions_differ(time_major):
    def build(merges):
        g = GraphBuilder()
        operands = [
            sequence(g, time_major),
            *lstm_weights(g, peepholes=True, outputs=4),
            *lstm_weights(g, coupled=True, outputs=4, projection_bias=False),
            *(state(g, size) for size in (4, CELLS, 4, CELLS)),
            *[None] * 9,
        ]
        options = {"fused_activation_function": "TANH", "cell_clip": 0.8, "proj_clip": 1.5}
        options |= {"merge_outputs": merges, "time_major": time_major}
        results = g.ops("BIDIRECTIONAL_SEQUENCE_LSTM", operands, ["float32"] * (2 - merges), **options)
        return g.build(results[0] if merges else g.op("CONCATENATION", *results, axis=2))

    # Where it merges a batch-major output, LiteRT reads past the state.
    check(build(merges=True), *sequences(time_major), resets=True, reference=build(merges=time_major))


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("is_added", [False, True])
def test_bidirectional_rnn_with_an_auxiliary_input(time_major, is_added):
    g = GraphBuilder()
    x = sequence(g, time_major)
    operands = [x, *rnn_weights(g), *rnn_weights(g), g.op("ABS", x)]
    operands += [g.weights(CELLS, DEPTH) if is_added else None for _ in range(2)]
    options = {"fused_activation_function": "TANH", "time_major": time_major}
    results = g.ops("BIDIRECTIONAL_SEQUENCE_RNN", operands, [x, x], **options)
    check(g.build(*results), *sequences(time_major), resets=True)


def test_rnn_step():
    g = GraphBuilder()
    model = g.build(g.op("RNN", g.input([None, DEPTH]), *rnn_weights(g), fused_activation_function="RELU6"))
    check(model, *[(BATCH, DEPTH)] * 3)


@pytest.mark.parametrize("time_major", [False, True])
def test_sequence_rnns(time_major):
    g = GraphBuilder()
    x = sequence(g, time_major)
    options = {"fused_activation_function": "TANH", "time_major": time_major}
    both = [x, *rnn_weights(g), *rnn_weights(g), None, None, None]
    model = g.build(
        g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *rnn_weights(g), **options),
        *g.ops(
            "BIDIRECTIONAL_SEQUENCE_RNN", both, [x] * (2 - time_major), merge_outputs=time_major, **options
        ),
    )
    check(model, *sequences(time_major), resets=True)


@pytest.mark.parametrize("has_bias", [False, True])
def test_svdf(has_bias):
    g = GraphBuilder()
    bias = g.weights(3) if has_bias else None
    operands = [g.input([None, DEPTH]), g.weights(6, DEPTH), g.weights(6, 4), bias, state(g, 24)]
    check(g.build(g.op("SVDF", *operands, rank=2, fused_activation_function="RELU")), *[(BATCH, DEPTH)] * 6)
