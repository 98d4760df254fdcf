"""The walk-through's commands, and the GitHub Actions workflow that it ends on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import walkthrough
from support.command import ROOT

WORKFLOW = yaml.safe_load((ROOT / "examples/github/evalkit.yml").read_text("utf-8"))
HOSTILE = "\n::error::forged\n$(touch owned) `touch owned` @everyone ![x](http://example.com/x)"


def run_step(job, name, folder, **env):
    """As GitHub runs a step's script under `shell: bash`."""
    [script] = [step["run"] for step in WORKFLOW["jobs"][job]["steps"] if step.get("name") == name]
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | WORKFLOW["env"] | env | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def test_each_step_does_what_the_page_says(evalkit, server, tmp_path, monkeypatch):
    def in_this_process(folder, arguments):
        monkeypatch.chdir(folder)
        for name, module in list(sys.modules.items()):  # as a new process would read the edit
            if str(vars(module).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]
        ran = evalkit(*arguments)
        return ran.code, ran.out

    server.brain = walkthrough.serve_support
    project = walkthrough.follow(tmp_path, in_this_process)

    assert walkthrough.LESSON in (project / "agent.py").read_text("utf-8")


@pytest.mark.slow
def test_the_workflow_replays_both_branches_and_compares_them(
    evalkit, server, tmp_path, monkeypatch
):
    def record(branch, brain):
        monkeypatch.chdir(shutil.copytree(ROOT / "examples/support", tmp_path / branch))
        server.brain = brain
        evalkit("task=init")
        evalkit("cache=true", "tools.cache=true", "cache_dir=evals/recording")

    def replay():
        shutil.rmtree(tmp_path / "evalkit-results", ignore_errors=True)
        summary = tmp_path / "summary.md"
        summary.write_text("")
        done = run_step("exam", "Replay and compare", tmp_path, GITHUB_STEP_SUMMARY=str(summary))
        assert summary.read_text() == (tmp_path / "evalkit-results/comment.md").read_text()
        return done, summary.read_text()

    record("base", walkthrough.serve_support)
    record("head", lambda request: HOSTILE)
    server.requests.clear()
    monkeypatch.delenv("GOOGLE_API_KEY")

    done, comment = replay()
    assert done.returncode == 1 and not server.requests, done.stdout
    assert "**Broken (7):**" in comment and "A critical case fails" in comment
    first, *_, last = done.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert not list(tmp_path.rglob("owned")) and not list(tmp_path.rglob("backend.log"))

    shutil.rmtree(tmp_path / "base")
    assert "Nothing to compare with" in replay()[1]
    shutil.rmtree(tmp_path / "head/evals/recording")
    done, comment = replay()
    assert done.returncode > 1 and "record the exam again" in comment


@pytest.mark.parametrize(
    ("earlier", "call"),
    [("", "repos/a/b/issues/7/comments"), ("42", "--method PATCH repos/a/b/issues/comments/42")],
)
def test_the_comment_reaches_gh_only_as_a_file(tmp_path, earlier, call):
    (tmp_path / "evalkit-results").mkdir()
    (tmp_path / "evalkit-results/comment.md").write_text(HOSTILE)
    gh = tmp_path / "gh"
    gh.write_text(f'#!/bin/sh\n[ "$2" = --paginate ] && echo {earlier} || echo "$@" >calls\n')
    gh.chmod(0o755)

    done = run_step("comment", "Comment", tmp_path, GITHUB_REPOSITORY="a/b", NUMBER="7")

    assert (done.returncode, done.stdout) == (0, "")
    assert (tmp_path / "calls").read_text() == f"api --silent {call} --field body=@body.md\n"
    assert (tmp_path / "body.md").read_text() == f"<!-- evalkit -->\n{HOSTILE}"
    assert not (tmp_path / "owned").exists()


def test_no_expression_is_pasted_into_a_script():
    steps = [step for job in WORKFLOW["jobs"].values() for step in job["steps"]]
    assert [step for step in steps if "${{" in step.get("run", "")] == []
