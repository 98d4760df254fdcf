"""The manual cannot rot: its `bash` blocks are run, and its other commands have valid keys."""

import re
import shlex
import shutil
from contextlib import ExitStack
from urllib.parse import unquote

import pytest

from evalkit._util.errors import BadInput
from evalkit.config import compose
from evalkit.job.keys import check_keys
from support.adk_cli import adk_server
from support.command import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = re.compile(r"^## Tutorial\n.*?(?=^## )", re.DOTALL | re.MULTILINE)


def commands(text, fence):
    """The arguments of each evalkit command in blocks of that kind."""
    blocks = re.findall(rf"^```{fence}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    found = (re.search(r"python -m evalkit\b(.*)", line) for line in lines)
    return [shlex.split(each[1], comments=True) for each in found if each]


def list_anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def on_pages(fence):
    found = {page: commands(TUTORIAL.sub("", page.read_text("utf-8")), fence) for page in PAGES}
    return [pytest.param(lines, id=page.name) for page, lines in found.items() if lines]


@pytest.mark.parametrize("lines", on_pages("bash"))
@pytest.mark.slow
def test_a_pages_commands_run(evalkit, tmp_path, lines):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for arguments in lines:
        ran = evalkit(*arguments)
        refused = ran.code == 1 and "task=gate" in arguments and ran.report["gate"]
        assert ran.code == 0 or refused, ran.out


def check_command(arguments):
    """Refuses a key as the command line would, with no run to read and only a sweep's first job."""
    if "-m" in arguments:
        single = (each for each in arguments if not re.match("-m|hydra", each))
        arguments = [each if "[" in each else each.partition(",")[0] for each in single]
    runs = [each for each in arguments if each.startswith(("run=", "resume="))]
    settings = compose.load([each for each in arguments if each not in (*runs, "--help")])
    check_keys(settings)
    for key, _, _ in (each.partition("=") for each in runs):
        if not settings.task.part.accepts(key):
            raise BadInput(f"task={settings.task.name} does not read {key}.")


@pytest.mark.parametrize("lines", on_pages("sh"))
def test_commands_that_need_a_key_or_a_run_have_valid_keys(evalkit, lines):
    for arguments in lines:
        if "world=tickets" not in arguments:  # tests/plugins runs those, with the plugin
            check_command(arguments)


@pytest.mark.parametrize(
    "line", ["repeets=3", "task=ui repeats=3", "task=list run=RUN", "-m task=ui seed=0,1"]
)
def test_a_key_that_the_task_does_not_take_would_be_found(evalkit, line):
    with pytest.raises(BadInput, match=r"Unknown key|does not read"):
        check_command(line.split())


def test_each_step_of_the_tutorial_shows_what_it_says(evalkit, tmp_path):
    steps = TUTORIAL.search((ROOT / "docs/examples.md").read_text("utf-8"))[0].split("\n### ")[1:]
    assert len(steps) == 9
    for step in steps:
        shown = ""
        for arguments in commands(step, "bash"):
            with ExitStack() as stack:
                if "task=traffic" in arguments:
                    served = adk_server("api_server", tmp_path / "deploy/dinner", tmp_path / "log")
                    arguments.append(f"traffic.url={stack.enter_context(served)}")
                ran = evalkit(*arguments)
            assert ran.code == int("exit code 1" in step), ran.out
            shown += ran.out
        assert re.search(r"See `(.+?)`", step)[1] in " ".join(shown.split())


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("examples/*/README.md")], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / unquote(target) if target else page
        assert path.exists(), target
        if anchor:
            assert list_anchors(path).count(anchor) == 1, f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
