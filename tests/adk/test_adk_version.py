"""A feature that needs a newer ADK says so. These run on the oldest ADK and on the locked one."""

import re
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement

from evalkit._util import adk_version
from support.command import ROOT
from support.own import examine, source

pytestmark = pytest.mark.oldest_adk


def test_every_lower_bound_is_pinned_for_the_oldest_environment():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    command = re.search(r"LOWER_BOUNDS := (.+)", (ROOT / "Makefile").read_text("utf-8"))[1]

    pins = subprocess.check_output(command, shell=True, cwd=ROOT, text=True).split()

    assert {(pin.name, str(pin.specifier)) for pin in map(Requirement, pins)} == {
        (need.name, f"=={bound.version}")
        for need in map(Requirement, needs)
        for bound in need.specifier
        if bound.operator == ">="
    }


def test_versions_are_compared_as_numbers():
    assert adk_version.at_least("2.9") and not adk_version.at_least("2.100")


def test_a_metric_of_a_newer_adk_is_refused_before_any_call(evalkit, server, monkeypatch):
    if adk_version.at_least("2.15"):
        monkeypatch.setattr(adk_version, "at_least", lambda release: release != "2.15")
    files = {
        "bot/agent.py": source("root_agent = llm('root')"),
        "test_config.json": {"criteria": {"tool_parameter_match": 1}},
    }
    ran = examine(evalkit, files)
    assert (ran.code, server.requests) == (2, [])
    assert "tool_parameter_match needs ADK 2.15 or newer" in ran.out
    assert "pip install 'google-adk[eval]>=2.15'" in ran.out
