"""The journal writes only what it can read back."""

from functools import reduce

import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.records import Note


def test_a_line_that_cannot_be_read_back_is_not_written(evalkit):
    folder = RunFolder(evalkit("world=dinner", "judge=checker", "cases=p1").folder)
    deep = reduce(lambda inner, _: {"x": inner}, range(220), {})
    with folder.journal() as journal, pytest.raises(ValueError, match=r"(?i)recursion|depth"):
        journal.append(Note(topic="deep", data=deep))
    assert "deep" not in folder.history().sections
