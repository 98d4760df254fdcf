"""A rule of the layers that `lint-imports` cannot state, since it knows modules and not names."""

import ast

from support.command import ROOT

MAY_READ_SETTINGS = {"cli", "tasks", "loop", "gate", "job", "config"}


def names_settings(path):
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return any("Settings" in (getattr(n, "name", None), getattr(n, "attr", None)) for n in nodes)


def test_nothing_below_job_is_given_the_whole_settings():
    source = ROOT / "evalkit"
    readers = {p.relative_to(source).parts[0] for p in source.rglob("*.py") if names_settings(p)}

    assert "job" in readers
    assert readers <= MAY_READ_SETTINGS
