"""The ways in which the end-to-end tests compile a model."""

import importlib.util
import itertools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import tflower
from tools.gpu_pack import cases
from tools.gpu_pack.tolerances import TOLERANCES

ROUTES = {
    "kernels": {},
    "plain": {"kernels": False},
    "vulkan": {"target": "vulkan"},
    "cuda": {"target": "cuda"},
}
# The routes of the running test, and why some of them were only compiled.
selected = []
not_run = []
# With --record, where the running test writes its cases for tools/gpu-pack, less a number and the suffix.
recording = []


def find_ptxas():
    package = importlib.util.find_spec("nvidia")
    folders = [f"{folder}/cuda_nvcc/bin" for folder in package.submodule_search_locations] if package else []
    return shutil.which("ptxas") or shutil.which("ptxas", path=":".join(folders))


def assemble(data):
    """Has NVIDIA's assembler fit all the PTX of a saved model into Hopper's registers. Returns how many."""
    modules = re.findall(rb"\.version \d+\.\d+\s+\.target sm_[^\0]*", data)
    with tempfile.TemporaryDirectory() as folder:
        for text in modules:
            Path(folder, "kernel.ptx").write_bytes(text)
            command = [find_ptxas(), "-arch=sm_90", "--warn-on-spills", "--warning-as-error", "kernel.ptx"]
            subprocess.run(command, cwd=folder, check=True)
    return len(modules)


def for_each_route(source, routes=None, **options):
    """Compiles for each selected route. A missing NVIDIA GPU makes the test count as skipped, at its end."""
    for route in routes or selected:
        model = tflower.compile(source, **ROUTES[route], **options)
        if route == "cuda" and find_ptxas():
            assemble(model._artifact.data)
        if route == "cuda" and model._obstacle:
            not_run.append(model._obstacle)
            continue
        print(f"route: {route}")
        yield model


def record(source, calls, compare):
    if recording and compare in TOLERANCES.values():
        paths = (Path(f"{recording[0]}-{number}.npz") for number in itertools.count())
        cases.write(next(path for path in paths if not path.exists()), source, calls, compare.__name__)
