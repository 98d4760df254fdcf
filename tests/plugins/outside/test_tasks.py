"""A package outside the checkout adds a task."""

import json
import re
from xml.etree import ElementTree

import pytest

from support.command import ROOT

MANUAL = (ROOT / "docs/plugins.md").read_text("utf-8")
BREVITY = re.search(r"\n## A task\n.*?```python\n(.*?)```", MANUAL, re.S)[1]
EXAM = ("task=brevity", "world=dinner", "judge=checker", "cases=[p1,p2]")

OTHERS = '''
from evalkit import Exit, Outcome, Task, hookimpl
from evalkit.plugin import EXAM_KEYS, UserPath


class Shout(Task):
    """Ask each case again in capitals."""

    name = "shout"
    reads = EXAM_KEYS
    examines = True

    async def perform(self, job):
        def conclude(results):
            said = [each.transcript.turns[0].user for each in results.variants["loud"]]
            results.note_section("shout", {"said": said})
            return Exit.DONE

        loud = [case.model_copy(deep=True) for case in job.cases()]
        for case in loud:
            case.turns[0] = case.turns[0].model_copy(update={"user": case.turns[0].user.upper()})
        return await job.examine(conclude, {"loud": loud})


class Count(Task):
    """Count the attempts of a run."""

    name = "count"
    reads = ("run", "seed")
    loads_adk = False

    class Options(Task.Options):
        out: UserPath | None = None

    async def perform(self, job):
        run = job.read_run()
        found = {"ids": [each.case.id for each in run.attempts], "seed": job.get("seed")}
        return Outcome(Exit.NO, {"count": found | {"out": str(self.options.out)}})


@hookimpl
def evalkit_tasks():
    return [Shout, Count]
'''


@pytest.fixture
def brevity(plug_in):
    plug_in("acme-brevity", {"brevity": "acme_brevity"}, BREVITY)


@pytest.fixture
def others(plug_in):
    plug_in("acme-others", {"others": "acme_others"}, OTHERS)


