"""evalkit, installed as users install it, run from an empty folder outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import httpx
import pytest

from support import walkthrough
from support.command import ROOT
from support.programs import need

REQUIREMENT = re.search(r"`(\S+ @ git\+URL)`", (ROOT / "docs/ci.md").read_text("utf-8"))[1]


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


class Installed:
    """evalkit in a folder of its own, beside this environment's other packages."""

    def __init__(self, source, target):
        install = ("uv", "pip", "install", "--python", sys.executable, "--no-deps")
        run(*install, "--compile-bytecode", "--target", target, source)
        self._paths = os.pathsep.join([str(target), sysconfig.get_path("purelib")])

    def start(self, folder, arguments):
        # With -S no .pth file is read, so the dependencies are found and the checkout is not.
        return subprocess.Popen(
            [sys.executable, "-S", "-m", "evalkit", *arguments, "mlflow.enabled=false"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": self._paths, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, folder, arguments):
        with self.start(folder, arguments) as process:
            out, _ = process.communicate()
        return process.returncode, out


def check_workbench(evalkit, project):
    with evalkit.start(project, ["task=serve", "serve.port=0"]) as process:
        try:
            link = next(line for line in process.stdout if "?token=" in line).split()[-1]
            origin, _, token = link.partition("/?token=")
            with httpx.Client(
                base_url=f"{origin}/{token}", follow_redirects=True, timeout=120, trust_env=False
            ) as browser:
                first = browser.get(link)
                assert "no_number" in browser.get("/try").text
                assets = re.findall(r'(/static/.*?)"', first.text)
                assert assets and all(browser.get(each).is_success for each in assets)
                assert walkthrough.LESSON in browser.get("/edit").text
                assert "first" in browser.get("/runs").raise_for_status().text
        finally:
            process.kill()


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_an_install_runs_the_demo_the_walkthrough_and_the_workbench(
    repository, server, tmp_path, way
):
    source = REQUIREMENT.replace("URL", repository.as_uri())
    if way == "wheel":
        run("uv", "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", repository)
        [source] = tmp_path.glob("dist/*.whl")
    evalkit, empty = Installed(source, tmp_path / "site"), tmp_path / "empty"
    empty.mkdir()
    assert (tmp_path / "site/bin/evalkit").exists()

    code, out = evalkit(empty, ["judge=checker", "world=dinner", "model=simulated"])
    assert code == 0 and "1 passed, 7 failed" in out, out
    assert list(empty.glob("runs/*/report.html"))

    server.brain = walkthrough.serve_support
    check_workbench(evalkit, walkthrough.follow(empty, evalkit))


@pytest.mark.slow
def test_pip_installs_the_manuals_requirement_as_the_workflow_does(repository, tmp_path):
    line = REQUIREMENT.replace("URL", f"file://localhost{repository}")
    (tmp_path / "requirements.txt").write_text(f"{line}\n")
    run(sys.executable, "-m", "venv", tmp_path / "venv")

    run(tmp_path / "venv/bin/pip", "install", "--no-deps", "-r", tmp_path / "requirements.txt")

    assert (tmp_path / "venv/bin/evalkit").exists()


def test_the_manuals_requirement_names_this_distribution():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert REQUIREMENT.split()[0] == project["name"]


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
        "genai_prices",
        "gepa",
        "litellm",
    }
