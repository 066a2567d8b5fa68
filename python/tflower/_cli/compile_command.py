"""Compile a model into a .vmfb file, or print one of its stages."""

import argparse
import sys
from pathlib import Path

from .._compiler import STAGES, compile, lower
from .._files import replacing
from .._sources import import_model
from .._targets import Target
from . import options

NAME = "compile"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .tflite or .mlir file")
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="default: the model's name with .vmfb, in this folder; with --emit, standard output",
    )
    parser.add_argument("--emit", choices=STAGES, help="stop at this stage, and write its IR")
    options.add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output or ("-" if arguments.emit else f"{Path(arguments.model).stem}.vmfb")
    options.refuse_to_overwrite(output, arguments.model)
    if arguments.emit:
        module = import_model(arguments.model)
        lower(module, arguments.emit, Target(arguments.target, arguments.iree_flags))
        data = module.to_bytecode() if output.endswith(".mlirbc") else str(module).encode()
    else:
        data = compile(arguments.model, **options.get_compile_options(arguments))._artifact.data

    if output == "-":
        sys.stdout.buffer.write(data)
    else:
        with replacing(output) as file:
            file.write(data)
    return 0