def test_the_manuals_task_runs_with_its_option_and_its_section(
    evalkit, brevity, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    ran = evalkit.wait(evalkit.spawn(*EXAM, "brevity.words=1"))

    assert ran.code == 1, ran.out
    assert set(ran.report["brevity"]["too_long"]) == {"p1", "p2"}
    assert "Answers that are too long: 2" in ran.out
    assert "Answers that are too long: 2" in (ran.folder / "report.html").read_text("utf-8")


def test_its_option_is_checked_and_may_be_in_the_project_file(evalkit, brevity):
    assert "brevity.words cannot be 0" in evalkit(*EXAM, "brevity.words=0").out
    assert "option of task=brevity" in evalkit("world=dinner", "brevity.words=3").out
    (evalkit.folder / "evalkit.yaml").write_text("brevity: {words: 5000}")

    ran = evalkit(*EXAM)
    assert (ran.code, ran.report["brevity"]) == (0, {"too_long": {}})
    assert "brevity" not in evalkit(*EXAM[1:]).report
    assert evalkit(*EXAM, "margin=0.1").code == 2


def test_a_resume_keeps_the_task_and_its_option(evalkit, brevity):
    stopped = evalkit(*EXAM, "brevity.words=1", "limits.calls=1")
    resumed = evalkit(f"resume={stopped.folder}", "limits.calls=null")

    assert (stopped.code, resumed.code) == (3, 1)
    assert len(resumed.report["brevity"]["too_long"]) == 2


def test_its_help_comes_from_its_class(evalkit, brevity):
    out = evalkit("task=brevity", "--help").out

    assert "fail if any answer is too long" in out
    assert re.search(r"brevity.words=50 +the most that an answer may have", out)


def test_variants_are_run_and_planned_but_stay_out_of_the_runs_figures(evalkit, others):
    ran = evalkit("task=shout", *EXAM[1:])
    planned = evalkit("task=shout", *EXAM[1:], "dry_run=true")

    assert list(ran.statuses) == ["p1", "p2"]
    assert [text.isupper() for text in ran.report["shout"]["said"]] == [True, True]
    assert planned.report["plan"]["attempts"] == 4


def test_a_task_cannot_make_a_failed_exam_pass(evalkit, others):
    assert evalkit("task=shout", *EXAM[1:], "instruction=hacked", "fail_under=1").code == 1


def test_a_task_reads_a_stored_run_and_gives_a_code_and_fields(evalkit, others):
    evalkit(*EXAM[1:], "seed=7")
    project = evalkit.folder / "project"
    project.mkdir()
    (project / "evalkit.yaml").write_text(json.dumps({"count": {"out": "n.txt"}}))
    ran = evalkit("task=count", "run=last", "config=project/evalkit.yaml")

    assert ran.code == 1
    assert ran.report["count"] == {"ids": ["p1", "p2"], "seed": 7, "out": str(project / "n.txt")}
    assert "needs run=" in evalkit("task=count").out
    assert "has no dry run" in evalkit("task=count", "run=last", "dry_run=true").out


def test_a_task_with_options_cannot_be_named_for_a_root_key(evalkit, plug_in):
    plug_in("acme-clash", {"clash": "acme_clash"}, OTHERS.replace('"count"', '"limits"'))
    ran = evalkit("task=limits")

    assert ran.code == 2
    assert "limits is a root key" in ran.out


def test_a_repeat_keeps_the_tasks_options_but_not_its_output_files(evalkit, plug_in):
    with_file = BREVITY.replace("    examines", '    outputs = ("out",)\n    examines').replace(
        "        words:", "        out: str | None = None\n        words:"
    )
    plug_in("acme-brevity", {"brevity": "acme_brevity"}, with_file)
    first = evalkit(*EXAM, "brevity.words=1", "brevity.out=first.txt")
    again = evalkit("task=brevity", "run=last")

    config = json.loads((again.folder / "run.json").read_text())["config"]
    assert (first.code, again.code, config["brevity"]) == (1, 1, {"words": 1, "out": None})
    assert evalkit("task=brevity", "run=last", "brevity.words=5000").code == 0
    assert evalkit(f"run={first.folder}").code == 0


def test_a_resume_cannot_change_what_decides_the_result(evalkit, brevity):
    first = evalkit(*EXAM, "brevity.words=1", "fail_under=1")
    resume = f"resume={first.folder}"

    for change in ("task=brevity brevity.words=99", "brevity.words=99", "fail_under=0"):
        ran = evalkit(resume, *change.split())
        assert ran.code == 2, change
    assert "cannot change fail_under=" in ran.out
    assert evalkit(resume, "task=brevity", "brevity.words=1", "concurrency=2").code == 1


def test_a_resume_cannot_change_the_task(evalkit, others):
    first = evalkit("task=shout", *EXAM[1:])

    assert "cannot change task=" in evalkit(f"resume={first.folder}", "task=run").out


FAILS_AFTERWARDS = """
@hookimpl
def evalkit_before_task(job):
    async def finish(outcome):
        raise OSError("no room")

    return finish
"""


@pytest.mark.parametrize(
    ("plugin", "words", "code", "shown"),
    [
        (BREVITY, 5000, 0, []),
        (BREVITY, 1, 1, ["failure"]),
        (BREVITY.replace("Exit.NO", "Exit.INCOMPLETE"), 1, 3, ["error"]),
        (BREVITY + FAILS_AFTERWARDS, 5000, 3, ["error"]),
    ],
    ids=["yes", "no", "incomplete", "afterwards"],
)
def test_junit_is_green_only_if_the_command_is(evalkit, plug_in, plugin, words, code, shown):
    plug_in("acme-brevity", {"brevity": "acme_brevity"}, plugin)
    exam = ("task=brevity", "world=dinner", "judge=comparator", "judge.comparator.threshold=0")
    ran = evalkit(*exam, "cases=p1", f"brevity.words={words}", "report.junit=exam.xml")

    found = ElementTree.parse(evalkit.folder / "exam.xml").findall(".//testcase/*")
    assert (ran.code, [each.tag for each in found]) == (code, shown)
