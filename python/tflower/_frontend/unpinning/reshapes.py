"""Frees reshapes, which regroup the factors of their operand's sizes."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from ..tflite import operators
from ..tflite.graph import Operator, Tensor
from .meeting import follow_form
from .pads import require_multiple
from .plan import RefusalError, Shape
from .sizes import Size, get_originals, list_factors, multiply, number
from .sweep import Sweep

# For each factor, the axes of the result that it goes into, and how much of it.
_Pieces = list[list[tuple[int, int]]]


def follow_reshape(sweep: Sweep, op: Operator) -> None:
    plan, data, (result,) = sweep.plan, op.inputs[0], op.outputs
    assert data
    shape = plan.get_shape(data)
    if op.name == "RESHAPE":
        reshape(sweep, data, plan.require(operators.normalize(op)[0][1]), result, op)
    elif op.name == "EXPAND_DIMS":
        axis = plan.require(op.inputs[1])[0].original % (len(shape) + 1)
        plan.add(op, [*shape[:axis], number(1), *shape[axis:]])
    else:
        named = op.options["squeeze_dims"]
        assert isinstance(named, list)
        axes = [int(axis) % len(shape) for axis in named] or [
            i for i, s in enumerate(shape) if s.original == 1
        ]
        if freed := next((shape[axis] for axis in axes if shape[axis].is_freed), None):
            raise RefusalError(f"it drops an axis that was 1, and would be {freed}", freed)
        # Without named axes, it would also drop a freed one whenever that is 1.
        plan.reshape(data, [size for axis, size in enumerate(shape) if axis not in axes], result)


def follow_dense(sweep: Sweep, op: Operator) -> None:
    """Unless it keeps its operand's axes, a dense layer reshapes it to rows as long as its weights'."""
    data, depth = op.inputs[0], sweep.plan.get_shape(op.inputs[1])[-1]
    shape = sweep.plan.get_shape(data)
    if data and not op.options["keep_num_dims"] and (len(shape) != 2 or shape[1].original != depth.original):
        rows = math.prod(get_originals(shape)) // depth.original
        op = replace(
            op, inputs=[reshape(sweep, data, [number(rows), number(depth.original)]), *op.inputs[1:]]
        )
    follow_form(sweep, op)


def reshape(
    sweep: Sweep, data: Tensor, asked: Shape, result: Tensor | None = None, op: Operator | None = None
) -> Tensor:
    """`asked` is the file's shape operand. If it suits every size already, `op` stays as it is."""
    plan = sweep.plan
    shape = plan.get_shape(data)
    total, rest = multiply(shape), multiply(size for size in asked if size != -1)
    literal = [total / rest if size == -1 else size for size in asked]
    target = get_originals(literal)
    inferred = asked.index(number(-1)) if -1 in asked else None
    is_literal = multiply(literal) == total

    if result and (moved := _find_lost_transpose(sweep, shape, target, result)):
        data = plan.transpose(data, moved)
        shape, op = plan.get_shape(data), None
        plan.note("transposes axes whose size was 1", is_guess=True)
    is_flattening = inferred == 0 and any(
        each.name == "FULLY_CONNECTED" for each in sweep.exported.readers[result]
    )
    found, is_guess = _regroup(sweep, shape, target, None if is_flattening else inferred)
    is_suspect = any(
        size.is_freed and size.original > 1 and each.original % size.original == 0
        for size in shape
        for each in asked
    )
    is_inferring = not found and not is_suspect and target[inferred or 0] > 1
    if is_literal and (not total.is_freed or any(size.is_freed for size in asked) or is_inferring):
        # The file's own arithmetic is no guess.
        found, is_guess = (found if found == literal else literal), False
    if not found:
        found, is_guess = _undo(sweep, shape, target) or _reorder(shape, target), True
    if not found:
        raise RefusalError(f"no regrouping of {list(shape)} explains its shape, {target}", *shape)

    sweep.reshapes.append((shape, found))
    is_kept = is_literal and found == literal
    if total.is_freed and (is_guess or (result and not is_kept)):
        plan.note(f"reshapes to {list(found)}", is_guess)
    if op and result and is_kept:
        plan.add(op, found)
        return result
    return plan.reshape(data, found, result)


