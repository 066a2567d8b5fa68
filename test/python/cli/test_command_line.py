import json
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import sample_models
import tflower
from sample_models import make_array
from tflower._system.progress import showing_progress, working_on
from tools.graph_builder import GraphBuilder

A, B = make_array(4, 3), make_array(1, 3)


@pytest.fixture(autouse=True)
def files(cli, subtraction):
    Path("net.tflite").write_bytes(sample_models.convnet())
    subtraction.save("sub.vmfb")
    np.save("a.npy", A)
    np.save("x=y.npy", B)
    np.savez("named.npz", b=B, a=A)
    np.savez("numbered.npz", A, B)


def test_compile_writes_beside_the_user_and_forwards_flags(cli):
    words = ["--input-shapes", "-1x3x?x?", "--layout", "NCHW", "--iree-llvmcpu-target-cpu=generic"]
    record = json.loads(cli("compile", "net.tflite", *words, "--json"))
    assert record["signatures"][0]["inputs"][0]["shape"] == [None, 3, None, None]
    assert tflower.load("net.vmfb").inputs[0].shape == (None, 3, None, None)
    assert b'"features": []' in Path("net.vmfb").read_bytes()


@pytest.mark.parametrize(
    ("stage", "present", "absent"),
    [
        ("tfl", "tfl.conv_2d", "tosa."),
        ("tosa", "tosa.conv2d", '"tfl.'),
        ("linalg", "linalg.", "tosa."),
        ("kernels", "stream.executable", "tosa."),
    ],
)
def test_emit(cli, stage, present, absent):
    text = cli("compile", "net.tflite", "--emit", stage)
    assert present in text
    assert absent not in text


def test_emit_bytecode(cli):
    cli("compile", "net.tflite", "--emit", "tosa", "-o", "net.mlirbc")
    assert "tosa.conv2d" in str(tflower.import_model("net.mlirbc"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compile absent.tflite", "cannot read absent.tflite"),
        ("compile net.tflite --input-shapes 1x2x2x3 -o sub.vmfb", "DEPTHWISE_CONV_2D"),
        ("compile net.tflite --input-shapes 1x2", "NAME:SIZES"),
        ("compile net.tflite --iree-no-such-flag", "iree-no-such-flag"),
        ("compile net.tflite -o net.tflite", "would overwrite the input"),
        ("compile net.tflite -o absent/net.vmfb", "folder does not exist"),
        ("run sub.vmfb --input a.npy -o out.npz", "input 'b' is missing"),
        ("run sub.vmfb --input a.npy a.npy a.npy", "an input too many"),
        ("run sub.vmfb --input a=a.npy named.npz", "given twice"),
        ("run sub.vmfb --input c=named.npz", "has no array 'c'"),
        ("run sub.vmfb --input net.tflite", "is not a .npy file, a .npz file or an image"),
        ("run sub.vmfb --input sub.vmfb", "is not a .npy or .npz file"),
        ("run sub.vmfb --input named.npz --signature other", "no signature 'other'"),
        ("verify sub.vmfb", "compiled model"),
    ],
)
def test_a_refusal_exits_with_1_and_changes_no_file(cli, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = cli(*command.split(), status=1)
    assert error.startswith("tflower: error: ")
    assert message in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        "",
        "polish net.tflite",
        "compile",
        "compile net.tflite --emit asm",
        "compile net.tflite --emit tfl --json",
        "run sub.vmfb --threads 0",
        "run sub.vmfb --layout NCHW",
        "inspect net.tflite --iree-opt-level=O2",
        "bench net.tflite --seconds nan",
    ],
)
def test_wrong_usage_exits_with_2(cli, command):
    assert "usage: tflower" in cli(*command.split(), status=2)


@pytest.mark.parametrize(
    "words", ["a.npy x=y.npy", "b=x=y.npy --input a=a.npy", "named.npz", "numbered.npz", "a.npy b=named.npz"]
)
def test_ways_to_give_inputs(cli, words):
    assert cli("run", "sub.vmfb", "--input", *words.split(), "-o", "out.npz") == "t2: 4x3 float32\n"
    np.testing.assert_array_equal(np.load("out.npz")["t2"], A - B)


def test_run_prints_strict_json(cli):
    np.savez("odd.npz", np.float32([[1, np.inf, np.nan]]), np.zeros((1, 3), "f"))
    (output,) = json.loads(cli("run", "sub.vmfb", "--input", "odd.npz", "--json"))["outputs"]
    assert output == {"name": "t2", "dtype": "float32", "shape": [1, 3], "values": [[1, "inf", "nan"]]}


def test_run_compiles_first_and_takes_any_output_name(cli):
    g = GraphBuilder()
    x, y = g.input([None, 3]), g.tensor(name="file")
    g.add_operator("NEG", [x], [y])
    Path("neg.tflite").write_bytes(g.build(y, y))
    cli("run", "neg.tflite", "--input", "a.npy", "-o", "out.npz")
    np.testing.assert_equal(dict(np.load("out.npz")), {"file": -A, "file_1": -A})


def test_progress_shows_on_a_terminal_and_is_wiped(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "w") as stream:
        with showing_progress(stream), working_on("verifying"), working_on("compiling"):
            while b"] verifying: compiling" not in shown.read(200):
                pass
        print("end", file=stream, flush=True)
        rest = b""
        while b"end" not in rest:
            rest += shown.read(200)
    assert b"\r\x1b[Kend" in rest


def write_compiler(body):
    path = Path("stand-in").absolute()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return str(path)


def test_a_crash_in_iree_leaves_a_reproducer(cli, monkeypatch, tmp_path):
    compiler = write_compiler("echo 'the last words' >&2; kill -TERM $$")
    monkeypatch.setattr("tflower._compiler.iree_tool._find_compiler", lambda: compiler)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    error = cli("compile", "net.tflite", "--no-kernels", status=1)
    assert "crashed with SIGTERM" in error
    module = Path(shlex.split(error.splitlines()[-1])[1])
    assert "linalg." in str(tflower.import_model(module))
    assert "the last words" in module.with_name("log.txt").read_text()


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)]
)
def test_a_signal_stops_the_compiler_too(number, status):
    os.mkfifo("started")
    compiler = write_compiler("cat > /dev/null; echo $$ > started; exec sleep 600")
    code = f"""if True:
        import signal, sys
        from tflower import _cli
        from tflower._compiler import iree_tool
        signal.signal(signal.SIGINT, signal.default_int_handler)
        iree_tool._find_compiler = lambda: {compiler!r}
        sys.exit(_cli.main(["compile", "net.tflite"]))
    """
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as command:
        child = os.pidfd_open(int(Path("started").read_text()))
        command.send_signal(number)
        assert (command.wait(), command.stderr.read()) == (status, b"")
    has_ended, _, _ = select.select([child], [], [], 60)
    os.close(child)
    assert has_ended
    assert not Path("net.vmfb").exists()
