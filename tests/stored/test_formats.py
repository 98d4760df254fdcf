"""What earlier releases stored still opens, whole.

Each archive holds an exam, a loop and a harvest as a release wrote them, with their paths made
relative. Never change one: each release gets its own, from `write_archives.py`.
"""

import json
import shutil
from pathlib import Path

import pytest

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.zip"))


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda path: path.stem)
def unpacked(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)


def within(new, old):
    """`new`, without the fields that were added since `old` was written."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, new, old))
    return pytest.approx(new) if isinstance(new, float) else new


@pytest.mark.oldest_adk
def test_run_folders_give_the_reports_that_they_gave(evalkit):
    reports = {path: json.loads(path.read_bytes()) for path in Path("runs").glob("*/report.json")}
    for path in reports:
        path.unlink()
    assert len(evalkit("task=sync", "mlflow.traces=1").report["synced"]) == len(reports) == 3
    for path, old in reports.items():
        del old["run_dir"], old["mlflow"]
        assert within(json.loads(path.read_bytes()), old) == old


@pytest.mark.oldest_adk
def test_stored_transcripts_are_judged_as_they_were(evalkit):
    ran = evalkit("task=rejudge", "run=runs/exam")
    assert ran.statuses == {"bien_parti": "failed", "label_gives_order": "failed"}


def test_a_stored_winner_installs(evalkit):
    assert evalkit("task=install", "run=runs/loop").code == 0
    assert (
        Path("instructions/host.txt").read_bytes() == Path("runs/loop/winner/host.txt").read_bytes()
    )


def test_a_harvested_evalset_joins_the_train_split(evalkit):
    harvested = json.loads(Path("harvest.evalset.json").read_text("utf-8"))["eval_cases"]
    ran = evalkit("split=train", "world.extra_train=harvest.evalset.json")
    assert len(harvested) == 2
    assert {case["eval_id"] for case in harvested} <= set(ran.statuses)
