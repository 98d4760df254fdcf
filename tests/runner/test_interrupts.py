"""One Ctrl-C ends a run that can be resumed, whatever its tools are stuck in."""

import signal
import time

import pytest

from evalkit import evaluate
from evalkit.store.folder import RunFolder
from support.own import evalset, source, write
from support.tools import TOOLS, flat, marks, obey, step, tool_case

STUCK = """
import asyncio, os, signal, sqlite3, time

def sleep():
    mark("stuck")
    time.sleep(600)

def lock():
    # SQLite waits for a lock in C, where Python runs no signal handler.
    first, second = (sqlite3.connect("bank.db", timeout=600) for _ in range(2))
    first.execute("begin exclusive")
    mark("stuck")
    second.execute("begin exclusive")

def interrupt():
    mended = os.path.abspath("mended")
    os.kill(os.getpid(), signal.SIGINT)
    while not os.path.exists(mended):  # so that no thread outlives a test in this process
        time.sleep(0.05)

def pay(how: str):
    if not os.path.exists("mended"):
        globals()[how]()
    return {}

async def pay_later(how: str):
    return await asyncio.to_thread(pay, how)

root_agent = llm("root", tools=[find, pay, pay_later])
"""
EXAM = (
    "world=evalset",
    "world.path=exam.json",
    "agent.path=bot",
    "tools.live=all",
    "judge=trajectory",
)


@pytest.fixture
def prepare(evalkit, server):
    def write_exam(tool, how):
        server.brain = obey
        cases = [tool_case("a", step("find", order="A")), tool_case("b", step(tool, how=how))]
        write(evalkit.folder, {"bot/agent.py": source(TOOLS + STUCK), "exam.json": evalset(*cases)})

    return write_exam


def resume(evalkit):
    """Only the case that was stuck is run again."""
    [results] = evalkit.folder.glob("runs/*/results.jsonl")
    marks(evalkit)
    write(evalkit.folder, {"mended": ""})
    assert evalkit(f"resume={results.parent}").statuses == {"a": "passed", "b": "passed"}
    assert marks(evalkit) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "how", "threads"),
    [("pay", "lock", "null"), ("pay", "lock", 2), ("pay_later", "sleep", "null")],
)
def test_ctrl_c_ends_the_process(evalkit, prepare, tool, how, threads):
    prepare(tool, how)
    process = evalkit.spawn(*EXAM, "concurrency=1", f"tools.threads={threads}")
    log = evalkit.folder / "ran.log"
    while process.poll() is None and not (log.exists() and "stuck" in log.read_text()):
        time.sleep(0.1)
    time.sleep(0.2)

    process.send_signal(signal.SIGINT)
    stopped = evalkit.wait(process)  # which gives up long before the tool would

    assert (stopped.code, "Traceback" in stopped.out) == (130, False), stopped.out
    assert f"""take effect: {tool}(how="{how}") in the case 'b'.""" in flat(stopped.out)
    assert "resume=runs/" in stopped.out
    resume(evalkit)


@pytest.mark.slow
def test_a_thread_that_a_timed_out_call_left_does_not_keep_the_process(evalkit, prepare):
    prepare("pay_later", "sleep")
    ran = evalkit.wait(evalkit.spawn(*EXAM, "tools.timeout=1"))
    assert (ran.code, ran.statuses) == (3, {"a": "passed", "b": "error"})


@pytest.mark.parametrize("threads", [None, 2])
def test_ctrl_c_leaves_the_caller_of_evaluate_as_it_was(evalkit, prepare, threads):
    prepare("pay", "interrupt")
    with pytest.raises(KeyboardInterrupt):
        evaluate(None, *EXAM, "mlflow.enabled=false", concurrency=1, tools={"threads": threads})
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

    [results] = evalkit.folder.glob("runs/*/results.jsonl")
    history = RunFolder(results.parent).history()
    assert (history.end.code, len(history.attempts(history.main))) == (130, 1)
    assert """pay(how="interrupt") in the case 'b'""" in history.end.message
    resume(evalkit)


@pytest.mark.slow
def test_ctrl_c_gets_through_an_agent_that_hangs_on_import(evalkit, prepare):
    prepare("pay", "sleep")
    write(evalkit.folder, {"bot/agent.py": source(f"{TOOLS}{STUCK}\ninterrupt()")})
    assert evalkit.wait(evalkit.spawn(*EXAM)).code == 130
    assert not list(evalkit.folder.glob("runs/*/run.json"))
