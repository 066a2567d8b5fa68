"""Unpinning a damaged model, or any of its sizes, may only raise `tflower.Error`.

For 20 minutes of it: PYTHONPATH=.:test/support python test/fuzz/test_damaged_static_models.py
"""

from test_damaged_models import change_bytes, change_fields

import fuzzing
import sample_models
import tflower
from pinning import pin
from random_graphs import RandomGraph
from tflower._frontend.tflite.reader import read_model


def make_models():
    graphs = [RandomGraph(seed, is_quantized=seed % 4 == 3) for seed in range(24)]
    return [sample_models.segmenter(), *(pin(graph.model, graph.calls[0]) for graph in graphs)]


def attempt(model, rng):
    shapes = [tensor.shape or [] for tensor in read_model(model).subgraphs[0].inputs]
    free = [[rng.choice([size, None]) for size in shape] for shape in shapes]
    damaged = rng.choice([change_bytes, change_fields, lambda data, _: data])(model, rng)
    tflower.unpin(damaged, free)


def test_mutated_static_models():
    assert fuzzing.run_briefly(__file__, 200) >= {"accepted", "CompileError", "ModelFileError"}


if __name__ == "__main__":
    fuzzing.main(attempt, make_models)
