"""IREE's real CUDA driver, over a stand-in for NVIDIA's that checks each call and runs no kernel."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import routes
import tflower
from tools.bench.models import get_model
from tools.graph_builder import GraphBuilder


class Launch(NamedTuple):
    kernel: str
    blocks: int


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """As in a container, there is no `libcuda.so`."""
    folder = tmp_path_factory.mktemp("driver")
    source = Path(routes.__file__).with_name("stand_in_cuda") / "Driver.cpp"
    options = ["-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["g++", *options, source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def on_cuda(driver, python, tmp_path, monkeypatch):
    """Runs code that has `model` without breaking a rule. Returns what it printed, and the driver's log."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver))
    monkeypatch.setenv("CUDA_LOG", str(tmp_path / "log"))

    def run(source, *lines, **options):
        (tmp_path / "log").write_text("")
        model = tflower.compile(source, target="cuda", **options)
        routes.assemble(model._artifact.data)
        model.save(tmp_path / "m.vmfb")
        start = [
            "import numpy as np, threading, tflower",
            "model, zeros = tflower.load('m.vmfb'), lambda *shape: np.zeros(shape, model.inputs[0].dtype)",
            "def mark(): print('mark', file=open('log', 'a'))",
        ]
        printed = python("\n".join([*start, *lines]))
        log = (tmp_path / "log").read_text()
        assert "broken" not in log
        return printed, log

    return run


def get_launches(log):
    entries = (line.split() for line in log.strip().splitlines())
    return [Launch(entry[1].split("_")[0], int(entry[2])) for entry in entries if entry[0] == "launch"]


def build_convolution(depth, channels, size):
    g = GraphBuilder()
    return g.build(g.conv(g.input([1, None, None, depth]), channels, size, activation="RELU"))


def build_copy(dtype="float32"):
    g = GraphBuilder()
    return g.build(g.op("RESHAPE", g.input([None, 2], dtype), [-1]))


def test_a_convolution_is_one_launch_of_few_blocks(on_cuda):
    _, log = on_cuda(build_convolution(64, 64, 3), "model(zeros(1, 128, 128, 64))")
    (launch,) = get_launches(log)
    assert launch.kernel == "convolution"
    assert 100 <= launch.blocks <= 4096


def test_a_large_product_reuses_what_it_reads(on_cuda):
    g = GraphBuilder()
    source = g.build(g.op("BATCH_MATMUL", g.input([1, None, None]), g.input([1, None, None])))
    size = 4096
    calls = [
        f"model(zeros(1, {size + i}, 64), zeros(1, 64, {size + j}))" for i, j in [(0, 0), (1, 0), (0, 1)]
    ]
    launches = get_launches(on_cuda(source, *calls)[1])
    whole, taller, wider = (launch.blocks for launch in launches if launch.kernel == "matmul")
    # One more row adds a row of tiles. In each step of the depth, a tile reads its rows and columns once.
    rows, columns = size / (wider - whole), size / (taller - whole)
    assert whole * rows * columns == size * size
    assert rows * columns / (rows + columns) >= 16


