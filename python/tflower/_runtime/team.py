"""The block of memory in which a program's threads meet. `lib/IREE/Team.cpp` is the other half.

The program starts its helpers itself, once it has work that is worth it. They never run Python.
"""

import ctypes
import mmap

# The program's function that takes the address of a block, and the number of threads.
SET_TEAM = "tflower.set_team"
MAX_THREADS = 64

# Its calls keep the GIL, so that an exiting Python cannot end a thread inside one.
_libc = ctypes.PyDLL(None)
_FUNCTIONS = ("pthread_create", "sem_post", "sem_wait", "sched_yield", "clock_gettime")


class _Seat(ctypes.Structure):
    _fields_ = (
        ("_work", ctypes.c_int64 * 3),
        ("thread", ctypes.c_int64),
        ("_own", ctypes.c_int64 * 4),
        ("semaphore", ctypes.c_int64 * 8),
    )


class _Block(ctypes.Structure):
    _fields_ = (
        ("threads", ctypes.c_int64),
        ("is_over", ctypes.c_int64),
        ("profile", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * len(_FUNCTIONS)),
        ("_step", ctypes.c_int64 * 3),
        ("record", ctypes.c_void_p),
        ("_own", ctypes.c_int64 * 20),
        ("seats", _Seat * MAX_THREADS),
    )


class Team:
    def __init__(self, threads: int) -> None:
        self._block = _Block.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Block), mmap.MAP_PRIVATE))
        self._block.threads = threads
        self._block.functions[:] = [ctypes.cast(getattr(_libc, name), ctypes.c_void_p) for name in _FUNCTIONS]
        self._seats = self._block.seats[1:threads]
        for seat in self._seats:
            _libc.sem_init(seat.semaphore, 0, 0)
        self.address = ctypes.addressof(self._block)

    def time_steps(self, count: int) -> "ctypes.Array[ctypes.c_int64]":
        """From now on, the program sums the nanoseconds of each of its `count` steps in the result."""
        self._times = (ctypes.c_int64 * count)()
        self._block.profile = ctypes.addressof(self._times)
        return self._times

    def set_record(self, words: "ctypes.Array[ctypes.c_int64] | None") -> None:
        """Where a program that can be repeated is to write its arguments."""
        self._block.record = ctypes.addressof(words) if words else None

    def dismiss(self) -> None:
        """Ends the helpers. That has to happen before their code is unloaded."""
        self._block.is_over = 1
        for seat in self._seats:
            if seat.thread:
                _libc.sem_post(seat.semaphore)
                _libc.pthread_join(ctypes.c_void_p(seat.thread), None)
