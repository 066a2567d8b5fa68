import subprocess
from pathlib import Path

import sample_models
import tflower

BUILD = Path(__file__).parents[3] / "build"


def test_a_tool_outside_the_tree(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("cmake", "--install", BUILD, "--component", "Development", "--prefix", tmp_path / "prefix")
    options = [f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", "-DCMAKE_CXX_COMPILER=clang++-22"]
    options += ["-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-22", "-DCMAKE_C_COMPILER=clang-22", "-GNinja"]
    run("cmake", "-S", Path(__file__).with_name("out_of_tree"), "-B", "tool", *options)
    run("cmake", "--build", "tool")
    (tmp_path / "model.mlir").write_text(str(tflower.import_model(sample_models.convnet())))
    assert run("tool/list-layers", "model.mlir").split() == ["layer.contraction", "layer.window"]
