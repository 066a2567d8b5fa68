"""A layer that misses its kernel is still right, only several times slower. So these name the kernel."""

import json
from pathlib import Path

import pytest

import sample_models
import tflower
from tools.graph_builder import GraphBuilder, get_window_options

CPUS = {
    "avx2": "--iree-llvmcpu-target-triple=x86_64-linux-gnu --iree-llvmcpu-target-cpu=x86-64-v3",
    "vnni": "--iree-llvmcpu-target-triple=x86_64-linux-gnu --iree-llvmcpu-target-cpu=cascadelake",
    "neon": "--iree-llvmcpu-target-triple=aarch64-linux-gnu --iree-llvmcpu-target-cpu=neoverse-n1",
}


def quantized(dtype, depth=16):
    def build(g, _):
        x = g.input([1, None, None, depth], dtype, quantization=(0.02, 0))
        return g.op("CONV_2D", x, *g.quantized_parameters(x, (16, 3, 3, depth), 0), **get_window_options())

    return build


def layer_norm(g, x):
    centred = g.op("SUB", x, g.op("MEAN", x, [3], keep_dims=True))
    spread = g.op("ADD", g.op("MEAN", g.op("SQUARE", centred), [3], keep_dims=True), 1e-3)
    return g.op("MUL", centred, g.op("RSQRT", spread))


LAYERS = {
    "matmul": lambda g, x: g.conv(x, 24),
    "convolution": lambda g, x: g.conv(x, 24, size=3, stride=2),
    "convolution, int8": quantized("int8"),
    "convolution, int16": quantized("int16"),
    "convolution, sums of 64 bits": quantized("int16", depth=256),
    "winograd": lambda g, x: g.conv(x, 24, size=3),
    "depthwise": lambda g, x: g.depthwise(x),
    "pool": lambda g, x: g.pool("MAX_POOL_2D", x),
    "chain": lambda g, x: g.conv(g.depthwise(g.conv(x, 64)), 16),
    "batch_matmul": lambda g, x: g.op("BATCH_MATMUL", g.input([None, None, 8]), g.input([None, 8, None])),
    "batch_matmul, of one": lambda g, x: g.op("BATCH_MATMUL", g.input([None, None]), g.input([None, None])),
    "reduce": lambda g, x: g.op("SUM", x, [1]),
    "normalize, softmax": lambda g, x: g.op("SOFTMAX", x, beta=1.0),
    "normalize, layer norm": layer_norm,
    "transpose": lambda g, x: g.op("TRANSPOSE", x, [0, 3, 1, 2]),
}


def list_kernels(build, **options):
    g = GraphBuilder()
    return tflower.inspect(g.build(build(g, g.input([1, None, None, 16]))), kernels=True, **options).kernels


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("case", LAYERS)
def test_each_generator_is_chosen(case, cpu):
    entries = list_kernels(LAYERS[case], iree_flags=CPUS[cpu].split())
    assert {entry.kernel for entry in entries if entry.work != "map"} == {case.partition(",")[0]}


def test_maps_share_a_kernel():
    (entry,) = list_kernels(lambda g, x: g.op("TANH", g.op("ADD", x, 1.0)))
    assert (entry.work, entry.kernel, entry.layer) == ("map", "map", "operator 1 (TANH, 't3')")


@pytest.mark.parametrize("case", LAYERS)
def test_the_generators_of_a_gpu(case):
    others = {"winograd": {"convolution"}, "chain": {"matmul", "depthwise"}, "batch_matmul": {"matmul"}}
    others |= {
        "batch_matmul, of one": {"matmul"},
        "transpose": {"threads"},
        "convolution, sums of 64 bits": {"threads"},
    }
    entries = list_kernels(LAYERS[case], target="cuda")
    assert {entry.kernel for entry in entries if entry.work != "map"} == others.get(
        case, {case.partition(",")[0]}
    )


@pytest.mark.parametrize(
    ("build", "layer", "reason"),
    [
        (
            lambda g, x: g.pool("MAX_POOL_2D", g.input([1, 8, 8, None])),
            "MAX_POOL_2D",
            "dynamic number of channels",
        ),
        (lambda g, x: g.op("SUM", g.input([None, 4], "float64"), [1]), "SUM", "only in float32"),
    ],
)
def test_a_miss_says_why(build, layer, reason):
    (miss,) = [entry for entry in list_kernels(build) if entry.kernel is None]
    assert layer in miss.layer
    assert reason in miss.reason


def test_the_command(cli):
    Path("m.tflite").write_bytes(sample_models.convnet())
    assert "depthwise convolution  operator 1 (DEPTHWISE_CONV_2D" in cli("inspect", "m.tflite", "--kernels")
    record = json.loads(cli("inspect", "m.tflite", "--kernels", "--target", "vulkan", "--json"))
    assert {entry["kernel"] for entry in record["kernels"]} == {"convolution", "depthwise"}
    assert json.loads(cli("inspect", "m.tflite", "--json"))["kernels"] is None
    assert "--kernels" in cli("inspect", "m.tflite", "--target", "cuda", status=2)
    assert "choose one" in cli("inspect", "m.tflite", "--kernels", "--target", "cuda,vulkan", status=1)
