"""evalkit, installed as users install it, run from an empty folder outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from support.command import ROOT
from support.programs import need


def run(*line, **options):
    return subprocess.run(
        list(map(str, line)), capture_output=True, text=True, check=True, **options
    ).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The project as it stands, committed to a repository of its own."""
    need(shutil.which("uv") and shutil.which("git"), "uv and git are needed")
    copy = tmp_path_factory.mktemp("repository")
    for name in ("evalkit", "plugins", "worlds", "conf"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "test")
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_an_install_runs_the_dinner_exam(repository, tmp_path, way):
    source = f"git+{repository.as_uri()}"
    if way == "wheel":
        run("uv", "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", repository)
        [source] = tmp_path.glob("dist/*.whl")
    target, empty = tmp_path / "site", tmp_path / "empty"
    run("uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, source)
    empty.mkdir()
    # With -S no .pth file is read, so the dependencies are found and the checkout is not.
    paths = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    python = {"cwd": empty, "env": os.environ | {"PYTHONPATH": paths}}

    out = run(
        sys.executable,
        "-S",
        "-m",
        "evalkit",
        "judge=checker",
        "world=dinner",
        "mlflow.enabled=false",
        **python,
    )

    assert "1 passed, 7 failed" in out
    assert list(empty.glob("runs/*/report.html"))
    assert (target / "bin/evalkit").exists()


def test_help_and_a_mistyped_option_import_nothing_slow(tmp_path):
    code = (
        "import sys; from evalkit.cli.command import command;"
        "command(['--help']); command(['wrold=x']);"
        "command(['split=vall']); print(*sys.modules)"
    )

    loaded = set(run(sys.executable, "-c", code, cwd=tmp_path).splitlines()[-1].split())

    assert "evalkit_worlds.dinner" in loaded
    assert not loaded & {
        "google.adk",
        "google.genai",
        "mlflow",
        "numpy",
        "duckdb",
        "gepa",
        "litellm",
    }
