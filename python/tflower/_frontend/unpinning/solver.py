"""Looks for the reading of a model's constants under which all its layers fit together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import pads
from .exported import Exported
from .plan import Plan, RefusalError, Shape
from .rules import follow_layer
from .sizes import Key, Size
from .sweep import Reading, Sweep, UnlikeSizesError

# How many of the choices before a refusal are tried another way.
_MAX_CHOICES = 4


@dataclass(frozen=True)
class _Outcome:
    sweep: Sweep
    # What stopped the sweep, at its position.
    refusal: RefusalError | None


def solve(exported: Exported, inputs: Sequence[Shape], has_batch: bool) -> Plan:
    outcome = _settle(exported, inputs, Reading(), has_batch)
    while refusal := outcome.refusal:
        sweep, reading = outcome.sweep, outcome.sweep.reading
        others = (
            _settle(exported, inputs, replace(reading, choices=reading.choices | {key: choice}), has_batch)
            for key in sorted(refusal.causes, reverse=True)[:_MAX_CHOICES]
            for choice in range(sweep.alternatives.get(key, 0))
            if choice != reading.choices.get(key, 0)
        )
        better = next(
            (each for each in others if not each.refusal or each.sweep.position > sweep.position), None
        )
        if not better and not isinstance(refusal, UnlikeSizesError):
            raise RefusalError(f"{sweep.plan.label}: {refusal}")
        tolerant = replace(reading, tolerated=reading.tolerated | {sweep.position})
        outcome = better or _settle(exported, inputs, tolerant, has_batch)
    _refuse_constant_outputs(outcome.sweep)
    return outcome.sweep.plan


def _refuse_constant_outputs(sweep: Sweep) -> None:
    """Some detectors return their anchors."""
    plan, exported = sweep.plan, sweep.exported
    freed = {
        size.original: size for each in exported.outputs for size in plan.get_shape(each) if size.is_freed
    }
    for tensor in exported.outputs:
        for size in plan.get_shape(tensor) if tensor not in exported.activations else ():
            if size.is_fixed and size.original > 1 and size.original in freed:
                raise RefusalError(
                    f"output {tensor.name!r} is a constant of {size} elements, where another would have "
                    f"{freed[size.original]}; --outputs can leave it out"
                )


def _settle(exported: Exported, inputs: Sequence[Shape], reading: Reading, has_batch: bool) -> _Outcome:
    """Sweeps until no open size has anything more to learn."""
    reading = replace(reading, aliases=dict(reading.aliases), bindings={}, guessed=set())
    while True:
        sweep, refusal = Sweep(exported, inputs, reading), None
        try:
            for sweep.position, op in enumerate(exported.operators):
                follow_layer(sweep, op, has_batch)
        except RefusalError as error:
            refusal = error
        if sweep.new_aliases:
            reading.aliases |= sweep.new_aliases
            reading.bindings, reading.guessed = {}, set()
        elif not _bind(sweep, is_complete=refusal is None):
            return _Outcome(sweep, refusal)


def _bind(sweep: Sweep, is_complete: bool) -> bool:
    """Takes the offers that rest on nothing undecided, or else the first one."""
    offers = (is_complete and pads.offer_multiples(sweep)) or sweep.offers
    if is_complete and not offers:
        offers = _offer_input_sizes(sweep)
        sweep.reading.guessed.update(key for key, _ in offers)
    firm = [offer for offer in offers if not sweep.get_loose(offer[1])]
    for key, size in firm or offers[:1]:
        sweep.settle(size)
        sweep.reading.bindings.setdefault(key, size)
    return bool(offers)


def _offer_input_sizes(sweep: Sweep) -> list[tuple[Key, Size]]:
    """An output that had the size of an input keeps it."""
    offers = []
    for shape in map(sweep.plan.get_shape, sweep.exported.outputs):
        for axis, size in enumerate(shape):
            targets = [
                other
                for sizes in sweep.inputs
                for i, other in enumerate(sizes)
                if other.is_freed
                and (
                    other.origins == size.origins if size.is_freed else (i, len(sizes)) == (axis, len(shape))
                )
            ]
            offers += [offer for target in targets[:1] for offer in sweep.solve(size, target)]
    return offers
