from functools import partial

import pytest

from support.shop_desk import copy_support
from support.workbench import open_workbench, run_commands_here


@pytest.fixture
def commands(monkeypatch):
    return run_commands_here(monkeypatch)


@pytest.fixture
def start(evalkit, commands):
    return partial(open_workbench, evalkit.folder)


@pytest.fixture
def support(evalkit, server):
    """The support example, as a project in the working folder."""
    return copy_support(evalkit.folder, server)
