"""Show a model's signatures and operators, and its output shapes as formulas."""

import argparse

from . import options
from .outcome import Outcome

NAME = "inspect"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_shape_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    from .._workbench.inspection import inspect

    if arguments.iree_flags:
        raise options.UsageError("inspect does not compile, so it takes no --iree-... options")
    result = inspect(arguments.model, **options.get_shape_options(arguments))
    return Outcome(str(result), result.to_json(), 0 if result.supported else 1)
