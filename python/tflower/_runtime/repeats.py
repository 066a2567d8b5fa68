"""Repeats a call at the same sizes without IREE's machine. `lib/IREE/Repeats.cpp` is the other half."""

import ctypes
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._interface import Array
from .._system.files import allocate_aligned
from .formulas import fill_in

# Asking NumPy for an array's address takes longer than copying fewer bytes than this.
_MIN_SHARED_BYTES = 16384
# Its calls release the GIL.
_Function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)


class Plan(NamedTuple):
    """Which words of a function's record take which addresses."""

    words: int
    inputs: list[list[int]]
    outputs: list[int]
    # What each check says when it fails.
    checks: list[str]
    # The word for the working memory, and its bytes, unless the program keeps that itself.
    memory: list[int] | None = None


def read_plan(reflection: Mapping[str, str]) -> Plan | None:
    text = reflection.get("tflower.repeats")
    return Plan(**json.loads(text)) if text else None


class Record:
    """The arguments of one call, as its program writes them. The first word stays 0 unless that runs."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.words = (ctypes.c_int64 * plan.words)()
        # Those of the results.
        self.shapes: list[tuple[int, ...]] = []


class Repeater:
    """Makes the last call that wrote `record` again. It holds only until IREE runs anything else."""

    def __init__(self, record: Record, inputs: Sequence[Array], dtypes: Sequence[np.dtype[Any]]) -> None:
        plan, self._words = record.plan, record.words
        self._run = _Function(self._words[0])
        self._checks = plan.checks
        self._copied: list[tuple[int, Array]] = []
        self._shared: list[tuple[int, int]] = []
        for position, (array, words) in enumerate(zip(inputs, plan.inputs, strict=True)):
            if array.nbytes >= _MIN_SHARED_BYTES and array.flags.c_contiguous:
                self._shared += [(position, word) for word in words]
            elif words:
                self._copied.append((position, self._lend(words, array.shape, array.dtype)))
        # A large result is written straight to a new array, and then the pages of this one are never used.
        self._results = [
            (self._lend([word], shape, dtype), word)
            for word, shape, dtype in zip(plan.outputs, record.shapes, dtypes, strict=True)
        ]
        if plan.memory:
            word, size = plan.memory
            self._memory = np.asarray(allocate_aligned(size))
            self._words[word] = self._memory.ctypes.data

    def _lend(self, words: Sequence[int], shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
        array = np.empty(shape, dtype)
        for word in words:
            self._words[word] = array.ctypes.data
        return array

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        words = self._words
        for position, memory in self._copied:
            memory[...] = inputs[position]
        for position, word in self._shared:
            words[word] = inputs[position].ctypes.data
        results = []
        for memory, word in self._results:
            if memory.nbytes >= _MIN_SHARED_BYTES:
                memory = np.empty(memory.shape, memory.dtype)
                words[word] = memory.ctypes.data
            results.append(memory)
        if failed := self._run(words):
            raise InputError(fill_in(self._checks[failed - 1], [array.shape for array in inputs]))
        return [each.copy() if each.nbytes < _MIN_SHARED_BYTES else each for each in results]
