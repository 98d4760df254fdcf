"""However `evaluate` ends, the process that called it is as it was."""

import asyncio
import gc
import importlib
import logging
import os
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

from evalkit import BadInput, evaluate, evaluate_async
from support.own import case, evalset, source, write
from support.server import Call

AGENT = """
import asyncio, logging, os, signal, sys, warnings

os.environ["SHOP_REGION"] = "north"
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "vendor"))
logging.basicConfig(level=logging.ERROR)
warnings.simplefilter("ignore", BytesWarning)

async def act():
    import prices

    await asyncio.to_thread(os.getpid)
    if os.environ["ENDING"] == "crash":
        sys.exit(0)
    if os.environ["ENDING"] == "cancellation":
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.sleep(600)
    return prices.TEA

root_agent = llm("root", tools=[act])
"""
EXAM = ("world=evalset", "world.path=exam.json", "tools.live=all", "judge=comparator")
QUICK = (*EXAM, "mlflow.enabled=false")


@pytest.fixture(autouse=True)
def shop(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADK_DISABLE_LOAD_DOTENV")
    monkeypatch.setenv("ENDING", "pass")
    server.brain = lambda request: "Hello." if request.tool_result else Call("act")
    files = {"shop/agent.py": source(AGENT), "shop/vendor/prices.py": "TEA = 3\n"}
    write(tmp_path, files | {"shop/.env": "SHOP_KEY=key-4711\n", "exam.json": evalset(case())})


def take_snapshot():
    from google.adk.tools import BaseTool
    from hydra.core.global_hydra import GlobalHydra

    loggers = [logging.getLogger(name) for name in ("", "google_adk", "google_genai", "asyncio")]
    own = {k: getattr(v, "__dict__", {}).get("__file__") or "" for k, v in sys.modules.items()}
    return {
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "path": list(sys.path),
        "finders": [each for each in sys.meta_path if "evalkit" in type(each).__module__],
        "modules": {name for name, file in own.items() if file.startswith(str(Path.cwd()))},
        "hidden modules": {name for name, module in sys.modules.items() if module is None},
        "logging": [(each.level, list(each.handlers), each.disabled) for each in loggers],
        "logging is off": logging.root.manager.disable,
        "warnings": (list(warnings.filters), warnings.showwarning),
        "signals": [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)],
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "threads": {each for each in threading.enumerate() if not each.name.startswith("asyncio_")},
        "hooks": (sys.stdout, sys.stderr, sys.excepthook, threading.excepthook),
        "tools": dict(vars(BaseTool)),
        "hydra": GlobalHydra.instance().is_initialized(),
    }


def check_unchanged(before, *label):
    changed = [name for name, value in take_snapshot().items() if value != before[name]]
    assert not changed, (*label, changed)


def check_each_ending():
    """Runs in a fresh process, so that the first call's imports are seen too."""
    asyncio.set_event_loop(own_loop := asyncio.new_event_loop())

    async def on_own_loop(arguments):
        loop, before = asyncio.get_running_loop(), take_snapshot()
        call = asyncio.create_task(evaluate_async(*arguments))
        loop.add_signal_handler(signal.SIGINT, call.cancel)
        with suppress(BadInput, asyncio.CancelledError):
            await call
        loop.remove_signal_handler(signal.SIGINT)
        check_unchanged(before, "async", os.environ["ENDING"])
        assert (loop.get_task_factory(), len(asyncio.all_tasks())) == (None, 1)

    endings = {"pass": 0, "bad input": BadInput, "crash": 1, "cancellation": KeyboardInterrupt}
    for ending, expected in endings.items():
        os.environ["ENDING"] = ending
        arguments = ["shop", *QUICK, *(["tools.live=[absent]"] if ending == "bad input" else [])]
        tracked = ["mlflow.enabled=true"] if ending in ("pass", "cancellation") else []
        before = take_snapshot()
        try:
            found = evaluate(*arguments, *tracked).exit_code
        except (BadInput, KeyboardInterrupt) as error:
            found = type(error)
        assert found == expected, (ending, found)
        check_unchanged(before, ending)
        assert asyncio.get_event_loop() is own_loop
        own_loop.run_until_complete(on_own_loop(arguments))


def test_a_pass_bad_input_a_crash_and_a_cancellation_leave_nothing_behind(tmp_path):
    tests = Path(__file__).parents[1]
    script = f"import runpy; runpy.run_path({__file__!r})['check_each_ending']()"
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("LITELLM", "RAY"))}

    ran = subprocess.run(
        [sys.executable, "-P", "-c", script],
        env=environment | {"PYTHONPATH": str(tests)},
        capture_output=True,
        text=True,
    )

    assert ran.returncode == 0, ran.stderr


def answers(result):
    return [call.result for call in result.attempts[0].transcript.tool_calls]


def test_a_second_call_runs_an_edit_even_of_the_same_size_and_second(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    prices = tmp_path / "shop" / "vendor" / "prices.py"
    written = prices.stat().st_mtime
    first = evaluate("shop", *QUICK)
    prices.write_text("TEA = 4\n")
    os.utime(prices, (written, written))

    assert (answers(first), answers(evaluate("shop", *QUICK))) == ([{"result": 3}], [{"result": 4}])


@pytest.fixture
def own_import(monkeypatch, tmp_path):
    def load(name, folder):
        write(tmp_path, {f"{folder}/{name}.py": "TEA = 3\n"})
        monkeypatch.syspath_prepend(tmp_path / folder)
        names.append(name)
        return importlib.import_module(name)

    names = []
    yield load
    for name in names:
        sys.modules.pop(name, None)


def test_the_callers_modules_are_used_as_they_are_and_stay(own_import):
    prices, namesake = own_import("prices", "shop/vendor"), own_import("shop", "elsewhere")
    prices.TEA = 9

    assert answers(evaluate("shop", *QUICK)) == [{"result": 9}]
    assert (sys.modules["prices"], sys.modules["shop"]) == (prices, namesake)


def test_what_the_callers_other_tasks_do_meanwhile_stays(own_import, server):
    async def main():
        call = asyncio.create_task(evaluate_async("shop", *QUICK))
        while not (server.requests or call.done()):
            await asyncio.sleep(0)
        assert not call.done()
        os.environ["CALLERS_OWN"] = "yes"
        module = own_import("late", "elsewhere")
        await call
        return module

    assert asyncio.run(main()) is sys.modules["late"]
    assert (os.environ["CALLERS_OWN"], os.environ.get("SHOP_KEY")) == ("yes", None)


def test_the_command_line_shows_the_agents_own_log_and_no_librarys(evalkit, tmp_path):
    logs = """
import logging
logging.getLogger("shop").warning("Out of tea")
logging.getLogger("google_adk.runners").warning("Chatter")
root_agent = llm("root")
"""
    write(tmp_path, {"shop/agent.py": source(logs)})

    out = evalkit.wait(evalkit.spawn("agent.path=shop", *EXAM)).out

    assert ("Out of tea" in out, "Chatter" in out) == (True, False)
