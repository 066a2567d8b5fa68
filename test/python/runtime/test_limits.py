"""Sizes that are too large, long runs, and other threads."""

import itertools
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tflower
from routes import ROUTES
from sample_models import make_array
from tools.bench.scaling import STAGES, build_deep
from tools.graph_builder import GraphBuilder

TOO_LARGE = r"operator \d+ \({}.*2\^31 elements"
TOO_MUCH = "tensors of a call would take more than 64 GiB"


@pytest.mark.parametrize(
    "sizes", [[2**16] * 4, [2**30, 2**30, 16, 1], [2**31 - 1, 2, 1, 1], [0, 2**30, 2**30, 16]]
)
def test_sizes_from_data_cannot_overflow(sizes):
    g = GraphBuilder()
    model = tflower.compile(g.build(g.op("FILL", g.input([4], "int32"), 1.0, dtype="float32")))
    with pytest.raises(tflower.InputError, match=TOO_LARGE.format("FILL")):
        model(np.array(sizes, "int32"))
    np.testing.assert_array_equal(model(np.array([2, 1, 3, 1], "int32"))[0], np.ones((2, 1, 3, 1)))


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("llvm-cpu", ""),
        ("llvm-cpu", "--iree-opt-level=O3 --iree-opt-strip-assertions=true --iree-vm-target-index-bits=32"),
        ("vulkan", "--iree-stream-resource-index-bits=32"),
    ],
)
def test_a_broadcast_past_the_limit(target, flags):
    g = GraphBuilder()
    data = g.build(g.op("ADD", g.input([None, 1]), g.input([1, None])))
    model = tflower.compile(data, target, iree_flags=flags.split())
    with pytest.raises(tflower.InputError, match=TOO_LARGE.format("ADD")):
        model(make_array(2**16, 1), make_array(1, 2**16))
    assert model([[1], [2]], [[10, 20]])[0].tolist() == [[11, 21], [12, 22]]
    with pytest.raises(tflower.CompileError, match=TOO_LARGE.format("ADD")):
        tflower.compile(data, input_shapes=[(2**16, 1), (1, 2**15)])


def test_the_working_memory_has_a_limit():
    g = GraphBuilder()
    x = g.op("ADD", g.input([1, None, 1, 1]), g.input([1, 1, None, 1]))
    pools = [g.pool("MAX_POOL_2D", x, size, stride=1) for size in range(2, 8)]
    while len(pools) > 1:
        pools.append(g.depthwise(g.op("ADD", pools.pop(), pools.pop()), size=1))
    model = tflower.compile(g.build(*pools))
    with pytest.raises(tflower.InputError, match="more than 32 GiB of working memory"):
        model(make_array(1, 46_000, 1, 1), make_array(1, 1, 46_000, 1))
    assert model(make_array(1, 4, 1, 1), make_array(1, 1, 5, 1))[0].shape == (1, 4, 5, 1)


def add_huge_tensors(g, x, count=9):
    """They are all results, so they are alive at once."""
    return g.build(*(g.op("MUL", x, float(factor)) for factor in range(2, 2 + count)))


@pytest.mark.parametrize("route", ["kernels", "plain", "vulkan"])
def test_the_tensors_of_a_call_have_a_limit(route):
    g = GraphBuilder()
    data = add_huge_tensors(g, g.op("ADD", g.input([None, 1]), g.input([1, None])))
    model = tflower.compile(data, **ROUTES[route])
    with pytest.raises(tflower.InputError, match=TOO_MUCH):
        model(make_array(46_000, 1), make_array(1, 46_000))
    assert model([[1]], [[1, 2]])[1].tolist() == [[6, 9]]
    with pytest.raises(tflower.CompileError, match=TOO_MUCH):
        tflower.compile(data, input_shapes=[(46_000, 1), (1, 46_000)], **ROUTES[route])


def test_the_limit_covers_sizes_from_data():
    g = GraphBuilder()
    model = tflower.compile(add_huge_tensors(g, g.op("FILL", g.input([1], "int32"), 1.0, dtype="float32")))
    with pytest.raises(tflower.InputError, match=rf"operator 0 \(FILL.*{TOO_MUCH}"):
        model([2**31 - 1])
    assert model([2])[0].tolist() == [2, 2]


@pytest.mark.parametrize("route", ["kernels", "plain"])
def test_memory_that_the_system_refuses(route, python, tmp_path):
    g = GraphBuilder()
    y = g.op("SOFTMAX", g.op("ADD", g.input([None, 1]), g.input([1, None])), beta=1.0)
    tflower.compile(g.build(y), **ROUTES[route]).save(tmp_path / "m.vmfb")
    python("""
        import resource, numpy as np, pytest, tflower
        model = tflower.load("m.vmfb", threads=2)
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        with pytest.raises(tflower.InputError, match="not enough memory"):
            model(np.ones((30_000, 1), "f"), np.ones((1, 30_000), "f"))
        assert model([[1]], [[2, 2]])[0].tolist() == [[0.5, 0.5]]

        # Results that are kept use the memory up, in a call that repeats the last.
        inputs, kept = (np.ones((8192, 1), "f"), np.ones((1, 4096), "f")), []
        with pytest.raises(tflower.InputError, match="not enough memory"):
            for _ in range(16):
                kept.append(model(*inputs))
        assert len(kept) > 2
        kept.clear()
        assert model(*inputs)[0][-1, -1] == 1 / 4096
    """)


