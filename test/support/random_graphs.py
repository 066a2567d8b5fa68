"""Seeded random graphs with random dynamic sizes.

A layer is proposed blindly, and kept if LiteRT runs it at each of the graph's sizes.
"""

import copy
from dataclasses import dataclass

import numpy as np

import size_chains
from oracle import random_array
from tools.graph_builder import GraphBuilder, Tensor, get_tensor_type, get_window_options
from tools.litert_runner import LiteRT

CALLS = 3
MAX_ELEMENTS = 20_000


@dataclass
class Node:
    tensor: Tensor
    # LiteRT's value in each call.
    values: list
    # Whether no rounding went into it, so that a comparison cannot fall either way.
    is_exact: bool

    @property
    def rank(self):
        return self.values[0].ndim

    @property
    def is_ever_empty(self):
        return any(0 in value.shape for value in self.values)

    @property
    def depth(self):
        """The size of the last axis, if it is the same in every call."""
        sizes = {value.shape[-1] for value in self.values} if self.rank else {None}
        return sizes.pop() if len(sizes) == 1 else None


class Chooser:
    """A graph that is being built, and the random choices for it."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.g = GraphBuilder(seed)

    def choose(self, items):
        return items[self.rng.integers(len(items))]

    def integer(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def integers(self, low, high, count):
        return [self.integer(low, high) for _ in range(count)]

    def flag(self):
        return bool(self.integer(0, 1))


class RandomGraph(Chooser):
    def __init__(self, seed, is_quantized=False, without=()):
        super().__init__(seed)
        self._layers = [layer for layer in LAYERS if layer not in without]
        self.is_quantized = is_quantized
        self.dtype = "int8" if is_quantized else self.choose(["float32"] * 5 + ["int32"])
        self.nodes = self._add_inputs()
        self.inputs = list(self.nodes)
        self.calls = [[node.values[call] for node in self.inputs] for call in range(CALLS)]
        layers = self.integer(2, 6)
        for _ in range(60):
            if len(self.nodes) - len(self.inputs) < layers:
                self._try_layer()
        self.model = self.g.build(*dict.fromkeys([self.nodes[-1].tensor, self.choose(self.nodes).tensor]))

    def quantization(self):
        return (float(self.rng.uniform(0.02, 0.2)), self.integer(-30, 30)) if self.is_quantized else None

    def make_wild_call(self):
        """Inputs whose dynamic sizes are chosen on their own, so that they may not fit."""
        return [
            random_array(self.rng, [size or self.integer(1, 7) for size in signature], self.dtype)
            for signature in self.signatures
        ]

    def _add_inputs(self):
        rank = self.choose([1, 2, 3, 4, 4, 4])
        sizes = self.rng.integers(1, 10, (CALLS, rank))
        sizes[0] = np.where(self.rng.random(rank) < 0.4, 1, sizes[0])
        is_static = self.rng.random(rank) < [*[0.3] * (rank - 1), 0.7]
        sizes[:, is_static] = self.rng.choice([1, 2, 3, 5, 8, 12, 17], is_static.sum())
        nodes, self.signatures = [], []
        for position in range(self.integer(1, 2)):
            # A second input has the same sizes, or sizes that broadcast.
            shapes = np.where(self.rng.random(sizes.shape) < 0.2 * position * ~is_static, 1, sizes).tolist()
            self.signatures.append(
                [size if fixed else None for size, fixed in zip(shapes[0], is_static, strict=True)]
            )
            tensor = self.g.input(self.signatures[-1], self.dtype, quantization=self.quantization())
            nodes.append(
                Node(tensor, [random_array(self.rng, shape, self.dtype) for shape in shapes], is_exact=True)
            )
        return nodes

    def _try_layer(self):
        x = self.nodes[-1] if self.rng.random() < 0.7 else self.choose(self.nodes)
        layer = self.choose(self._layers)
        before = copy.deepcopy(self.g)
        tensor = layer(self, x)
        try:
            litert = tensor and LiteRT(self.g.build(tensor))
            values = tensor and [litert(*call)[0] for call in self.calls]
        except (RuntimeError, ValueError):
            values = None
        if values and _is_tame(values):
            is_exact = self.is_quantized or (layer in MOVEMENTS and all(node.is_exact for node in self.nodes))
            self.nodes.append(Node(tensor, values, is_exact))
        else:
            self.g = before


def _is_tame(values):
    return len({value.ndim for value in values}) == 1 and all(
        value.size <= MAX_ELEMENTS and value.ndim <= 5 and np.all(np.abs(value.astype(float)) < 1e4)
        for value in values
    )


def axis_of(r, x, extra=0):
    return r.integer(-x.rank - extra, x.rank + extra - 1)


def strided_slice(r, x):
    if not x.rank:
        return None
    count = r.integer(1, x.rank)
    shrink = r.integer(0, 2**count - 1) & r.integer(0, 2**count - 1)
    begin = [-r.integer(0, 1) if shrink >> i & 1 else r.integer(-4, 3) for i in range(count)]
    strides = [1 if shrink >> i & 1 else r.choose([1, 1, 1, 2, 3, -1, -2]) for i in range(count)]
    end = r.integers(-3, 9, count)
    if r.flag():
        end = r.g.pack(*(r.g.op("ADD", r.g.size(x.tensor, i), r.integer(-2, 1)) for i in range(count)))
    if x.is_ever_empty and shrink:
        return None
    masks = {key: r.integer(0, 2**count - 1) for key in ("begin_mask", "end_mask")}
    return r.g.op("STRIDED_SLICE", x.tensor, begin, end, strides, shrink_axis_mask=shrink, **masks)


def reshape(r, x):
    if not x.rank or x.is_ever_empty:
        return None
    sizes = [r.g.size(x.tensor, int(axis)) for axis in r.rng.permutation(x.rank)[: r.integer(0, x.rank)]]
    sizes += [1] * r.integer(0, 1)
    sizes.insert(r.integer(0, len(sizes)), -1)
    return r.g.op(
        "RESHAPE",
        x.tensor,
        r.g.pack(*(r.g.constant(size) if isinstance(size, int) else size for size in sizes)),
    )


def use_computed_sizes(r, x):
    """Tiles, pads or slices by what a chain of operators makes of a shape."""
    if not x.rank or x.is_ever_empty:
        return None
    steps = [r.choose(size_chains.STEPS) for _ in range(r.integer(1, 3))]
    sizes, length = size_chains.compute_sizes(r, x.tensor, x.rank, steps)
    small = r.g.op("FLOOR_MOD", r.g.op("GATHER", sizes, r.integers(0, length - 1, x.rank)), 2)
    match r.integer(0, 2):
        case 0:
            return r.g.op("TILE", x.tensor, r.g.op("ADD", small, 1))
        case 1:
            return r.g.op("PAD", x.tensor, r.g.pack(small, small, axis=1))
    return r.g.op("SLICE", x.tensor, small, [-1] * x.rank)


def transpose(r, x):
    return r.g.op("TRANSPOSE", x.tensor, r.rng.permutation(x.rank).tolist()) if x.rank else None


def expand_dims(r, x):
    return r.g.op("EXPAND_DIMS", x.tensor, axis_of(r, x, 1))


def join(r, x):
    other = r.choose(r.nodes).tensor
    if other.quantization != x.tensor.quantization or not x.rank:
        return None
    if r.flag():
        return r.g.pack(x.tensor, other, axis=axis_of(r, x, 1))
    return r.g.op("CONCATENATION", x.tensor, other, axis=axis_of(r, x))


def pad(r, x):
    if not x.rank or x.is_ever_empty:
        return None
    amounts = [r.integers(0, 2, 2) if r.flag() else [0, 0] for _ in range(x.rank)]
    if (
        all(max(pair) < value.shape[axis] for axis, pair in enumerate(amounts) for value in x.values)
        and r.flag()
    ):
        return r.g.op("MIRROR_PAD", x.tensor, amounts, mode=r.choose(["REFLECT", "SYMMETRIC"]))
    return r.g.op("PAD", x.tensor, amounts)


def repeat(r, x):
    if not x.rank or x.is_ever_empty:
        return None
    if r.flag():
        return r.g.op("REVERSE_V2", x.tensor, [axis_of(r, x)])
    return r.g.op("TILE", x.tensor, r.integers(1, 2, x.rank))


def gather(r, x):
    return (
        r.g.op("GATHER", x.tensor, r.integers(0, 1, r.integer(1, 3)), axis=axis_of(r, x)) if x.rank else None
    )


def select_by_value(r, x):
    if not x.is_exact or not x.rank or r.is_quantized or x.is_ever_empty:
        return None
    if r.flag():
        return r.g.ops("TOPK_V2", [x.tensor, r.integer(1, 2)], [x.tensor, "int32"])[0]
    is_large = r.g.op("GREATER", x.tensor, r.g.constant(r.integer(0, 3), r.dtype), dtype="bool")
    return r.g.op("GATHER_ND", x.tensor, r.g.op("WHERE", is_large, dtype="int64"))


def unary(r, x):
    if r.is_quantized:
        name, fixed = r.choose(
            [("RELU", None), ("ABS", None), ("HARD_SWISH", None), ("LOGISTIC", (1 / 256, -128))]
        )
        return r.g.op(name, x.tensor, quantization=fixed or r.quantization())
    return r.g.op(
        r.choose(["ABS", "NEG", "RELU", "RELU6", "TANH", "LOGISTIC", "HARD_SWISH", "ELU"]), x.tensor
    )


def binary(r, x):
    other = r.choose(r.nodes).tensor
    if r.rng.random() < 0.3:
        other = r.g.constant(random_array(r.rng, [x.depth or 1], r.dtype), quantization=r.quantization())
    names = ["ADD", "SUB", "MUL"] + ([] if r.is_quantized else ["MAXIMUM", "MINIMUM"])
    return r.g.op(r.choose(names), *(x.tensor, other)[:: r.choose([1, -1])], quantization=r.quantization())


def reduce(r, x):
    if not x.rank or x.is_ever_empty:
        return None
    name = r.choose(["SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN"])
    quantization = r.quantization() if name in ("SUM", "MEAN") else None
    axes = [axis_of(r, x) for _ in range(r.integer(1, 2))]
    return r.g.op(name, x.tensor, axes, keep_dims=r.flag(), quantization=quantization)


def along_an_axis(r, x):
    if not x.rank or x.is_ever_empty:
        return None
    if r.flag() or r.is_quantized:
        return r.g.op("SOFTMAX", x.tensor, beta=1.0, quantization=(1 / 256, -128) if r.is_quantized else None)
    if x.is_exact and r.flag():
        index = r.g.op(
            "ARG_MAX", x.tensor, axis_of(r, x), dtype="int32", output_type=get_tensor_type("int32")
        )
        return r.g.op("CAST", index, dtype=r.dtype)
    return r.g.op("CUMSUM", x.tensor, axis_of(r, x), exclusive=r.flag(), reverse=r.flag())


def make_parameters(r, x, shape, channel_axis):
    """The weights and the bias of a layer."""
    channels = shape[channel_axis]
    if not r.is_quantized:
        return r.g.weights(*shape, scale=(channels / np.prod(shape)) ** 0.5), r.g.weights(channels)
    return r.g.quantized_parameters(x.tensor, shape, channel_axis)


def is_image(r, x):
    return x.rank == 4 and r.dtype != "int32" and not x.is_ever_empty


def make_window(r):
    window = {"stride": tuple(r.integers(1, 3, 2)), "padding": r.choose(["SAME", "SAME", "VALID"])}
    return window | {"activation": r.choose(["NONE", "RELU", "RELU6"])}


def convolution(r, x):
    if not is_image(r, x) or not x.depth:
        return None
    size = r.choose([[1, 1], [3, 3], r.integers(1, 4, 2)])
    options = get_window_options(**make_window(r), dilation=r.choose([1, 1, 2])) | {
        "quantization": r.quantization()
    }
    if r.flag():
        parameters = make_parameters(r, x, (r.choose([1, 3, 8, 19, 32]), *size, x.depth), 0)
        return r.g.op("CONV_2D", x.tensor, *parameters, **options)
    multiplier = r.choose([1, 1, 2])
    parameters = make_parameters(r, x, (1, *size, x.depth * multiplier), 3)
    return r.g.op("DEPTHWISE_CONV_2D", x.tensor, *parameters, depth_multiplier=multiplier, **options)


def pool(r, x):
    name = r.choose(["MAX_POOL_2D", "AVERAGE_POOL_2D"])
    return r.g.pool(name, x.tensor, tuple(r.integers(1, 3, 2)), **make_window(r)) if is_image(r, x) else None


def resize(r, x):
    if not is_image(r, x):
        return None
    size = r.integers(1, 9, 2)
    if r.flag():
        size = r.g.pack(*(r.g.op("MUL", r.g.size(x.tensor, axis), r.integer(1, 3)) for axis in (1, 2)))
    flags = r.choose([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    return r.g.op(r.choose(["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"]), x.tensor, size, **flags)


def matrix_product(r, x):
    if r.dtype == "int32" or x.is_ever_empty:
        return None
    if x.depth and r.flag():
        parameters = make_parameters(r, x, (r.choose([1, 4, 21]), x.depth), 0)
        return r.g.op(
            "FULLY_CONNECTED", x.tensor, *parameters, keep_num_dims=r.flag(), quantization=r.quantization()
        )
    flags = {"adj_x": r.flag(), "adj_y": r.flag()}
    return r.g.op("BATCH_MATMUL", x.tensor, r.choose(r.nodes).tensor, quantization=r.quantization(), **flags)


MOVEMENTS = [strided_slice, reshape, transpose, expand_dims, join, pad, repeat, gather, select_by_value]
MOVEMENTS += [use_computed_sizes] * 2
LAYERS = [
    *MOVEMENTS,
    unary,
    binary,
    binary,
    reduce,
    along_an_axis,
    convolution,
    convolution,
    pool,
    resize,
    matrix_product,
]
