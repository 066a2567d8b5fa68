"""Which axes of an operator's operands and results belong together, in the manner of an einsum."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..tflite.graph import Operator
from .plan import Plan
from .sizes import get_originals

Label = int | str

ELEMENTWISE = frozenset(
    str.split("""
    ABS ADD ADD_N ATAN2 BITWISE_XOR BUCKETIZE CAST CEIL COMPLEX_ABS COS DEQUANTIZE DIV ELU EQUAL EXP
    FAKE_QUANT FLOOR FLOOR_DIV FLOOR_MOD GELU GREATER GREATER_EQUAL HARD_SWISH IMAG LEAKY_RELU LESS LESS_EQUAL
    LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW PRELU QUANTIZE REAL
    RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RIGHT_SHIFT ROUND RSQRT SELECT SELECT_V2 SIGN SIN SQRT SQUARE
    SQUARED_DIFFERENCE SUB TANH ZEROS_LIKE
    """)
)
REDUCTIONS = frozenset(str.split("MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"))
RESHAPES = frozenset({"EXPAND_DIMS", "RESHAPE", "SQUEEZE"})
CONVOLUTIONS = frozenset({"CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D"})
POOLS = frozenset({"AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"})
RESIZES = frozenset({"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"})
# Where each has its image.
TRANSPOSED_CONVOLUTIONS = {"TRANSPOSE_CONV": 2, "CONV_3D_TRANSPOSE": 2, "Convolution2DTransposeBias": 0}
PADS = frozenset({"MIRROR_PAD", "PAD", "PADV2"})

_NEED_EQUAL_SHAPES = ("ADD_N", "ATAN2", "SELECT")
_ON_LAST_AXIS = ("L2_NORMALIZATION", "LOCAL_RESPONSE_NORMALIZATION", "LOG_SOFTMAX", "SOFTMAX")
_BLOCK_MOVES = ("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")


@dataclass(frozen=True)
class Form:
    """Axes with one label have one size. A label that only the results have gets its size from a rule."""

    # By the operand's position.
    operands: Mapping[int, Sequence[Label]]
    results: Sequence[Label]
    # The labels along which an element of the result depends on other places than its own.
    mixed: Collection[Label] = ()
    # The labels whose sizes the weights or options settle.
    pinned: Collection[Label] = ()
    # Whether an axis of size 1 stands for any.
    broadcasts: bool = False
    # Whether a constant operand is data, which may be rebuilt at another size, and not a weight.
    takes_tables: bool = False


def get_form(op: Operator, plan: Plan) -> Form | None:
    ranks = [len(plan.get_shape(tensor)) for tensor in op.inputs]

    def read_axes(position: int, rank: int) -> list[int]:
        return [axis % max(rank, 1) for axis in get_originals(plan.require(op.inputs[position]))]

    axes = range(ranks[0] if ranks else 0)
    match op.name:
        case "SELECT" if ranks[0] != ranks[1]:
            return Form({i: range(rank) for i, rank in enumerate(ranks)}, range(ranks[1]), takes_tables=True)
        case name if name in ELEMENTWISE:
            operands = {i: range(max(ranks) - rank, max(ranks)) for i, rank in enumerate(ranks)}
            broadcasts = name not in _NEED_EQUAL_SHAPES
            return Form(operands, range(max(ranks)), broadcasts=broadcasts, takes_tables=True)
        case name if name in _ON_LAST_AXIS:
            return Form({0: axes}, axes, axes[-1:])
        case "CUMSUM" | "REVERSE_V2":
            return Form({0: axes}, axes, read_axes(1, len(axes)))
        case name if name in REDUCTIONS or name in ("ARG_MAX", "ARG_MIN"):
            reduced = read_axes(1, len(axes))
            kept = [i for i in axes if op.options.get("keep_dims") or i not in reduced]
            return Form({0: axes}, [f"one{i}" if i in reduced else i for i in kept])
        case "TOPK_V2":
            return Form({0: axes}, [*axes[:-1], "new"])
        case "RFFT2D":
            return Form({0: axes}, [*axes[:-2], "rows", "columns"], pinned=axes[-2:])
        case "TRANSPOSE":
            return Form({0: axes}, read_axes(1, len(axes)))
        case "PACK" | "ONE_HOT":
            axis = get_int(op, "axis") % (len(axes) + 1)
            count = len(ranks) if op.name == "PACK" else 1
            labels: list[Label] = [*axes[:axis], "new", *axes[axis:]]
            return Form(dict.fromkeys(range(count), axes), labels, takes_tables=True)
        case "UNPACK":
            axis = get_int(op, "axis") % len(axes)
            return Form({0: axes}, [i for i in axes if i != axis], pinned=[axis])
        case "CONCATENATION":
            axis = get_int(op, "axis") % len(axes)
            parts = {i: _relabel(axes, [axis], f"part{i}_") for i in range(len(ranks))}
            return Form(parts, _relabel(axes, [axis]), takes_tables=True)
        case "SPLIT" | "SPLIT_V":
            data, position = (1, 0) if op.name == "SPLIT" else (0, 2)
            axes = range(ranks[data])
            return Form(
                {data: axes}, _relabel(axes, read_axes(position, len(axes)) if op.outputs[1:] else [])
            )
        case name if name in PADS:
            amounts = plan.require(op.inputs[1])
            return Form({0: axes}, _relabel(axes, [i for i in axes if amounts[2 * i : 2 * i + 2] != [0, 0]]))
        case "TILE":
            counts = plan.require(op.inputs[1])
            return Form({0: axes}, _relabel(axes, [i for i in axes if counts[i] != 1]))
        case name if name in POOLS or name in RESIZES:
            return Form({0: axes}, _relabel(axes, [1, 2]))
        case name if name in CONVOLUTIONS or name in _BLOCK_MOVES or name in TRANSPOSED_CONVOLUTIONS:
            data = TRANSPOSED_CONVOLUTIONS.get(name, 0)
            axes = range(ranks[data])
            return Form({data: axes}, _relabel(axes, axes[1:]), pinned=axes[-1:])
        case "FULLY_CONNECTED":
            return Form({0: [*axes[:-1], "sum"], 1: ["units", "sum"]}, [*axes[:-1], "units"], mixed=["units"])
        case "BATCH_MATMUL":
            rank = max(ranks) - 2
            left = ["rows", "sum"][:: -1 if op.options["adj_x"] else 1]
            right = ["sum", "columns"][:: -1 if op.options["adj_y"] else 1]
            sides = {i: [*range(rank + 2 - ranks[i], rank), *last] for i, last in enumerate((left, right))}
            return Form(sides, [*range(rank), "rows", "columns"], broadcasts=True)
        case "EMBEDDING_LOOKUP":
            return Form({0: ["index"], 1: range(ranks[1])}, ["index", *range(1, ranks[1])])
        case "GATHER":
            axis, shared = get_int(op, "axis") % len(axes), get_int(op, "batch_dims")
            shared += ranks[1] * (shared < 0)
            own = [f"index{i}" for i in range(shared, ranks[1])]
            return Form({0: axes, 1: [*axes[:shared], *own]}, [*axes[:axis], *own, *axes[axis + 1 :]])
        case "GATHER_ND":
            own = [f"index{i}" for i in range(ranks[1] - 1)]
            depth = plan.get_shape(op.inputs[1])[-1].original
            return Form({0: axes, 1: [*own, "depth"]}, [*own, *axes[depth:]], pinned=["depth"])
        case "UNIDIRECTIONAL_SEQUENCE_LSTM" | "UNIDIRECTIONAL_SEQUENCE_RNN" if len(axes) == 3:
            batch = 1 if op.options["time_major"] else 0
            return Form({0: axes}, [0, 1, "units"], mixed=[0, 1], pinned=[batch, 2])
    return None


def get_int(op: Operator, key: str, default: int = 0) -> int:
    value = op.options.get(key, default)
    assert isinstance(value, int)
    return value


def _relabel(axes: range, changed: Collection[int], prefix: str = "new") -> list[Label]:
    return [f"{prefix}{axis}" if axis in changed else axis for axis in axes]
