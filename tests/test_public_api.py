"""What plugins and users' files may import, and that the bundled parts import nothing else."""

import ast
import pkgutil
import re
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

import evalkit
from evalkit_plugins.deploy.imports import Needs
from support.command import ROOT

PUBLIC = ("evalkit", "evalkit.evalsets", "evalkit.grading", "evalkit.plugin")

RELEASED_CLASSES = """
    Attempt BadInput Broken Case Ending Exchange ExpectedCall Finding Grade Judge Loop Measure
    Proposal Result Row Skip Source Study Syllabus ToolCall Transcript Trial Turn Verdict World
"""
RELEASED_OTHERS = """
    evalkit:Split evalkit:evaluate evalkit:evaluate_async evalkit:hookimpl
    evalkit.evalsets:read_cases evalkit.evalsets:read_evalset evalkit.evalsets:to_evalset
    evalkit.export.metrics:serve evalkit.export.metrics:judge
    evalkit_worlds.bank.world:Bank evalkit_worlds.dinner.world:Dinner
    evalkit_worlds.evalset.world:Evalset
"""


def test_every_released_name_still_imports():
    for name in RELEASED_CLASSES.split():
        assert name in evalkit.__all__
        assert getattr(evalkit, name).__name__ == name
    assert evalkit.Row("line 1", {"a": 1}).columns == {"a": 1}
    for path in RELEASED_OTHERS.split():
        assert callable(pkgutil.resolve_name(path)), path


def test_the_entry_points_lead_somewhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["entry-points"]
    assert callable(pkgutil.resolve_name(project["scripts"]["evalkit"]))
    assert import_module(groups["pytest11"]["evalkit"]).pytest_configure
    assert set(groups["evalkit"]) >= {"bank", "dinner", "evalset", "judges", "loops", "sources"}
    for module in map(import_module, groups["evalkit"].values()):
        assert any(name.startswith("evalkit_") for name in vars(module)), module


# The bundled tasks ship with the core, and may import its packages.
PARTS = [f"plugins/evalkit_plugins/{name}" for name in ("judges", "loops", "sources")]


@pytest.mark.parametrize("folder", ["examples", "worlds", *PARTS])
def test_bundled_code_imports_only_public_names(folder):
    used = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
    offered = {f"{module}.{name}" for module in PUBLIC for name in import_module(module).__all__}
    ours = {name for name in used if name.startswith("evalkit.")}
    assert ours and not ours - offered - set(PUBLIC)


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_exists_and_is_in_the_manual(module):
    manual = (ROOT / "docs/plugins.md").read_text("utf-8")
    for name in import_module(module).__all__:
        assert hasattr(import_module(module), name)
        assert re.search(rf"`{name}\b", manual), name


def test_the_public_modules_and_every_plugin_import_nothing_slow():
    code = (
        f"import sys, {', '.join(PUBLIC)}; from evalkit import Grader, Models;"
        "from evalkit.parts.registry import installed; installed();"
        "print(sorted({'google.adk', 'google.genai', 'mlflow', 'scipy'} & set(sys.modules)))"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout.strip() == "[]"


@pytest.mark.parametrize("world", ["bank", "dinner"])
def test_the_public_modules_bring_no_runner_into_a_bundle(world):
    needs = Needs()
    needs.add(f"evalkit_worlds.{world}.world")
    packages = {place.split("/")[1] for place in needs.sources if place.startswith("evalkit/")}
    assert "core" in packages
    assert not packages & {"adk", "cli", "grading.py", "reports", "runner", "store", "tasks"}