def _align(factors: Sequence[Size], target: Sequence[int]) -> _Pieces | None:
    """Cuts the factors where the result's axes end. One that is 1 gets no piece."""
    pieces: _Pieces = []
    axis, room = -1, 1
    for factor in factors:
        pieces.append([])
        left = factor.original
        while left > 1:
            while room == 1 and axis + 1 < len(target):
                axis += 1
                room = target[axis]
            amount = min(left, room)
            if amount < 2 or left % amount or room % amount:
                return None
            pieces[-1].append((axis, amount))
            left, room = left // amount, room // amount
    return pieces


def _regroup(
    sweep: Sweep, shape: Shape, target: Sequence[int], inferred: int | None
) -> tuple[Shape | None, bool]:
    """Also says whether it is a guess. `inferred` is the axis that the file gives as -1."""
    if 0 in target:
        return None, False
    runs = itertools.groupby(shape, lambda size: size.kind == "number")
    coarse = [size for is_number, run in runs for size in ([multiply(run)] if is_number else run)]
    for factors in (list_factors(shape), coarse):
        factors = [factor for factor in factors if factor != 1]
        if (pieces := _align(factors, target)) is not None:
            break
    else:
        return None, False

    is_split = any(factor.is_freed and own[1:] for factor, own in zip(factors, pieces, strict=True))
    if is_split and _may_ignore_order(factors, pieces, target, inferred):
        raise RefusalError(
            f"its shape, {list(target)}, may split the sizes {list(shape)}, or only reorder them"
        )

    axes: dict[int, list[Size]] = collections.defaultdict(list)
    is_guess = False
    for index, (factor, own) in enumerate(zip(factors, pieces, strict=True)):
        if not own:
            axes[_place_unit(sweep, shape, target, inferred, pieces, index)].append(factor)
            is_guess |= factor.is_freed
        elif len(own) == 1:
            axes[own[0][0]].append(factor)
        else:
            places = [axis for axis, _ in own]
            for axis, piece in zip(places, _split(sweep, factor, own, inferred), strict=True):
                axes[axis].append(piece)
            is_guess |= factor.is_freed and inferred not in places
    if any(key < 0 or key >= len(target) for key in axes):
        return None, False
    found = [multiply(axes[axis]) for axis in range(len(target))]
    if any(size.is_freed and size.original == 1 for size in shape):
        found = [size.because_of((sweep.position, 1)) for size in found]
    # An axis that is passed on whole keeps its parts.
    whole = {(size, size.factors): size for size in shape if size.kind == "joined"}
    return [whole.get((size, size.factors), size) for size in found], is_guess


def _may_ignore_order(
    factors: Sequence[Size], pieces: _Pieces, target: Sequence[int], inferred: int | None
) -> bool:
    """Whether each freed size is also an axis of the result, apart from those that others explain."""
    explained = {
        own[0][0]
        for factor, own in zip(factors, pieces, strict=True)
        if len(own) == 1 and own[0][1] == target[own[0][0]] and not factor.is_freed
    }
    named = collections.Counter(
        size for axis, size in enumerate(target) if axis not in (*explained, inferred)
    )
    split = [each.original for each, own in zip(factors, pieces, strict=True) if each.is_freed and own[1:]]
    rest = collections.Counter(factor.original for factor in factors if factor.is_freed) - named
    inferred_size = 1 if inferred is None else target[inferred]
    return any(size in named for size in split) and inferred_size % math.prod(rest.elements()) == 0


