"""A command that fails leaves no earlier report where its own would have been."""

import json
from pathlib import Path

import pytest

from evalkit import evaluate
from evalkit.cli.command import command
from support.own import write

EARLIER = {
    "é.json": '{\n  "format": 1,\n  "exit_code": 0\n}',
    "r.xml": '<?xml version="1.0" encoding="utf-8"?>\n<testsuites />',
}


@pytest.mark.parametrize(
    "fault",
    [
        ["cases=nowhere"],
        ["repeets=2"],
        ["not an override"],
        ["--nonsense"],
        ["-m", "judge=checker,nonsense"],
    ],
)
def test_bad_input_removes_earlier_reports(evalkit, fault):
    write(evalkit.folder, EARLIER)
    assert command(["report.json=é.json", *fault, "report.junit=r.xml"]) == 2
    assert not any(Path(name).exists() for name in EARLIER)


def test_a_path_from_an_experiment_is_found_and_other_files_are_kept(evalkit):
    experiment = "# @package _global_\nreport: {junit: '${runs_dir}/r.xml'}"
    write(evalkit.folder, EARLIER | {"mine/experiment/ci.yaml": experiment, "cases.json": [1]})
    line = ["-cd", "mine", "experiment=ci", "runs_dir=.", "report.json=cases.json", "repeats=0"]
    assert command(line) == 2
    assert (Path("r.xml").exists(), Path("cases.json").read_text()) == (False, "[1]")


def test_a_failed_comparison_removes_all_that_the_last_one_wrote(evalkit):
    run = evalkit("world=dinner", "cases=p1").folder
    paths = ["compare.markdown=r.md", "report.json=r.json", "report.junit=r.xml"]
    for baseline, code, left in ((run, 0, 3), ("nowhere", 2, 0)):
        assert command(["task=compare", f"run={run}", f"baseline={baseline}", *paths]) == code
        assert len(list(Path().glob("r.*"))) == left


def test_a_sweep_that_is_refused_removes_the_report_of_each_job(evalkit):
    reports = dict.fromkeys(["bank-0.xml", "dinner-0.xml", "other-0.xml"], EARLIER["r.xml"])
    write(evalkit.folder, reports)
    line = ["-m", "world=bank,dinner", "judge=nonsense", "report.junit=${world.kind}-${seed}.xml"]
    assert command(line) == 2
    assert [each.name for each in Path().glob("*.xml")] == ["other-0.xml"]


@pytest.mark.parametrize("start", [command, lambda line: evaluate(None, *line)])
def test_they_are_gone_before_any_work_that_could_be_killed(evalkit, start):
    check = "import os\ndef check(case, transcript): return not os.path.exists('r.xml')"
    write(evalkit.folder, EARLIER | {"gone.py": check})
    exam = ["world=dinner", "cases=p1", "judge.checker.function=gone.py:check"]
    exam += ["judge.checker.checks=[reference]"]
    start([*exam, "mlflow.enabled=false", "report.junit=r.xml", "report.json=r.json"])
    assert json.loads(Path("r.json").read_text())["counts"]["passed"] == 1


@pytest.mark.parametrize(
    "line", [["--help"], ["--cfg", "job"], ["dry_run=true"], ["task=init", "agent.path=nowhere"]]
)
def test_a_command_that_would_not_write_a_report_keeps_it(evalkit, line):
    write(evalkit.folder, EARLIER | {"evalkit.yaml": "world: dinner\nreport: {junit: r.xml}"})
    command(line)
    assert Path("r.xml").exists()
