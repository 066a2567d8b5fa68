"""The options that several commands share."""

import argparse
import os
from typing import Any

from .._errors import ModelFileError
from .._targets import TARGETS


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="llvm-cpu", choices=TARGETS, help="default: llvm-cpu")
    parser.add_argument(
        "--no-kernels", action="store_true", help="leave every layer to IREE, without generated CPU kernels"
    )


def get_compile_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        "target": arguments.target,
        "iree_flags": arguments.iree_flags,
        "kernels": not arguments.no_kernels,
    }


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive_integer, metavar="N", help="default: every core")


def positive_integer(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def refuse_to_overwrite(output: str, *inputs: str) -> None:
    for path in inputs:
        if os.path.exists(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise ModelFileError(f"the output {output} would overwrite the input; choose another with -o")
