"""Evaluates the size formulas that compiled checks carry in their messages."""

import ast
import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Shapes = Sequence[Sequence[int]]

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Div: operator.truediv,
    ast.Eq: lambda a, b: int(a == b),
    ast.GtE: lambda a, b: int(a >= b),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "bool": int,
    # As CAST does, it saturates.
    "int": lambda x: int(np.clip(np.nan_to_num(float(x), nan=2**31), -(2**31), 2**31 - 1)),
    **{name: getattr(np, name) for name in ("float32", "floor", "ceil", "rint", "sqrt")},
}


def fill_in(message: str, shapes: Shapes) -> str:
    """Replaces each `{formula}` by its value. Doubled braces are plain ones."""

    def replace(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        try:
            return str(evaluate(match[1], shapes))
        except (SyntaxError, ValueError, LookupError, ZeroDivisionError, RecursionError):
            return match[1]

    return re.sub(r"\{\{|\}\}|\{([^{}]*)\}", replace, message)


def evaluate(formula: str, shapes: Shapes) -> int:
    """The value of a formula in which `input0[1]` is `shapes[0][1]`. It is interpreted, never executed."""

    def visit(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.Constant(float(number)):
                return np.float32(number)
            case ast.Name("inf" | "nan" as name):
                return np.float32(name)
            case ast.Subscript(ast.Name(name), axis):
                return shapes[int(name.removeprefix("input"))][visit(axis)]
            case ast.UnaryOp(ast.USub(), operand):
                return -visit(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](visit(left), visit(right))
            case ast.Call(ast.Name(name), arguments):
                return _FUNCTIONS[name](*map(visit, arguments))
            case ast.IfExp(test, chosen, other):
                return visit(chosen if visit(test) else other)
        raise ValueError(f"not a size formula: {formula}")

    with np.errstate(all="ignore"):
        return int(visit(_parse(formula)))


@functools.lru_cache(maxsize=4096)
def _parse(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body
