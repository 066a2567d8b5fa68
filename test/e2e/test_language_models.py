"""A prompt and then single tokens, with the cache kept in the model, against LiteRT passing it in and out."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import language_models
import routes
import tflower
from language_models import PROMPT, VOCABULARY
from oracle import model_tolerance

STATE = "kv_cache_*"
KINDS = {"float": {}, "int8": {"axis": 0}, "int4": {"bits": 4, "block": 32}}


def converse(call, length):
    """The logits of each step. The last ones skip ahead, to the end of the cache."""
    tokens = np.random.default_rng(0).integers(0, VOCABULARY, (1, length), "int32")
    call(f"prefill_{PROMPT}", tokens=tokens[:, :PROMPT], input_pos=np.arange(PROMPT, dtype="int32"))
    positions = [*range(PROMPT, PROMPT + 10), length - 2, length - 1]
    return [call("decode", tokens=tokens[:, i : i + 1], input_pos=np.array([i], "int32")) for i in positions]


def converse_in_litert(data, length, resolver):
    interpreter, cache = Interpreter(model_content=data, experimental_op_resolver_type=resolver), {}

    def call(key, **inputs):
        runner = interpreter.get_signature_runner(key)
        for name, details in runner.get_input_details().items():
            inputs.setdefault(name, cache.get(name, np.zeros(details["shape"], "float32")))
        cache.update(runner(**inputs))
        return cache.pop("logits", None)

    return converse(call, length), cache


@pytest.mark.parametrize(
    ("kind", "is_grouped", "length"),
    [("float", False, 1040), ("float", True, 1028), ("int8", False, 32), ("int4", True, 32)],
)
def test_a_conversation(kind, is_grouped, length):
    data = language_models.build(length, is_grouped, **KINDS[kind])
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if kind == "int4" else OpResolverType.BUILTIN_REF
    expected, cache = converse_in_litert(data, length, plain)
    defaults, _ = converse_in_litert(data, length, OpResolverType.AUTO)
    for model in routes.for_each_route(data, state=STATE):
        assert [info.signature_name for info in model.inputs] == ["tokens", "input_pos"]
        steps = converse(lambda key, model=model, **inputs: model.signatures[key](**inputs), length)
        for (ours,), reference, default in zip(steps, expected, defaults, strict=True):
            slack = 2 * np.abs(default - reference).max() / np.abs(reference).max()
            model_tolerance(ours, reference, 1e-3 if kind == "float" else 0.03 + slack)
        for name, array in model.get_state().items() if kind == "float" else ():
            model_tolerance(array, cache[name])


@pytest.mark.parametrize("is_grouped", [False, True])
def test_attention_is_one_kernel(is_grouped):
    data = language_models.build(is_grouped=is_grouped, **KINDS["int4"])
    entries = [
        each
        for each in tflower.inspect(data, state=STATE, kernels=True).kernels
        if each.signature == "decode"
    ]
    kernels = [each.kernel for each in entries if each.work in ("attention", "matrix product")]
    assert kernels.count("attention") == language_models.LAYERS
    assert set(kernels) == {"attention", "matmul"}
