"""Random chains of the operators with which converters compute shapes. Each step gives a vector of sizes."""

import numpy as np

from tools.graph_builder import get_tensor_type


def _segments(r, v, n):
    count = r.integer(1, 4)
    name = r.choose(["SUM", "PROD", "MAX", "MIN"])
    # An empty segment of a maximum or a minimum is huge.
    ids = (
        [*range(count), *r.integers(-1, count - 1, n)][:n]
        if name in ("SUM", "PROD") or count <= n
        else [0] * n
    )
    count = count if name in ("SUM", "PROD") else max(ids) + 1
    return r.g.op(f"UNSORTED_SEGMENT_{name}", v, r.rng.permutation(ids).tolist(), count), count


def _sorted_segments(r, v, n):
    ids = np.cumsum([0, *r.integers(0, 1, n - 1)]).tolist()
    return r.g.op("SEGMENT_SUM", v, ids), ids[-1] + 1


def _reduce_rows(r, v, n):
    stacked, axis = r.integers(0, 1, 2)
    table = r.g.pack(v, r.g.op("REVERSE_V2", v, [0]), axis=stacked)
    name = r.choose(["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"])
    return r.g.op(name, table, [axis]), n if axis == stacked else 2


def _running_sum(r, v, n):
    return r.g.op("CUMSUM", v, 0, exclusive=r.flag(), reverse=r.flag()), n


def _gather(r, v, n):
    indices = r.integers(0, n - 1, r.integer(1, 4))
    if r.flag():
        return r.g.op("GATHER_ND", v, [[index] for index in indices]), len(indices)
    return r.g.op("GATHER", v, r.g.op("FLOOR_MOD", v, n)), n


def _scatter(r, v, n):
    count = r.integer(1, 4)
    indices = [[index] for index in r.integers(0, count - 1, n)]
    if r.flag():
        return r.g.op("SCATTER_ND", r.g.constant(indices), v, [count]), count
    return r.g.op("SPARSE_TO_DENSE", r.g.constant(indices), [count], v, 1), count


def _update(r, v, n):
    start = r.g.op("SLICE", v, [0], [1]) if r.flag() else [r.integer(0, n)]
    return r.g.op("DYNAMIC_UPDATE_SLICE", v, [r.integer(1, 3)], start), n


def _pad(r, v, n):
    amounts = [r.integers(0, 1, 2)]
    if r.flag():
        return r.g.op("PADV2", v, amounts, 2), n + sum(amounts[0])
    return r.g.op("MIRROR_PAD", v, amounts, mode="SYMMETRIC"), n + sum(amounts[0])


def _pick(r, v, n):
    if r.flag():
        k = r.integer(1, n)
        return r.g.ops("TOPK_V2", [v, k], [v, "int32"])[0], k
    index = r.g.op(r.choose(["ARG_MAX", "ARG_MIN"]), v, 0, output_type=get_tensor_type("int32"))
    return r.g.op("ONE_HOT", index, n, 2, 1, axis=0), n


def _compute(r, v, n):
    name = r.choose(["POW", "SQUARED_DIFFERENCE", "RIGHT_SHIFT", "ADD"])
    if name == "ADD":
        return r.g.op(name, v, r.integer(-3, 3), fused_activation_function=r.choose(["RELU", "RELU6"])), n
    return r.g.op(name, v, r.g.op("BROADCAST_TO", r.g.constant(r.integer(1, 2)), [n])), n


def _through_floats(r, v, n):
    x = r.g.op("CAST", v, dtype="float32")
    for _ in range(r.integer(1, 3)):
        name = r.choose(["MUL", "DIV", "ADD", "MAXIMUM", "MINIMUM", "SQRT", "FLOOR", "CEIL", "ROUND"])
        operands = [r.choose([0.3, 0.5, 0.7, 1.5, 3.0])] * (name[0] in "MDA")
        x = r.g.op(name, x, *operands)
    if r.flag():
        name = r.choose(["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"])
        x = r.g.op("SELECT_V2", r.g.op(name, x, 3.0, dtype="bool"), x, 1.5, dtype="float32")
    return r.g.op("CAST", x, dtype="int32"), n


STEPS = [
    _segments,
    _sorted_segments,
    _reduce_rows,
    _running_sum,
    _gather,
    _scatter,
    _update,
    _pad,
    _pick,
    _compute,
    _through_floats,
]


def compute_sizes(r, tensor, rank, steps):
    """A vector of sizes from the shape of `tensor`, and its length. `r` is a `Chooser`."""
    sizes, length = r.g.shape(tensor), rank
    for step in steps:
        sizes, length = step(r, sizes, length)
    return sizes, length
