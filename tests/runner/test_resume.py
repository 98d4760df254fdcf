"""Whatever stops a run, nothing finished is lost or paid for twice."""

import contextlib
import json
import random
import re
import resource
import signal
import threading

import psutil
import pytest

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support import tracking
from support.server import Hang, Status, simulating


def finished(folder):
    path = folder / "results.jsonl"
    whole = path.read_text("utf-8").split("\n")[:-1]
    return [
        line["attempt"]["case"]["id"] for line in map(json.loads, whole) if line["type"] == "result"
    ]


def party(request):
    return re.search(r"\(([pg]\d+)\)", request.text)[1]


def stop_after(server, calls, then):
    """Returns an event that is set once that many more calls have come."""
    reached, goal, answer = threading.Event(), len(server.requests) + calls, simulating("dinner")

    def brain(asked):
        if len(server.requests) < goal:
            return answer(asked)
        reached.set()
        return then or answer(asked)

    server.brain = brain
    return reached


@pytest.mark.slow
def test_killed_ten_times_an_exam_ends_with_each_attempt_once(evalkit, server, tmp_path):
    dice, writers, done = random.Random(0), [], []
    arguments = ["split=test", "world.generate.test=150", "concurrency=4"]
    for kill in range(10):
        asked_before = len(server.requests)
        reached = stop_after(server, dice.randint(2, 12), Hang() if kill % 3 == 0 else None)
        process = evalkit.spawn(*arguments, mlflow=True)
        assert reached.wait(120)
        writers += (own := psutil.Process(process.pid).children())
        if kill % 3 == 0:  # long enough for MLflow to be at work when the blow falls
            server.closing.wait(dice.uniform(1, 4))
        process.kill()
        for writer in own if kill != 6 else ():  # one writer outlives its run
            writer.kill()
        evalkit.wait(process)
        [folder] = tmp_path.glob("runs/2*")
        asked = [party(each) for each in server.requests[asked_before:]]
        assert not set(asked) & set(done)
        done = finished(folder)
        assert len(set(asked) - set(done)) <= 4
        arguments = [f"resume={folder}"]
    psutil.wait_procs([each for each in writers if _is_running(each)], timeout=60)
    server.brain, asked_before = simulating("dinner"), len(server.requests)

    ran = evalkit(*arguments, mlflow=True)

    assert ran.code == 0
    assert len(server.requests) - asked_before == 150 - len(done) < 150
    assert sorted(finished(folder)) == sorted(ran.statuses)
    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]
    [run] = client.search_runs([client.get_run(run_id).info.experiment_id])
    assert run.info.status == "FINISHED"
    traces = tracking.traces(client, run_id)
    assert sorted(tracking.sitting(each)[0] for each in traces) == sorted(ran.statuses)
    for trace in traces:
        names = [each.name for each in trace.info.assessments]
        assert len(names) == len(set(names)) == 4  # two of the judge's, and two expectations
    assert len(tracking.table(client, run_id)) == 150


def _is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(("number", "mlflow"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
@pytest.mark.slow
def test_a_signal_closes_the_run(evalkit, server, tmp_path, number, mlflow):
    reached = stop_after(server, 4, Hang())
    process = evalkit.spawn("world=dinner", "concurrency=1", mlflow=mlflow)
    assert reached.wait(120)

    writers = psutil.Process(process.pid).children()
    process.send_signal(number)
    stopped = evalkit.wait(process)

    assert stopped.code == 130
    assert "Traceback" not in stopped.out
    assert f"resume=runs/{stopped.folder.name}" in stopped.out
    assert stopped.report["unfinished"] == 5
    if mlflow:  # the run does not wait for its writer
        for _ in range(1200):
            if any(map(_is_running, writers)):
                server.closing.wait(0.1)
        from mlflow import MlflowClient

        ref = RunRef.read(RunFolder(stopped.folder))
        client = MlflowClient(ref.tracking_uri)
        assert client.get_run(ref.run_id).info.status == "KILLED"
    server.brain = simulating("dinner")
    assert evalkit(f"resume={stopped.folder}").report["graded_cases"] == 8
    assert len(server.requests) == 9


def test_a_full_disk_stops_cleanly(evalkit, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    stopped = evalkit.wait(evalkit.spawn("world=dinner", preexec_fn=fill_disk))

    assert stopped.code == 3
    assert "Cannot write in" in stopped.out
    [folder] = tmp_path.glob("runs/2*")
    assert 0 < len(finished(folder)) < 8
    assert evalkit(f"resume={folder}").report["graded_cases"] == 8
    assert len(finished(folder)) == 8


def test_a_reader_that_goes_away_does_not_end_the_run(evalkit, tmp_path):
    process = evalkit.spawn("world=dinner")
    process.stdout.close()

    assert process.wait(120) == 0
    assert json.loads(next(tmp_path.glob("runs/*/report.json")).read_text())["graded_cases"] == 8


def test_a_half_written_last_line_is_dropped(evalkit):
    cut = evalkit("limits.calls=3")
    with (cut.folder / "results.jsonl").open("a") as file:
        file.write('{"type":"result","exam":"ab')

    resumed = evalkit(f"resume={cut.folder}", "limits.calls=null")

    assert (resumed.code, resumed.folder) == (0, cut.folder)
    assert len(finished(cut.folder)) == resumed.report["model"]["calls"] == 8


def test_only_errors_are_retried_and_a_graders_error_keeps_the_answer(evalkit, server):
    answer = simulating("dinner")
    server.brain = lambda asked: (
        Status(400) if '"criteria"' in asked.text and "(p1)" in asked.text else answer(asked)
    )
    broken = evalkit("cases=[p1,p2]", "judge=[checker,rubric]")
    assert broken.statuses == {"p1": "error", "p2": "failed"}
    server.brain = answer

    resumed = evalkit(f"resume={broken.folder}")

    assert resumed.statuses == {"p1": "failed", "p2": "failed"}
    assert resumed.report["model"]["roles"]["agent"]["calls"] == 2


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ("cases=p1", "cases"),
        ("instruction=careful", "instruction"),
        ("model=simulated", "model"),
        ("judge=rating", "judges"),
        ("audit=rating", "audit"),
        ("repeats=2", "repeats"),
        (None, "instruction"),
    ],
)
def test_a_changed_exam_is_not_resumed(evalkit, server, tmp_path, change, what):
    (tmp_path / "mine.txt").write_text("Book a table.")
    cut = evalkit("instruction=mine.txt", "limits.calls=1")
    if change is None:
        (tmp_path / "mine.txt").write_text("Book two tables.")

    refused = evalkit(f"resume={cut.folder}", *filter(None, [change]))

    assert refused.code == 2
    assert f"its {what} changed" in refused.out
    assert len(server.requests) == 1
