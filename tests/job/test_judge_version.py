"""A run's verdicts belong to one version of the user's judges."""

import json
import sys

import pytest

from evalkit.reports.trend import list_flipping
from evalkit.store.folder import RunFolder
from evalkit.store.result import RunResult
from support.priced import Till
from support.server import Status

CHECK = "import rules\ndef ok(case, transcript):\n    return rules.GOOD\n"
METRIC = """\
from google.adk.evaluation.evaluator import EvaluationResult
def score(eval_metric, actual_invocations, expected_invocations, conversation_scenario):
    return EvaluationResult(overall_score=1.0)
"""
SCORER = "from mlflow.genai.scorers import scorer\n@scorer\ndef ok(outputs): return True\n"
CRITERIA = {
    "criteria": {"mine": 0.5},
    "custom_metrics": {"mine": {"code_config": {"name": "metrics.score"}}},
}
FILES = {
    "my-checks.py": CHECK,
    "rules.py": "GOOD = True\nf = lambda: open('limits.toml').read()\n",
    "limits.toml": "most = 1\n",
    "metrics.py": METRIC,
    "criteria.json": json.dumps(CRITERIA),
    "rubric.yaml": "polite: It is polite.\n",
    "scorers.py": SCORER,
}
CHECKER = ("judge=checker", "judge.checker.function=my-checks.py:ok")
BY_CRITERIA = ("judge=criteria", "world.criteria=criteria.json")
JUDGES = {
    "my-checks.py": CHECKER,
    "rules.py": CHECKER,
    "limits.toml": CHECKER,
    "metrics.py": BY_CRITERIA,
    "criteria.json": BY_CRITERIA,
    "rubric.yaml": ("judge=rubric", "judge.rubric.file=rubric.yaml"),
    "scorers.py": ("judge=mlflow", "judge.mlflow.scorer=scorers:ok"),
}
MARKS = json.dumps({"marks": [{"id": "polite", "reason": "It is.", "met": True}]})


class Project(Till):
    def answer(self, asked):
        return MARKS if "polite" in asked.text else Till.answer(asked)

    def forget(self):
        super().forget()
        for name in [name for name in sys.modules if name.startswith("my-checks")]:
            del sys.modules[name]


@pytest.fixture
def project(evalkit, server, monkeypatch):
    project = Project(evalkit.folder, server, monkeypatch)
    for name, text in FILES.items():
        project.write(name, text)
    yield project
    project.forget()


def stop_halfway(evalkit, server, project, *judge):
    server.brain = lambda asked: Status(400) if asked.text == "toaster" else project.answer(asked)
    ran = evalkit(*judge)
    assert ran.statuses == {"a": "passed", "b": "error"}, ran.out
    server.brain = project.answer
    return ran.folder


@pytest.mark.parametrize("file", JUDGES)
def test_a_resume_names_the_edited_file_and_goes_on_once_it_is_undone(
    evalkit, server, project, file
):
    folder = stop_halfway(evalkit, server, project, *JUDGES[file])
    project.write(file, FILES[file] + "\n")
    refused = evalkit(f"resume={folder}")
    assert refused.code == 2 and f"judges: {file}." in " ".join(refused.out.split())
    project.write(file, FILES[file])
    assert evalkit(f"resume={folder}").code == 0


def test_a_judge_that_has_only_crashed_is_mended_and_then_holds(evalkit, project):
    both = ("judge=checker", "judge.checker.function=[my-checks.py:ok,my-checks.py:other]")
    project.write("my-checks.py", CHECK + "def other(case, transcript): return 1 / 0\n")
    crashed = evalkit(*both)
    project.edit("my-checks.py", "1 / 0", "True")
    assert (crashed.code, evalkit(f"resume={crashed.folder}").code) == (3, 0)
    assert project.count_calls() == 2

    compared = evalkit("task=compare", f"baseline={crashed.folder}", f"run={evalkit(*both).folder}")
    assert compared.report["compare"]["same_judges"]
    project.edit("my-checks.py", "return True", "return 1 / 0")
    assert evalkit(f"resume={crashed.folder}").code == 2


def test_a_judge_that_crashed_after_a_verdict_is_not_mixed_with_its_mend(evalkit, project):
    project.edit("my-checks.py", "rules.GOOD", "{'a': True}[case.id]")
    folder = evalkit(*CHECKER).folder
    project.edit("my-checks.py", "{'a': True}[case.id]", "False")
    refused = evalkit(f"resume={folder}")
    assert refused.code == 2 and "task=rejudge" in refused.out
    assert evalkit("task=rejudge", f"run={folder}").statuses == {"a": "failed", "b": "failed"}


def test_a_comparison_says_that_the_judges_differ(evalkit, project):
    before = evalkit(*CHECKER).folder
    project.edit("rules.py", "True", "False")
    ran = evalkit("task=compare", f"baseline={before}", f"run={evalkit(*CHECKER).folder}")
    found = ran.report["compare"]
    assert (found["same_judges"], found["judge_changes"]) == (False, ["rules.py"])
    assert "rules.py" in ran.out


def test_the_trend_blames_no_case_for_a_flip_that_the_judge_made(evalkit, project):
    folders = [evalkit(*CHECKER).folder]
    project.edit("rules.py", "True", "False")
    folders.append(evalkit(*CHECKER).folder)
    before, after = (RunResult.read(RunFolder(each)) for each in folders)
    assert after.list_changes(before) == ["judges"] and list_flipping([before, after]) == []


def test_a_run_that_kept_no_version_resumes(evalkit, server, project):
    folder = stop_halfway(evalkit, server, project, *CHECKER)
    manifest = json.loads((folder / "run.json").read_text())
    del manifest["judge_version"]
    (folder / "run.json").write_text(json.dumps(manifest))
    assert evalkit(f"resume={folder}").code == 0
