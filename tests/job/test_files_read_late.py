"""What a tool reads or imports only once it is called is part of the agent's version."""

import sys
from pathlib import Path

import pytest

from support.priced import Till

RECORD = ("cache=true", "tools.cache=true", "cache_dir=recording")
REPLAY = ("cache=replay", *RECORD[1:])


@pytest.fixture
def till(evalkit, server, monkeypatch):
    till = Till(evalkit.folder, server, monkeypatch)
    yield till
    till.forget()


@pytest.mark.parametrize("size", [10, 2**21, 2**26])
def test_a_data_file_that_a_tool_reads_is_part_of_the_version(evalkit, till, size):
    till.edit("till_stock.py", "    return", "    open('prices.csv').close()\n    return")
    with Path("prices.csv").open("wb") as file:
        file.truncate(size)
    assert evalkit(*RECORD).code == evalkit(*REPLAY).code == 0
    with Path("prices.csv").open("r+b") as file:
        file.write(b"1")
    stale = evalkit(*REPLAY)
    assert stale.code == 3 and "prices.csv" in stale.out


def test_a_module_that_a_tool_puts_on_the_path_is_part_of_the_version(evalkit, till):
    late = "    import sys\n    sys.path.insert(0, 'lib')\n    import till_tax\n    return"
    till.write("lib/till_tax.py", "")
    till.edit("till_stock.py", "    return", late)
    assert evalkit(*RECORD).code == evalkit(*REPLAY).code == 0
    del sys.modules["till_tax"]
    till.write("lib/till_tax.py", "1 / 0")
    stale = evalkit(*REPLAY)
    assert stale.code == 3 and "till_tax.py" in stale.out
