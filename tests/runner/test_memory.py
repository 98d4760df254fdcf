"""An exam keeps no attempt in memory once it is stored. Objects are counted, and nothing timed."""

import copy
import dataclasses
import gc
import pickle
import shutil
from importlib import import_module

import pytest

from evalkit import Attempt, Result, evaluate
from evalkit._util.errors import Halt
from evalkit.store.folder import RunFolder
from evalkit.store.lines import ResultsFile
from evalkit.store.records import AttemptRecord

ATTEMPTS = 40
EXAM = ("world=dinner", "judge=checker", "cases=[p1,p15]", "concurrency=2")


def count_attempts():
    return sum(type(each) is Attempt for each in gc.get_objects())


@pytest.fixture
def alive(monkeypatch):
    """How many attempts were alive, at every tenth that was read or written."""
    import_module("evalkit.tasks.run")
    gc.freeze()  # so that only this test's objects are counted, and quickly
    counts, seen, decode = [], [], ResultsFile.decode

    def counting(self, raw):
        line = decode(self, raw)
        if isinstance(line, AttemptRecord):
            seen.append(None)
            if len(seen) % 10 == 0:
                gc.collect()
                counts.append(count_attempts())
        return line

    monkeypatch.setattr(ResultsFile, "decode", counting)
    return counts


def test_few_attempts_are_alive_in_an_exam_its_resume_and_its_reports(alive, tmp_path):
    common = {"runs_dir": tmp_path, "mlflow": {"enabled": False}}
    cut = evaluate(None, *EXAM, repeats=ATTEMPTS // 2, limits={"calls": 30}, **common)
    reports = {"junit": tmp_path / "junit.xml", "json": tmp_path / "report.json"}
    result = evaluate(
        resume=cut.run_dir, limits={"calls": None}, report=reports, verbose=True, **common
    )

    assert 0 < cut.report["unfinished"] < ATTEMPTS == len(result.report["cases"])
    assert len(alive) >= 4 * ATTEMPTS // 10  # they were counted in the reports' passes too
    assert 0 < max(alive) <= 5
    gc.collect()
    assert count_attempts() == 0
    assert len(result.attempts) == count_attempts() == ATTEMPTS


def test_a_results_attempts_are_a_list_that_outlives_the_run_folder(tmp_path):
    result = evaluate(None, *EXAM, runs_dir=tmp_path / "runs", mlflow={"enabled": False})
    history = RunFolder(result.run_dir).history()
    stored = history.attempts(history.main)
    copies = [pickle.loads(pickle.dumps(result)), copy.deepcopy(result)]
    shutil.rmtree(tmp_path / "runs")

    assert [each.case.id for each in stored] == ["p1", "p15"]
    assert type(result.attempts) is list and result.attempts is result.attempts
    assert copies == [result, Result(result.exit_code, result.report, attempts=stored)]
    assert dataclasses.asdict(result)["attempts"] == stored
    assert dataclasses.replace(result, attempts=[]).attempts == []
    with pytest.raises(Halt, match="Cannot read"):
        history.attempts(history.main)


def test_results_that_were_edited_meanwhile_are_not_misread(evalkit):
    folder = RunFolder(evalkit(*EXAM).folder)
    history, results = folder.history(), folder.path / "results.jsonl"
    results.write_bytes(results.read_bytes().partition(b"\n")[2])

    with pytest.raises(Halt, match="was edited"):
        history.attempts(history.main)
