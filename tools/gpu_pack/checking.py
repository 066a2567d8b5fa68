"""Checks cases in processes of their own, since a fault on a GPU can end or spoil a process."""

import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from .cases import Case

PASSED = "passed"
NOT_REACHED = "not reached in time"


def _work(paths: Sequence[Path], target: str, results: Connection) -> None:
    for path in paths:
        try:
            case = Case(path)
            case.check(case.load(target))
        except Exception as error:
            return results.send(f"{type(error).__name__}: {' '.join(str(error).split())[:600]}")
        results.send(PASSED)


def _check_in_turn(paths: Sequence[Path], target: str, seconds: float) -> list[str]:
    deadline = time.monotonic() + seconds
    outcomes: list[str] = []
    while len(outcomes) < len(paths) and time.monotonic() < deadline:
        results, sender = multiprocessing.Pipe(duplex=False)
        arguments = (paths[len(outcomes) :], target, sender)
        worker = multiprocessing.get_context("spawn").Process(target=_work, args=arguments)
        worker.start()
        sender.close()
        while len(outcomes) < len(paths) and time.monotonic() < deadline:
            try:
                outcomes.append(results.recv() if results.poll(seconds / 2) else "it did not finish")
            except EOFError:
                worker.join()
                outcomes.append(f"the process ended with status {worker.exitcode}")
            if outcomes[-1] != PASSED:
                break
        worker.kill()
        worker.join()
    return outcomes + [NOT_REACHED] * (len(paths) - len(outcomes))


def check(paths: Sequence[Path], target: str, processes: int, seconds: float) -> dict[str, str]:
    """What became of each case, by its name. None starts after `seconds`, or takes over half of that."""
    shares = [paths[start::processes] for start in range(processes)]
    with ThreadPoolExecutor(processes) as pool:
        outcomes = pool.map(lambda share: _check_in_turn(share, target, seconds), shares)
        return {
            path.stem: outcome
            for share, each in zip(shares, outcomes, strict=True)
            for path, outcome in zip(share, each, strict=True)
        }
