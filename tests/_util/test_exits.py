"""`sys.exit(0)` outside an attempt never passes for a finished run."""

import sys

import pytest

from evalkit import evaluate
from evalkit_worlds.dinner.world import Dinner


def leave(*given, **named):
    sys.exit(0)


def test_an_exit_in_a_world_stops_the_command_and_not_its_caller(evalkit, monkeypatch):
    monkeypatch.setattr(Dinner, "cases", leave)
    ran = evalkit("world=dinner", "judge=checker")
    assert ran.code == 3
    assert "Stopped by SystemExit: 0 (" in ran.out
    assert evaluate(None, "world=dinner", "judge=checker", "mlflow.enabled=false").exit_code == 3


@pytest.mark.parametrize(
    "where", ["evalkit.config.compose.load", "evalkit.runner.exam.Run.announce"]
)
def test_an_exit_before_or_during_a_run_is_exit_3(evalkit, monkeypatch, where):
    monkeypatch.setattr(where, leave)
    ran = evalkit("world=dinner", "judge=checker")
    assert ran.code == 3
    assert "test_exits.py, line 12)" in ran.out
