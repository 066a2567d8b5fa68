"""An operator's rule, lowering and tests are in files with the name of its family in the dialect."""

import re

import pytest

from tools.docgen.operator_table import get_family, read_ops
from tools.docgen.tablegen import ROOT, read_records

OPS = read_ops(read_records("Dialect/TFL/TFLOps.td"))


def read(pattern):
    return "".join(path.read_text() for path in ROOT.glob(pattern))


@pytest.mark.parametrize("family", sorted(set(map(get_family, OPS.values()))))
def test_a_family_has_one_name(family):
    words = re.findall("[A-Z][a-z]*", family)
    rules = read(f"lib/Shape/Rules/{family}Rules.cpp")
    lowerings = read(f"lib/Conversion/TFLToTosa/**/{family}*.cpp")
    cases = read(f"test/Conversion/TFLToTosa/{'-'.join(words).lower()}*.mlir")
    assert read(f"test/e2e/test_{'_'.join(words).lower()}.py")
    for name, op in OPS.items():
        if get_family(op) == family:
            class_name = rf"\b{op['!name'].removeprefix('TFL_')}\b"
            assert re.search(class_name, rules), f"{name} has no shape rule there"
            assert re.search(class_name, lowerings), f"{name} has no lowering there"
            assert re.search(rf"\btfl\.{name}\b", cases), f"{name} has no lit case there"
