"""Makes a pack of a few cases, and runs it on software Vulkan with a Python that has no packages."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu") / "pack"
    version = "{}.{}".format(*sys.version_info)
    command = [ROOT / "tools/gpu-pack", folder, version, "test/e2e/test_gpu_kernels.py::test_windows"]
    subprocess.run(command, check=True, env=os.environ | {"TFLOWER_TIMED": "softmax attention"})
    return folder


def run(pack, *options):
    command = [sys.executable, "-I", "-S", pack, "--target", "vulkan", *options]
    done = subprocess.run(command, cwd=pack.parent, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done, json.loads((pack.parent / "gpu-report.json").read_text())


def test_it_checks_and_times(pack):
    done, report = run(pack, "--only", "windows|softmax")
    assert done.returncode == 0, done.stdout
    names = ["softmax", "gpu_kernels_windows_5_-0", "gpu_kernels_windows_8_-0"]
    assert report["checks"] == {"vulkan": dict.fromkeys(names, "passed")}
    assert list(report["times"]["vulkan"]["softmax"]) == ["steady", "changing"]


def test_a_wrong_number_fails_its_case_alone(pack):
    with tarfile.open(pack / "cases.tar.xz") as archive:
        files = {each.name: archive.extractfile(each).read() for each in archive if "windows" in each.name}
    name = min(files)
    arrays = dict(np.load(io.BytesIO(files[name])))
    arrays["output_1_0"][-1] += 0.01
    np.savez(changed := io.BytesIO(), **arrays)
    with tarfile.open(pack / "cases.tar.xz", "w:xz") as archive:
        for each, data in (files | {name: changed.getvalue()}).items():
            entry = tarfile.TarInfo(each)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))

    done, report = run(pack, "--no-timing")
    assert done.returncode == 1
    assert (
        "FAILED on vulkan: gpu_kernels_windows_5_-0: AssertionError: inputs of [(2, 6, 7, 5)]" in done.stdout
    )
    assert report["checks"]["vulkan"]["gpu_kernels_windows_8_-0"] == "passed"
