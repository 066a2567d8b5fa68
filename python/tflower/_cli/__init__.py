"""The `tflower` command. Its exit status is 0 when done, 1 when refused, and 2 for wrong usage."""

import argparse
import os
import sys
from collections.abc import Sequence

from .. import __version__
from .._errors import Error
from . import compile_command, run_command


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tflower", description="Compile a TensorFlow Lite model once, and run it at any input size."
    )
    parser.add_argument("--version", action="version", version=f"tflower {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (compile_command, run_command):
        command = commands.add_parser(
            module.NAME,
            help=module.__doc__,
            description=module.__doc__,
            epilog="Options of the form --iree-NAME[=VALUE] go to IREE's compiler.",
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    arguments = _build_parser().parse_args([word for word in words if not word.startswith("--iree-")])
    arguments.iree_flags = [word for word in words if word.startswith("--iree-")]
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except Error as error:
        print(f"tflower: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
