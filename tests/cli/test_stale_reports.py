"""A command that fails leaves no earlier report where its own would have been."""

from pathlib import Path

import pytest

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
