import pytest

from tools.docgen import operator_table, pass_reference


@pytest.mark.parametrize("script", [operator_table, pass_reference], ids=lambda script: script.PAGE.name)
def test_page_is_current(script):
    assert script.PAGE.read_text() == script.make_page(), "run: python -m tools.docgen"
