"""What the fuzzers share. Each is a script, and its test runs the first seeds."""

import argparse
import collections
import faulthandler
import itertools
import os
import random
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

import tflower

MEMORY_LIMIT = 4 << 30
HANG_SECONDS = 60


def main(attempt, make_models):
    """`attempt` gets a model and a generator, and may only raise `tflower.Error`."""
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="*", type=Path, help="further .tflite files to start from")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="how many seeds")
    parser.add_argument("--minutes", type=float, default=20, help="when to stop at the latest")
    arguments = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    warnings.simplefilter("error", RuntimeWarning)
    faulthandler.enable()
    models = make_models() + [path.read_bytes() for path in arguments.models]
    outcomes = collections.Counter()
    deadline = time.monotonic() + 60 * arguments.minutes
    for seed in itertools.islice(itertools.count(arguments.first), arguments.count):
        print(f"seed {seed}", flush=True)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            attempt(models[seed % len(models)], random.Random(seed))
            outcomes["accepted"] += 1
        except tflower.Error as error:
            outcomes[type(error).__name__] += 1
        if time.monotonic() > deadline:
            break
    print(*(f"{name}={count}" for name, count in outcomes.items()))


def run_briefly(script, count):
    """In a process of its own, so that a crash is a failure with its seed. Returns the outcomes."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, script, f"--count={count}"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout[-20:] + done.stderr
    return {word.partition("=")[0] for word in done.stdout.splitlines()[-1].split()}
