import asyncio
import json
import logging
import signal
import subprocess
import sys

import pytest
from google.adk.agents import Agent

from evalkit import BadInput, evaluate, evaluate_async
from evalkit.store.folder import RunFolder
from support.own import case, evalset, source, write
from support.server import Hang, Status

OFF = "mlflow.enabled=false"
EXAM = "exam.evalset.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = evalset(case("a"), case("b", "Bye", "Farewell."))
    write(tmp_path, {EXAM: cases, "bot/agent.py": source()})
    return tmp_path


@pytest.fixture
def agent():
    return Agent(name="mine", model="gemini-2.5-flash", instruction="Greet.")


def test_an_agent_object_is_examined_and_left_as_it_was(server, agent):
    result = evaluate(agent, OFF, evalset=EXAM, repeats=2)
    assert (result.exit_code, result.ok, bool(result), result.simulated) == (1, False, False, False)
    assert result.counts == {"passed": 2, "failed": 2, "error": 0, "skipped": 0}
    assert [each.transcript.response for each in result.attempts] == ["Hello."] * 4
    assert json.loads((result.run_dir / "report.json").read_text()) == json.loads(
        json.dumps(result.report)
    )
    assert agent.model == "gemini-2.5-flash"


def test_no_simulator_stands_in_for_an_agent_object(server, agent):
    result = evaluate(agent, OFF, world="dinner", cases="p1")
    assert RunFolder(result.run_dir).manifest.config["agent"]["kind"] == "adk"
    assert len(server.requests) == 1
    with pytest.raises(BadInput, match="never stands in"):
        evaluate(agent, OFF, world="dinner", model="simulated")
    assert evaluate(None, "world=dinner", OFF, model="simulated", cases="p1").simulated


def test_python_values_are_config_and_text_stays_text(server, folder):
    ids = ["a, b", "it's \\", "${x}", "null", "007", "é/[1]"]
    write(folder, {"odd name.json": evalset(*map(case, [*ids, "left out"]))})
    result = evaluate(
        folder / "bot",
        world={"kind": "evalset", "path": folder / "odd name.json"},
        judge={"comparator": {"threshold": 0.25}},
        cases=ids,
        fail_under=None,
        mlflow={"enabled": False},
    )
    assert [each.case.id for each in result.attempts] == ids
    assert RunFolder(result.run_dir).manifest.config["judge"]["comparator"]["threshold"] == 0.25


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"repeets": 2}, "Did you mean 'repeats'"),
        ({"repeats": object()}, "cannot hold"),
        ({"task": "list"}, "takes no agent object"),
        ({"agent.path": "bot"}, "not both"),
    ],
)
def test_bad_input_is_raised(server, agent, config, message):
    with pytest.raises(BadInput, match=message):
        evaluate(agent, OFF, evalset=EXAM, **config)


def test_a_refused_key_is_bad_input_and_an_outage_is_a_result(server):
    server.brain = lambda request: Status(401)
    with pytest.raises(BadInput, match="refused"):
        evaluate("bot", OFF, evalset=EXAM)
    server.brain = lambda request: Status(500)
    assert evaluate("bot", OFF, "limits.retries=0", evalset=EXAM).exit_code == 3


def test_both_forms_work_inside_a_running_loop(server, agent):
    async def notebook():
        runs = [evaluate_async(agent, OFF, evalset=EXAM, cases=name) for name in "ab"]
        return [*await asyncio.gather(*runs), evaluate(agent, OFF, evalset=EXAM, cases="a")]

    assert [each.ok for each in asyncio.run(notebook())] == [True, False, True]


def test_a_cancelled_run_can_be_resumed(server, agent, folder):
    async def impatient():
        task = asyncio.create_task(evaluate_async(agent, OFF, evalset=EXAM, cases="a"))
        while not (server.requests or task.done()):
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    server.brain = lambda request: Hang()
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(impatient())
    server.brain = lambda request: "Hello."
    [results] = folder.glob("runs/*/results.jsonl")
    assert evaluate(agent, resume=results.parent).ok


def test_the_caller_is_left_in_peace(server, capsys):
    def state():
        loggers = [logging.getLogger(name) for name in (None, "google_adk")]
        signals = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        return [(each.level, [*each.handlers]) for each in loggers], signals

    before = state()
    evaluate("bot", OFF, evalset=EXAM)
    assert (state(), logging.root.manager.disable) == (before, 0)
    assert capsys.readouterr() == ("", "")
    evaluate("bot", OFF, evalset=EXAM, verbose=True)
    assert "Report:" in capsys.readouterr().out


def test_verbose_prints_no_traceback_of_adks_at_a_cap(server, agent, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])  # as in a script
    assert evaluate(agent, OFF, "limits.calls=1", evalset=EXAM, verbose=True).exit_code == 3
    assert "Traceback" not in capsys.readouterr().err


def test_an_ordinary_agent_prints_nothing_and_imports_little_of_adk(server, folder):
    write(folder, {"bot/agent.py": source("def f(): ...\nroot_agent = llm('a', tools=[f])")})
    script = (
        f"import evalkit, sys; evalkit.evaluate('bot', {OFF!r}, 'tools.live=all', "
        f"evalset={EXAM!r})\n"
        "print([m for m in ('google.adk.evaluation', 'google.adk.cli') if m in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr, len(server.requests)) == ("[]\n", "", 2)
