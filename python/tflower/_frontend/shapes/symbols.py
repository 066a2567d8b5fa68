"""Gives the free input sizes short names, and rewrites formulas in them."""

import ast
import re
from collections.abc import Sequence

from .ports import Sizes

_SPACE = {4: "hw", 5: "dhw"}
# They suggest nothing about an axis, but for the batch.
_PLAIN_LETTERS = "nabefgijk"
_MAX_IMAGE_CHANNELS = 4


def _choose_letters(sizes: Sizes, layout: str | None) -> str:
    """A model may hold its channels first or last, and their number is nearly always static."""
    if layout:
        return layout.lower() if len(sizes) in _SPACE else "nca" if layout == "NCW" else _PLAIN_LETTERS
    if len(sizes) not in _SPACE:
        return _PLAIN_LETTERS
    first, last = (size if isinstance(size, int) else None for size in (sizes[1], sizes[-1]))
    if first is not None and (last is None or first <= _MAX_IMAGE_CHANNELS < last):
        return f"nc{_SPACE[len(sizes)]}"
    return _PLAIN_LETTERS if last is None else f"n{_SPACE[len(sizes)]}c"


class Symbols:
    def __init__(self, inputs: Sequence[Sizes], layouts: Sequence[str | None]) -> None:
        """A name that the user gave stays. The others end in their input's position, if several need one."""
        taken = {size for sizes in inputs for size in sizes if isinstance(size, str)}
        has_several = sum(None in sizes for sizes in inputs) > 1
        self.shapes: list[list[int | str]] = []
        for position, sizes in enumerate(inputs):
            letters = [*_choose_letters(sizes, layouts[position])][: len(sizes)]
            letters += [f"s{axis}_" for axis in range(len(letters), len(sizes))]
            self.shapes.append([])
            for size, letter in zip(sizes, letters, strict=True):
                name = f"{letter}{position if has_several else ''}"
                while name in taken:
                    name += "_"
                self.shapes[-1].append(name if size is None else size)

    def rewrite_size(self, formula: str | None) -> int | str | None:
        return int(formula) if formula and formula.isdecimal() else self.rewrite(formula)

    def rewrite(self, formula: str | None) -> str | None:
        if formula is None:
            return None
        return self._substitute(ast.unparse(_Simplifier().visit(ast.parse(formula))))

    def rewrite_message(self, message: str) -> str:
        return re.sub(
            r"\{\{|\}\}|\{([^{}]*)\}", lambda found: self._substitute(found[1] or found[0][0]), message
        )

    def _substitute(self, text: str) -> str:
        return re.sub(
            r"input(\d+)\[(\d+)\]", lambda found: str(self.shapes[int(found[1])][int(found[2])]), text
        )


class _Simplifier(ast.NodeTransformer):
    """The compiler writes `max(h - 1 == 0, h - 3 >= 0)` for what people write as `h == 1 or h >= 3`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not node.args[1:] or not all(isinstance(each, ast.Compare | ast.BoolOp) for each in node.args):
            return node
        op = ast.Or() if ast.unparse(node.func) == "max" else ast.And()
        nested = [
            each.values if isinstance(each, ast.BoolOp) and isinstance(each.op, type(op)) else [each]
            for each in node.args
        ]
        return ast.BoolOp(op, [value for values in nested for value in values])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        terms = _split_terms(node.left, True)
        sides = [[term for term, is_positive in terms if is_positive == side] for side in (True, False)]
        if ast.unparse(node.comparators[0]) != "0" or not all(sides):
            return node
        left, right = (" + ".join(f"({ast.unparse(term)})" for term in side) for side in sides)
        return ast.Compare(_parse(left), node.ops, [_parse(right)])


def _parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _split_terms(node: ast.expr, is_positive: bool) -> list[tuple[ast.expr, bool]]:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            return _split_terms(left, is_positive) + _split_terms(
                right, is_positive == isinstance(op, ast.Add)
            )
        case ast.UnaryOp(ast.USub(), operand):
            return _split_terms(operand, not is_positive)
        case ast.BinOp(ast.UnaryOp(ast.USub(), left), ast.Mult(), right):
            return [(ast.BinOp(left, ast.Mult(), right), not is_positive)]
    return [(node, is_positive)]
