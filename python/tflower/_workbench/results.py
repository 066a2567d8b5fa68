"""What `verify` and `bench` return. `str()` gives the command's text, and `to_json()` its JSON."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._frontend.shapes.ports import format_spec
from .._frontend.unpinning.report import Unpinning
from .._system.text import escape, shorten
from .summaries import Result
from .tables import format_table

if TYPE_CHECKING:
    from .contract import Difference
    from .referee import Status

_MAX_LAYER = 100


@dataclass(frozen=True)
class Run:
    signature: str
    shapes: dict[str, tuple[int, ...]]
    status: Status
    """`refused` if neither side takes the inputs, and `unchecked` if LiteRT cannot be the judge."""
    note: str | None
    outputs: list[Difference]


@dataclass(frozen=True)
class Culprit:
    """The first layer that differs."""

    index: int
    layer: str
    operators: int
    """How many the reproducer has."""
    reproducer: str | None
    inputs: str | None


@dataclass(frozen=True)
class Verification(Result):
    """What `tflower.verify` found. It is true if every run matched."""

    ok: bool
    reference_kernels: bool
    """False if LiteRT has none for some operator, so that its default kernels were used."""
    runs: list[Run]
    culprit: Culprit | None
    unpinning: Unpinning | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        has_several = len({run.signature for run in self.runs}) > 1
        lines = [str(self.unpinning)] if self.unpinning else []
        for run in self.runs:
            place = f"{escape(run.signature)} at " * has_several + format_spec(run.shapes)
            status = {"mismatch": "MISMATCH", "refused": "refused by both"}.get(run.status, run.status)
            lines.append(f"{place}: {status}" + (f" ({run.note})" if run.note else ""))
            rows = [[each.name, "" if each.matches else "DIFFERS:", each.summary] for each in run.outputs]
            lines += format_table(rows, "  ")
        if culprit := self.culprit:
            lines.append(f"The first layer that differs is {culprit.layer}.")
            if culprit.reproducer and culprit.inputs:
                command = shlex.join(["tflower", "verify", culprit.reproducer, "--input", culprit.inputs])
                lines.append(
                    f"A model of {culprit.operators} operator(s) shows it, with the same options: {command}"
                )
        kernels = "reference" if self.reference_kernels else "default"
        matches = sum(run.status == "match" for run in self.runs)
        lines.append(
            f"{self.model} matches LiteRT's {kernels} kernels in {matches} of {len(self.runs)} runs."
        )
        return "\n".join(lines)


@dataclass(frozen=True)
class Timing:
    """Times are in seconds."""

    load: float
    first_call: float
    steady: list[float]
    """The median call at each of the shapes."""
    changing: float | None
    """The mean call when each has another shape than the last; None if there is only one."""
    memory: int | None
    """The bytes that loading and all the calls added to the peak of the process, if the system tells."""


@dataclass(frozen=True)
class LayerTime:
    layers: list[str]
    """Those that run as one. The first is the heaviest."""
    kernels: list[str]
    seconds: float
    share: float
    """Of the whole call."""


@dataclass(frozen=True)
class Profile:
    """Times are the mean seconds in a call."""

    threads: int
    call: float
    layers: list[LayerTime]
    """The slowest come first."""
    outside: float
    """What no kernel took: Python, copies of inputs and outputs, and the layers that are left to IREE."""

    def __str__(self) -> str:
        def format_time(seconds: float) -> list[str]:
            return [f"{seconds * 1e3:9.3f}", f"{seconds / self.call:6.1%}"]

        rows = [["       ms", " share", "kernel", "layer"]]
        for row in self.layers:
            first, *others = [shorten(layer, _MAX_LAYER) for layer in row.layers] or ["copies in a loop"]
            rows.append([*format_time(row.seconds), ", ".join(row.kernels), first])
            rows += [["", "", "", f"with {layer}"] for layer in others]
        rows.append([*format_time(self.outside), "", "outside the kernels"])
        return "\n".join([f"The layers on {self.threads} thread(s):", *format_table(rows)])


@dataclass(frozen=True)
class Benchmark(Result):
    """What `tflower.bench` measured."""

    signature: str
    threads: int
    shapes: list[dict[str, tuple[int, ...]]]
    compile_time: float
    tflower: Timing
    litert: Timing | None
    litert_problem: str | None
    unpinning: Unpinning | None = None
    cached: bool = False
    """Whether the compiled model came from the cache, so that `compile_time` is not that of a compile."""
    profile: Profile | None = None

    def __str__(self) -> str:
        sides = [self.tflower, *filter(None, [self.litert])]
        times: list[tuple[str, Sequence[float | None]]] = [
            ("load", [side.load for side in sides]),
            ("first call", [side.first_call for side in sides]),
            *(
                (f"steady, {format_spec(run)}", [side.steady[i] for side in sides])
                for i, run in enumerate(self.shapes)
            ),
            ("changing sizes", [side.changing for side in sides]),
        ]
        compiling = "compile, from the cache" if self.cached else "compile"
        rows = [["", "TFLower", "LiteRT", "ratio"], [compiling, f"{self.compile_time:.1f} s"]]
        rows += [
            _format_row(title, values, 1e3, "{:.3f} ms") for title, values in times if values[0] is not None
        ]
        if self.tflower.memory is not None:
            rows.append(_format_row("peak memory", [side.memory for side in sides], 1e-6, "{:.1f} MB"))
        heading = f"{self.model} on {self.threads} thread(s); a ratio below 1 favours TFLower"
        problem = [f"LiteRT cannot run it: {self.litert_problem}"] if self.litert_problem else []
        unpinning = [str(self.unpinning)] if self.unpinning else []
        profile = ["", str(self.profile)] if self.profile else []
        return "\n".join([*unpinning, heading, *format_table(rows), *problem, *profile])


def _format_row(title: str, values: Sequence[float | None], factor: float, form: str) -> list[str]:
    numbers = [value * factor for value in values if value is not None]
    ratio = [f"{numbers[0] / numbers[1]:.2f}"] if len(numbers) == 2 and numbers[1] else []
    return [title, *map(form.format, numbers), *ratio]
