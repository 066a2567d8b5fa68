import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from iree.compiler import ir
from test_saved_models import rewrite, split

import routes
import sample_models
import tflower
from sample_models import make_array
from tflower._compiler.driver import lower
from tflower._compiler.gpu_host import edit_host_code
from tflower._compiler.iree_tool import run_compiler
from tflower._compiler.targets import resolve_targets
from tools.bench.models import get_model
from tools.graph_builder import GraphBuilder

IMAGE = make_array(1, 11, 14, 3)


@pytest.fixture(scope="module")
def everywhere():
    return tflower.compile(sample_models.convnet(), target="cuda, vulkan,llvm-cpu")


@pytest.fixture
def saved(everywhere, tmp_path):
    everywhere.save(tmp_path / "model.vmfb")
    return tmp_path / "model.vmfb"


def to_phase(data, target, phase, **options):
    """IREE's own IR at the end of one of its phases."""
    module = tflower.import_model(data, **options)
    (resolved,) = resolve_targets(target, [], None)
    lower(module, "kernels", resolved)
    flags = [*resolved.flags, f"--compile-to={phase}", "--mlir-elide-elementsattrs-if-larger=8"]
    return run_compiler(module.to_bytecode(), flags, "the model").decode()


@pytest.mark.parametrize("target", ["vulkan", "llvm-cpu"])
def test_the_device_is_chosen_at_load(saved, convnet, target):
    model = pickle.loads(pickle.dumps(tflower.load(saved, target=target)))
    assert model.target == target
    np.testing.assert_allclose(model(IMAGE), convnet(IMAGE), atol=1e-4)


def test_without_a_choice_the_first_that_runs_is_taken(saved):
    try:
        expected = tflower.load(saved, target="cuda").target
    except tflower.UnsupportedError:
        expected = "vulkan"
    assert tflower.load(saved).target == expected


def test_the_format_lists_each_program(saved):
    programs, metadata = split(saved.read_bytes())
    assert (metadata["format"], list(metadata["targets"])) == (2, ["cuda", "vulkan", "llvm-cpu"])
    assert sum(entry["bytes"] for entry in metadata["targets"].values()) == len(programs)


def test_stock_iree_runs_the_first_program(convnet, script, tmp_path):
    tflower.compile(sample_models.convnet(), target="vulkan,llvm-cpu").save(tmp_path / "m.vmfb")
    np.save(tmp_path / "in.npy", IMAGE)
    words = ["--module=m.vmfb", "--device=vulkan", "--function=main", "--input=@in.npy", "--output=@out.npy"]
    script("iree-run-module", *words, cwd=tmp_path)
    np.testing.assert_allclose([np.load(tmp_path / "out.npy")], convnet(IMAGE), atol=1e-4)


@pytest.mark.parametrize(("target", "message"), [("vulkan", "driver for Vulkan"), ("cuda", "NVIDIA GPU")])
def test_a_missing_driver_or_device(saved, target, message):
    hidden = dict.fromkeys(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"], str(saved)) | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "tflower", "run", saved, "--target", target]
    done = subprocess.run(command, env=os.environ | hidden, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(f"cannot run .*model.vmfb on {target}: .*{message}", done.stderr)


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        ({"subgroup_sizes": [256]}, "lacks the subgroups"),
        ({"features": ["shaderBFloat16Type"]}, "lacks shaderB"),
    ],
)
def test_a_feature_that_the_device_lacks(saved, needs, message):
    targets = split(saved.read_bytes())[1]["targets"]
    rewrite(saved, targets=targets | {"vulkan": targets["vulkan"] | needs})
    with pytest.raises(tflower.UnsupportedError, match=f"on vulkan: .*{message}"):
        tflower.load(saved, target="vulkan")
    assert tflower.load(saved, target="vulkan,llvm-cpu").target == "llvm-cpu"


def test_a_file_for_another_target(convnet, cli):
    convnet.save("model.vmfb")
    assert "compiled for llvm-cpu, not for vulkan" in cli("run", "model.vmfb", "--target=vulkan", status=1)


def test_the_features_that_the_code_uses_are_recorded(tmp_path):
    g = GraphBuilder()
    data = g.build(g.op("CAST", g.input([None], "int8"), dtype="float32"))
    tflower.compile(data, target="vulkan", gpu_arch="ampere").save(tmp_path / "m.vmfb")
    needs = split((tmp_path / "m.vmfb").read_bytes())[1]["targets"]["vulkan"]
    assert "storageBuffer8BitAccess" in needs["features"]
    assert needs["subgroup_sizes"] == [32]


@pytest.mark.parametrize(
    ("gpu_arch", "expected"),
    [(None, "sm_60"), ("Hopper", "sm_80"), ("sm_90", "sm_80"), ("cuda:sm_75", "sm_75")],
)
def test_cuda_architectures(gpu_arch, expected):
    data = tflower.compile(sample_models.subtraction(), target="cuda", gpu_arch=gpu_arch)._artifact.data
    assert f".target {expected}".encode() in data
    if routes.find_ptxas():
        assert routes.assemble(data) > 0


@pytest.mark.parametrize(
    ("target", "gpu_arch"),
    [("cuda", "rdna3"), ("vulkan", "abacus"), ("llvm-cpu", "sm_80"), ("cuda", "vulkan:ampere")],
)
def test_a_wrong_architecture(target, gpu_arch):
    with pytest.raises(tflower.UnsupportedError, match=gpu_arch):
        tflower.compile(sample_models.subtraction(), target=target, gpu_arch=gpu_arch)


def test_ssd_never_waits_for_a_size():
    text = to_phase(get_model("ssd"), "vulkan", "stream")
    main = text[text.index("util.func public @main") :]
    assert "stream.resource.load" not in main
    assert main.count("stream.timepoint.await") == 1
    # It has 56 dense and 49 depthwise layers. A bias or an activation on its own would double them.
    assert main.count("stream.cmd.dispatch") < 200


def test_a_variable_is_written_before_the_call_returns():
    """The next call would overwrite the input that it is copied from."""
    g = GraphBuilder()
    total = g.op("ABS", g.input([4], name="total"))
    text = to_phase(g.build(total), "cuda", "hal", state={"total": g.subgraph.tensors[total.index].name})
    with ir.Context():
        edited = str(ir.Module.parse(edit_host_code(text.encode(), "cuda")))
    writing = edited[edited.index("@tflower_write_state") :]
    assert re.search(r"@finish\((%\w+)\).*\n.*util.global.store \1, @state.0__timepoint", writing)
