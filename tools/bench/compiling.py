"""Measures the command `tflower compile`, with the processes that it starts."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path


def _count_bytes(process: str) -> int:
    """What a process and its children hold."""
    total, folder = 0, Path("/proc", process)
    with contextlib.suppress(OSError):
        total += int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        total += sum(map(_count_bytes, (folder / "task" / process / "children").read_text().split()))
    return total


def _count_file_bytes(process: str) -> int:
    """Modules pass between the processes as files in memory."""
    total = 0
    with contextlib.suppress(OSError):
        for file in Path("/proc", process, "fd").iterdir():
            with contextlib.suppress(OSError):
                total += file.stat().st_size if "memfd:" in os.readlink(file) else 0
    return total


def measure_compile(*words: str | Path) -> tuple[float, int]:
    """Its seconds, and the most bytes that it was seen to hold."""
    before, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "tflower", "compile", *words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _count_bytes(str(process.pid)) + _count_file_bytes(str(process.pid)))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - before, peak
