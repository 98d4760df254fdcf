import re
from contextlib import ExitStack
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


@pytest.fixture
def serve(evalkit):
    """Starts a workbench, and gives its process and its link."""
    with ExitStack() as stack:

        def start(*overrides, port=0):
            process = stack.enter_context(
                evalkit.spawn("task=serve", f"serve.port={port}", *overrides)
            )
            stack.callback(process.kill)
            links = (re.search(r"http://\S+", line) for line in process.stdout)
            return process, next(filter(None, links))[0]

        yield start
