"""Keeps a thread that waits for IREE's workers from stalling them.

IREE's waiter spins until the worker that woke it has left the wake-up call. Where no core is free, Linux
gives the waiter that worker's core, and the spin lasts a whole time slice. A batch thread never preempts.
"""

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def without_preempting() -> Iterator[None]:
    """A thread whose owner has chosen a policy keeps it."""
    is_changed = _change_policy(os.SCHED_OTHER, os.SCHED_BATCH)
    try:
        yield
    finally:
        if is_changed:
            _change_policy(os.SCHED_BATCH, os.SCHED_OTHER)


def _change_policy(old: int, new: int) -> bool:
    # A sandbox may forbid it.
    with contextlib.suppress(OSError):
        if os.sched_getscheduler(0) == old:
            os.sched_setscheduler(0, new, os.sched_param(0))
            return True
    return False