def test_the_windows_of_a_large_convolution_are_not_stored(on_cuda):
    _, log = on_cuda(build_convolution(32, 16, 9), "model(zeros(1, 1024, 1024, 32))")
    assert get_launches(log) == [Launch("convolution", 1024 * 1024 // 128)]
    assert (
        max(int(line.split()[1]) for line in log.splitlines() if "allocate" in line)
        < 2 * 1024 * 1024 * 32 * 4
    )


def test_more_blocks_than_one_dimension_takes(on_cuda):
    g = GraphBuilder()
    _, log = on_cuda(g.build(g.op("ABS", g.input([None]))), "model(zeros(128 * 65535 + 1))")
    assert get_launches(log) == [Launch("threads", 65536)]


def test_empty_tensors_launch_nothing(on_cuda):
    g = GraphBuilder()
    x = g.input([None, 4])
    # The last is left to IREE.
    source = g.build(g.op("SOFTMAX", x, beta=1.0), g.op("REDUCE_PROD", x, [1]))
    printed, log = on_cuda(
        source, "print([y.shape for y in model(zeros(0, 4))])", "mark()", "model(zeros(3, 4))"
    )
    assert printed == "[(0, 4), (0,)]\n"
    assert [len(get_launches(part)) for part in log.split("mark")] == [0, 2]


def test_other_threads_call_and_close(on_cuda):
    _, log = on_cuda(
        build_convolution(4, 8, 1),
        "model(zeros(1, 2, 2, 4))",
        "for work in [lambda: model(zeros(1, 50, 2, 4)), model.reset]:",
        "    thread = threading.Thread(target=work); thread.start(); thread.join()",
    )
    assert len(get_launches(log)) == 2


def test_a_call_that_lacks_memory_harms_no_later_one(on_cuda):
    g = GraphBuilder()
    source = g.build(g.op("ADD", g.input([None, 1], "int64"), g.input([1, None], "int64")))
    printed, _ = on_cuda(
        source,
        "try: model(zeros(40000, 1), zeros(1, 40000))",
        "except tflower.InputError as error: print(error)",
        "print(model(zeros(2, 1), zeros(1, 3))[0].shape)",
    )
    assert printed.startswith("there is not enough memory")
    assert printed.endswith("(2, 3)\n")


def test_later_calls_allocate_nothing(on_cuda):
    calls = [f"model(zeros(1, {height}, 256, 3))" for height in (256, 256, 100, 263)]
    _, log = on_cuda(get_model("unet"), calls[0], "mark()", *calls[1:])
    first, later = log.split("mark")
    assert "allocate" in first
    assert "allocate" not in later
    assert len(get_launches(later)) == 3 * len(get_launches(first))


def test_state_stays_on_the_device(on_cuda):
    g = GraphBuilder()
    x, total = g.input([1]), g.input([1000], name="total")
    added = g.op("ADD", total, x)
    source = g.build(added, g.op("SUM", added, [0]))
    state = {"total": g.subgraph.tensors[added.index].name}
    _, log = on_cuda(source, "model(zeros(1))", "mark()", "model(zeros(1))", state=state)
    copies = [line for line in log.split("mark")[1].splitlines() if line.startswith(("copy up", "copy down"))]
    assert copies == ["copy up 4", "copy down 4"]


@pytest.mark.parametrize("dtype", ["float32", "uint8", "bool"])
def test_arrays_come_and_go_through_dlpack(on_cuda, dtype):
    printed, log = on_cuda(
        build_copy(dtype),
        "from tflower._runtime.gpu.arrays import SharedArray",
        f"(y,) = model.call_on_device(np.eye(2, dtype='{dtype}'))",
        "shared = SharedArray(y.__dlpack__())",
        "print(y, y.__dlpack_device__(), shared.shape, shared.dtype)",
        "del shared",
        "class Foreign:",
        "    # The stand-in reaches the host's memory, if the capsule says that it is the device's.",
        "    def __init__(self, array): self.array = array",
        "    def __dlpack_device__(self): return 2, 0",
        "    def __dlpack__(self, stream):",
        "        capsule = self.array.__dlpack__()",
        "        tflower._runtime.gpu.arrays._open_capsule(capsule, b'dltensor').contents.device[0] = 2",
        "        return capsule",
        "x = np.ones((3, 2), y.dtype)",
        "print(model(Foreign(x[1:]))[0].sum(), np.asarray(y).sum())",
        "for bad in [x[::2], x.astype('int16'), x.ravel()]:",
        "    try: model(Foreign(bad))",
        "    except tflower.InputError as error: print(error)",
    )
    shown, sums, strided, typed, shaped = printed.splitlines()
    assert shown == f"<tflower.DeviceArray 4 {dtype}> (2, 0) (4,) {dtype}"
    assert list(map(float, sums.split())) == [4, 2]
    assert "'t0' cannot be read: it is on the GPU and not contiguous" in strided
    assert f"takes {dtype}, but got int16" in typed
    assert "takes shape ?x2, but got 6" in shaped
    assert log.count("copy down") == 2
