"""Compare a model with LiteRT at several sizes, and find the first layer that differs."""

import argparse

from . import inputs, options
from .outcome import Outcome

NAME = "verify"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, "a .tflite")
    options.add_runs_option(parser)
    options.add_edit_options(parser)
    inputs.add_options(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for the random inputs; default: 0")
    parser.add_argument(
        "--reproducer",
        metavar="OUT.tflite",
        help="where to write a small model that shows a mismatch; default: ./MODEL.reproducer.tflite",
    )
    options.add_threads_option(parser)
    options.add_compile_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    from .._workbench.verification import verify

    reproducer = arguments.reproducer or options.name_after(arguments.model, ".reproducer.tflite")
    options.check_output(reproducer, arguments.model)
    result = verify(
        arguments.model,
        arguments.input_shapes,
        inputs=inputs.InputFiles(arguments) if arguments.input else None,
        seed=arguments.seed,
        reproducer=reproducer,
        threads=arguments.threads,
        signature=arguments.signature,
        **options.get_edit_options(arguments),
        **options.get_compile_options(arguments),
    )
    return Outcome(str(result), result.to_json(), 0 if result.ok else 1)