def test_a_call_releases_the_interpreter_lock(convnet):
    """With a switch interval this long, the other thread can only run during a call."""
    image, is_calling, has_seen_call = make_array(1, 2000, 2000, 3), False, threading.Event()

    def watch():
        while not has_seen_call.is_set() and time.monotonic() < deadline:
            if is_calling:
                has_seen_call.set()
            time.sleep(0.0005)

    interval, deadline = sys.getswitchinterval(), time.monotonic() + 20
    sys.setswitchinterval(100)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(watch)
            while not has_seen_call.is_set() and time.monotonic() < deadline:
                is_calling = True
                convnet(image)
                is_calling = False
    finally:
        sys.setswitchinterval(interval)
    assert has_seen_call.is_set()


def get_resident_bytes():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * resource.getpagesize()


def test_a_long_run_from_four_threads_stays_right_and_flat():
    g = GraphBuilder()
    x = g.input([None, None])
    model = tflower.compile(g.build(g.op("SUB", x, g.op("REDUCE_MAX", x, [0], keep_dims=True))), threads=1)
    cases = [(x, x - x.max(0)) for x in (make_array(n % 23 + 1, n % 17 + 1) for n in range(391))]

    def count_right(calls):
        return sum(np.array_equal(model(x)[0], y) for x, y in (cases[n % len(cases)] for n in calls))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(count_right, [range(2000)] * 4)) == 8000
        before = get_resident_bytes()
        assert sum(pool.map(count_right, [range(n, 100_000, 4) for n in range(4)])) == 100_000
    assert get_resident_bytes() - before < 4 << 20


@pytest.mark.parametrize(("dtype", "length"), [("int32", 300), ("int64", 60_000)])
def test_arithmetic_on_sizes_cannot_overflow(dtype, length):
    """Wrapped around, the start would be negative where the analysis has proven that it is not."""
    g = GraphBuilder()
    x = g.input([None])
    size = g.op("CAST", g.shape(x), dtype=dtype)
    square = g.op("MUL", size, size)
    start = g.op("MINIMUM", g.op("MUL", square, square), g.constant([1], dtype))
    model = tflower.compile(g.build(g.op("SLICE", x, start, g.constant([1], dtype))))
    with pytest.raises(tflower.InputError, match=r"operator 3 \(MUL.*overflows"):
        model(make_array(length))
    assert model([4, 5, 6])[0].tolist() == [5]


def test_int64_parameters_cannot_overflow():
    g = GraphBuilder()
    x, most = g.input([None]), 2**63 - 1
    begin, size, padding = g.input([1], "int64"), g.input([1], "int64"), g.input([1, 2], "int64")
    model = tflower.compile(g.build(g.op("SLICE", x, begin, size), g.op("PAD", x, padding)))
    for arguments in ([most], [5], [[0, 0]]), ([-most], [-1], [[0, 0]]), ([0], [1], [[most, most]]):
        with pytest.raises(tflower.InputError, match=r"SLICE|PAD"):
            model([4, 5], *arguments)
    assert [array.tolist() for array in model([4, 5], [1], [1], [[1, 0]])] == [[5], [0, 4, 5]]


def build_calls(depth, calls):
    """Each subgraph calls the next, so a small file stands for a huge model."""
    graphs = [GraphBuilder()]
    graphs += [GraphBuilder(parent=graphs[0]) for _ in range(depth)]
    for g in reversed(graphs):
        x = g.input([1])
        for _ in range(calls if g is not graphs[-1] else 0):
            x = g.op("STABLEHLO_COMPOSITE", x, decomposition_subgraph_index=g.index + 1)
        g.returns(x)
    return g.build(x)


@pytest.mark.parametrize(
    ("depth", "calls", "message"), [(19, 2, "more than 1,000,000 operators"), (33, 1, "more than 32 deep")]
)
def test_a_model_past_the_limits_is_refused_before_it_is_built(depth, calls, message, monkeypatch):
    monkeypatch.delattr("tflower._frontend.tflite.builder.inline")
    with pytest.raises(tflower.ModelFileError, match=message):
        tflower.import_model(build_calls(depth, calls))


@pytest.mark.parametrize("first", [0, len(STAGES) - 1])
def test_ctrl_c_stops_our_passes(first):
    """Its handler raises the third time, so it has to run within a pass, and not only after each."""
    module = tflower.import_model(build_deep(2000))
    tflower.PassManager.parse(f"builtin.module({','.join(STAGES[:first])})").run(module)
    before, turns = module.to_bytecode(), itertools.count(1)

    def interrupt(number, frame):
        if next(turns) == 3:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
        with pytest.raises(KeyboardInterrupt):
            tflower.PassManager.parse(f"builtin.module({','.join(STAGES[first:])})").run(module)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert module.to_bytecode() == before


def test_huge_strides_and_windows():
    def build(**window):
        g = GraphBuilder()
        return g.build(g.pool("MAX_POOL_2D", g.input([1, None, None, 1]), **window))

    image = np.arange(12, dtype="float32").reshape(1, 3, 4, 1)
    assert tflower.compile(build(stride=2**31 - 1))(image)[0].tolist() == [[[[5]]]]
    with pytest.raises(tflower.CompileError, match=r"MAX_POOL_2D.*may span at most"):
        tflower.compile(build(size=2**31 - 1), kernels=False)