def _split(sweep: Sweep, factor: Size, pieces: Sequence[tuple[int, int]], inferred: int | None) -> list[Size]:
    """One piece follows the size. By default it is the number of windows, and else their size."""
    sizes = [number(amount) for _, amount in pieces]
    if factor.is_fixed:
        return sizes
    places = [axis for axis, _ in pieces]
    choice, key = sweep.choose(1 if inferred in places else len(pieces))
    free = places.index(inferred) if inferred in places else -choice
    divisor = factor.original // sizes[free].original
    require_multiple(sweep, factor, divisor)
    sizes[free] = factor / divisor
    return [size.because_of(key) for size in sizes]


def _place_unit(
    sweep: Sweep, shape: Shape, target: Sequence[int], inferred: int | None, pieces: _Pieces, index: int
) -> int:
    """The axis for a factor that was 1, and so left no trace in the shape."""
    before = next((i for i in reversed(range(index)) if pieces[i]), -1)
    after = next((i for i in range(index, len(pieces)) if pieces[i]), len(pieces))
    low = pieces[before][-1][0] if before >= 0 else -1
    high = pieces[after][0][0] if after < len(pieces) else len(target)
    if inferred is not None and low <= inferred <= high and (inferred or high <= 1 or len(target) == 2):
        return inferred
    has_batch = shape[0] == 1 and target[:1] == [1]
    slots, count = range(max(low + 1, int(has_batch)), high), after - before - 1
    if len(slots) > count == 1:
        raise RefusalError(f"a size that was 1 could be any of several axes of {list(target)}")
    if slots:
        return slots[index - before - 1 if len(slots) >= count else 0]
    neighbours = [axis for axis in (high, low if low >= 0 else high - 1) if 0 <= axis < len(target)]
    # Pixels that become rows would turn a dense layer after a flatten into a convolution.
    choice, _ = sweep.choose(len(neighbours) if count == 1 else 1, slot=1)
    return neighbours[choice] if neighbours else -1


def _find_lost_transpose(
    sweep: Sweep, shape: Shape, target: Sequence[int], result: Tensor
) -> list[int] | None:
    """Exporters write a transpose that moves only axes of size 1 as a reshape."""
    originals = get_originals(shape)
    units = [axis for axis, size in enumerate(shape) if size.is_freed and size.original == 1]
    others = [axis for axis, size in enumerate(originals) if size != 1]
    if not units or [originals[axis] for axis in others] != [size for size in target if size != 1]:
        return None
    if len(shape) != len(target) and not sweep.exported.is_from_pytorch:
        return None
    # How many larger axes come before each.
    (*gaps,) = {sum(axis < unit for axis in others) for unit in units}
    slots = {sum(size != 1 for size in target[:i]) for i, size in enumerate(target) if size == 1 and i}
    if len(gaps) != 1 or len(slots) != 1 or gaps[0] in slots:
        return None
    (slot,) = slots
    rest = [axis for axis in range(len(shape)) if axis not in units]
    place = rest.index(others[slot]) if slot < len(others) else len(rest)
    return [*rest[:place], *units, *rest[place:]]


def _undo(sweep: Sweep, shape: Shape, target: Sequence[int]) -> Shape | None:
    earlier = (before for before, _ in reversed(sweep.reshapes) if get_originals(before) == target)
    return next((before for before in earlier if multiply(before) == multiply(shape)), None)


def _reorder(shape: Shape, target: Sequence[int]) -> Shape | None:
    """For a reshape that ignores the order of the axes: the one way, if any, to share them out whole."""
    varying = [size for size in shape if not size.is_fixed]
    found = set()
    for places in itertools.product(range(len(target)), repeat=len(varying) if len(varying) <= 4 else 0):
        shares = [
            multiply(size for size, place in zip(varying, places, strict=False) if place == axis)
            for axis in range(len(target))
        ]
        pairs = list(zip(shares, target, strict=True))
        if places and all(share.original and size % share.original == 0 for share, size in pairs):
            found.add(tuple(share * (size // share.original) for share, size in pairs))
    return list(found.pop()) if len(found) == 1 else None
