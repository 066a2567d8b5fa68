"""A tiny language model with a cache, laid out as litert-torch's two routes lay theirs out."""

import numpy as np
from tokenizers import Tokenizer, models

from narrow_weights import make_weights
from tools.graph_builder import GraphBuilder

VOCABULARY, WIDTH, HEADS, SHARED_HEADS, DEPTH, LAYERS = 96, 64, 4, 2, 16, 2
PROMPT = 8


def normalize(g, x):
    mean = g.op("MEAN", g.op("MUL", x, x), [2], keep_dims=True)
    return g.op("MUL", x, g.op("RSQRT", g.op("ADD", mean, 1e-5)))


def rotate(g, x, angles):
    """`x` is [1, tokens, heads, depth]."""
    low, high = (g.op("SLICE", x, [0, 0, 0, start], [-1, -1, -1, DEPTH // 2]) for start in (0, DEPTH // 2))
    cos, sin = g.op("COS", angles), g.op("SIN", angles)
    first = g.op("SUB", g.op("MUL", low, cos), g.op("MUL", high, sin))
    return g.op("CONCATENATION", first, g.op("ADD", g.op("MUL", high, cos), g.op("MUL", low, sin)), axis=3)


def attend_by_repeating(g, query, keys, values, mask, count, length):
    """The caches are [1, length, heads, depth], and each head is repeated for those that share it."""

    def repeat(cache):
        heads = g.op("RESHAPE", g.op("TRANSPOSE", cache, [0, 2, 1, 3]), [SHARED_HEADS, 1, length, DEPTH])
        repeated = g.op("BROADCAST_TO", heads, [SHARED_HEADS, HEADS // SHARED_HEADS, length, DEPTH])
        return g.op("RESHAPE", repeated, [1, HEADS, length, DEPTH])

    query = g.op("MUL", g.op("TRANSPOSE", query, [0, 2, 1, 3]), DEPTH**-0.25)
    keys = g.op("TRANSPOSE", g.op("MUL", repeat(keys), DEPTH**-0.25), [0, 1, 3, 2])
    weights = g.op("SOFTMAX", g.op("ADD", g.op("BATCH_MATMUL", query, keys), mask), beta=1.0)
    return g.op("BATCH_MATMUL", weights, repeat(values))


def attend_in_groups(g, query, keys, values, mask, count, length):
    """The keys are [1, heads, length, depth], the values its transpose, and a group's queries are rows."""
    group = HEADS // SHARED_HEADS
    query = g.op("RESHAPE", g.op("TRANSPOSE", query, [0, 2, 1, 3]), [1, SHARED_HEADS, group * count, DEPTH])
    scores = g.op("MUL", g.op("BATCH_MATMUL", query, keys, adj_y=True), DEPTH**-0.5)
    weights = g.op("SOFTMAX", g.op("ADD", scores, g.op("CONCATENATION", *[mask] * group, axis=2)), beta=1.0)
    return g.op("RESHAPE", g.op("BATCH_MATMUL", weights, values, adj_y=True), [1, HEADS, count, DEPTH])


def add_signature(g, key, count, length, is_grouped, kind):
    g.rng = np.random.default_rng(0)

    def dense(x, units, depth=WIDTH):
        weights = make_weights(g, (units, depth), **kind) if kind else g.weights(units, depth, scale=0.1)
        return multiply(x, weights, depth)

    def multiply(x, weights, depth=WIDTH):
        # XNNPACK needs it before it has worked the shapes out.
        g.subgraph.tensors[x.index].shape = [1, count, depth]
        return g.op("FULLY_CONNECTED", x, weights, None, keep_num_dims=True)

    inputs = {"tokens": g.input([1, count], "int32"), "input_pos": g.input([count], "int32")}
    positions = g.op("RESHAPE", inputs["input_pos"], [1, count, 1, 1])
    angles = g.op(
        "MUL", g.op("CAST", positions, dtype="float32"), g.constant(0.3 ** np.arange(DEPTH // 2), "float32")
    )
    is_seen = g.op(
        "GREATER_EQUAL", g.op("RESHAPE", positions, [1, 1, count, 1]), list(range(length)), dtype="bool"
    )
    mask = g.op("SELECT_V2", is_seen, 0.0, -np.inf, dtype="float32")
    start = g.op("STRIDED_SLICE", inputs["input_pos"], [0], [1], [1], shrink_axis_mask=1)
    table = make_weights(g, (VOCABULARY, WIDTH), **kind) if kind else g.weights(VOCABULARY, WIDTH)
    x = g.op("EMBEDDING_LOOKUP", g.op("RESHAPE", inputs["tokens"], [count]), table, dtype="float32")
    x, outputs = g.op("RESHAPE", x, [1, count, WIDTH]), {}

    for layer in range(LAYERS):
        normal = normalize(g, x)
        query, new_keys, new_values = (
            g.op("RESHAPE", dense(normal, heads * DEPTH), [1, count, heads, DEPTH])
            for heads in (HEADS, SHARED_HEADS, SHARED_HEADS)
        )
        orders = [[0, 2, 1, 3], [0, 2, 3, 1]] if is_grouped else [[0, 1, 2, 3]] * 2
        for letter, new, order in zip("kv", (rotate(g, new_keys, angles), new_values), orders, strict=True):
            name = f"kv_cache_{letter}_{layer}"
            inputs[name] = g.input([(1, length, SHARED_HEADS, DEPTH)[axis] for axis in order])
            corner = g.pack(*(start if axis == 1 else g.constant(0) for axis in order))
            outputs[name] = g.op("DYNAMIC_UPDATE_SLICE", inputs[name], g.op("TRANSPOSE", new, order), corner)
        attend = attend_in_groups if is_grouped else attend_by_repeating
        mixed = attend(g, rotate(g, query, angles), *list(outputs.values())[-2:], mask, count, length)
        x = g.op(
            "ADD", x, dense(g.op("RESHAPE", g.op("TRANSPOSE", mixed, [0, 2, 1, 3]), [1, count, WIDTH]), WIDTH)
        )
        hidden = dense(normalize(g, x), 2 * WIDTH)
        x = g.op("ADD", x, dense(g.op("MUL", hidden, g.op("LOGISTIC", hidden)), WIDTH, 2 * WIDTH))

    if count == 1:
        outputs["logits"] = multiply(normalize(g, x), table)
    g.returns(*outputs.values())
    g.add_signature(key, inputs, outputs)
    return outputs.values()


def build(length=32, is_grouped=False, **kind):
    """It has the signatures `decode` and `prefill_8`. `kind` makes integer weights."""
    g = GraphBuilder()
    outputs = add_signature(g, "decode", 1, length, is_grouped, kind)
    add_signature(GraphBuilder(parent=g), f"prefill_{PROMPT}", PROMPT, length, is_grouped, kind)
    return g.build(*outputs)


def build_tokenizer():
    """A token is one character of ASCII."""
    return Tokenizer(models.BPE({chr(32 + i): i for i in range(VOCABULARY)}, merges=[]))
