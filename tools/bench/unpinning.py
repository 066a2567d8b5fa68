"""Times each benchmark model's static export, unpinned, over its export with free sizes, on one thread."""

import tflower
from tools.bench import models
from tools.bench.benchmark import compare, make_inputs, scale
from tools.bench.report import Row, format_table
from tools.litert_runner import LiteRT

SECONDS = 8


def measure(name: str) -> Row:
    free, shape = models.get_model(name), models.SIZES[name]
    static = models.get_model(name + models.STATIC)
    unpinned = tflower.compile(static, input_shapes=models.get_free_shape(name), unpin=True)
    dynamic, litert = tflower.compile(free), LiteRT(free)
    row: Row = {"Model": name}
    for title, shapes in (
        ("At the exported size", [list(shape)]),
        ("At a smaller size", scale(shape, 0.7, 0.6)),
    ):
        calls = [make_inputs(litert, shapes)]
        row[title] = compare((unpinned, calls), (dynamic, calls), SECONDS).time
    return row


if __name__ == "__main__":
    print(format_table([measure(name) for name in models.SIZES]))
