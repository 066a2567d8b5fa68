"""Evaluates the size formulas that compiled checks carry in their messages."""

import ast
import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

Shapes = Sequence[Sequence[int]]

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.GtE: operator.ge,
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

    def visit(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.Subscript(ast.Name(name), axis):
                return shapes[int(name.removeprefix("input"))][visit(axis)]
            case ast.UnaryOp(ast.USub(), operand):
                return -visit(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return int(_OPERATORS[type(op)](visit(left), visit(right)))
            case ast.Call(ast.Name("min" | "max" as name), arguments):
                return (min if name == "min" else max)(map(visit, arguments))
            case ast.IfExp(test, chosen, other):
                return visit(chosen if visit(test) else other)
        raise ValueError(f"not a size formula: {formula}")

    return visit(_parse(formula))


@functools.lru_cache(maxsize=4096)
def _parse(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body
