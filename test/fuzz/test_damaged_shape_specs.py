"""Whatever is given as the input shapes may only raise `tflower.Error`.

For 20 minutes of it: PYTHONPATH=test:tools python test/python/test_fuzz_shape_specs.py
"""

import contextlib
import functools

import numpy as np

import fuzzing
import sample_models
import tflower
from tflower._frontend.shapes.boundary import Boundary
from tflower._frontend.shapes.specs import read_spec

SIZES = [*"?hw0123", "-1", "None", "7", "64", "46341", "2147483647", "9" * 30, "{x}", "é"]
PIECES = [*"xX×*,;:=[](){}?-−+.'\" \t\n\0\\²٣\ud800", "scalar", "e9", " " * 500, "1x" * 500, *SIZES]
OBJECTS = [
    None,
    True,
    -1,
    2**70,
    1.5,
    float("nan"),
    b"1x2",
    "",
    "?",
    [],
    [[]],
    {},
    np.int8(3),
    np.ones((2, 2)),
]


@functools.cache
def get_ports(model):
    module = tflower.import_model(model)
    return module, Boundary(module).main.inputs


def write_text(shapes, rng):
    entries = []
    for name, sizes in shapes.items():
        shape = rng.choice(["x".join(sizes), ",".join(sizes), f"[{', '.join(sizes)}]"])
        entries.append(name + rng.choice(":=") + shape if len(shapes) > 1 or rng.random() < 0.5 else shape)
    text = ",".join(entries)
    for _ in range(rng.randrange(4)):
        position = rng.randrange(len(text) + 1)
        text = text[:position] + rng.choice(PIECES) * rng.randrange(3) + text[position + rng.randrange(3) :]
    return text


def make_spec(ports, rng):
    shapes = {
        port.label: [rng.choice(SIZES) if rng.random() < 0.4 else str(size) for size in port.shape or ()]
        for port in ports
    }
    if rng.random() < 0.8:
        return write_text(shapes, rng)

    def spoil(item):
        if rng.random() < 0.1:
            return rng.choice(OBJECTS)
        return [spoil(part) for part in item] if isinstance(item, list) else item

    named = {
        name if rng.random() < 0.9 else rng.choice([None, 0, b""]): spoil(s) for name, s in shapes.items()
    }
    return rng.choice([named, spoil(list(shapes.values())), *named.values()])


def attempt(model, rng):
    """Many specs go through the parser, and one on into the model."""
    module, ports = get_ports(model)
    for _ in range(50):
        with contextlib.suppress(tflower.InputError):
            for port, sizes in zip(ports, read_spec(make_spec(ports, rng), ports), strict=True):
                assert sizes is None or len(sizes) == len(port.shape)
    layout = rng.choice([None] * 6 + ["NCHW", write_text({ports[0].label: ["NCW"]}, rng)])
    module = tflower.import_model(module, make_spec(ports, rng), layout)
    tflower.PassManager.parse("builtin.module(tfl-to-tosa-pipeline)").run(module)


def make_models():
    static = sample_models.convnet((1, 8, 8, 3))
    return [sample_models.convnet(), static, sample_models.classifier(), sample_models.subtraction()]


def test_mutated_specs():
    assert fuzzing.run_briefly(__file__, 200) == {"accepted", "CompileError", "InputError"}


if __name__ == "__main__":
    fuzzing.main(attempt, make_models)
