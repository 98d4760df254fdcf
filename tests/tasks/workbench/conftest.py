import subprocess
from contextlib import redirect_stderr, redirect_stdout
from io import TextIOWrapper
from types import SimpleNamespace

import pytest

from evalkit.cli.command import command
from evalkit.config import compose
from evalkit.tasks.workbench import jobs
from evalkit.tasks.workbench.app import build_app
from evalkit.tasks.workbench.workbench import Workbench
from support.shop_desk import copy_support
from support.workbench import PORT, TOKEN, Client


@pytest.fixture
def commands(monkeypatch):
    """Runs the workbench's commands in this process, each to its end, and lists their arguments."""
    ran = []

    def run_here(line, stdout, stderr, **_):
        ran.append(line[3:])
        out, err = (TextIOWrapper(each, "utf-8", write_through=True) for each in (stdout, stderr))
        with redirect_stdout(out), redirect_stderr(err):
            command(line[3:])
        return SimpleNamespace(pid=0, wait=lambda: None)

    stand_in = SimpleNamespace(Popen=run_here, DEVNULL=subprocess.DEVNULL)
    monkeypatch.setattr(jobs, "subprocess", stand_in)
    return ran


@pytest.fixture
def start(evalkit, commands):
    """Starts a workbench with no socket, and gives a client that has opened its link."""

    def open_link(*overrides, mlflow=False, config_dir=None):
        settings = compose.load(["task=serve", f"mlflow.enabled={mlflow}", *overrides], config_dir)
        workbench = Workbench(settings, evalkit.folder / "workbench")
        client = Client(build_app(workbench, PORT, TOKEN))
        client.workbench = workbench
        return client

    return open_link


@pytest.fixture
def support(evalkit, server):
    """The support example, as a project in the working folder."""
    return copy_support(evalkit.folder, server)
