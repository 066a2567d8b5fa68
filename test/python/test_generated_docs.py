import pytest

import operator_table
import pass_reference


@pytest.mark.parametrize("script", [operator_table, pass_reference], ids=lambda script: script.__name__)
def test_page_is_current(script):
    assert script.PAGE.read_text() == script.make_page(), f"run: python tools/{script.__name__}.py"


def test_an_op_without_a_lit_case_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(operator_table, "_CASES", tmp_path)
    with pytest.raises(ValueError, match=r"no case in .*: abs, add, "):
        operator_table.make_page()
