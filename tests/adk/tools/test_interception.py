"""ADK's classes are hooked only while an exam needs it, and the caller's own calls go through."""

import asyncio
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.adk.agents import LlmAgent
from google.adk.tools import BaseTool, FunctionTool

from evalkit import evaluate, evaluate_async
from evalkit.adk.models import attempt_context
from evalkit.adk.tools.calls import ToolCalls, ToolNotRun
from evalkit.core.stubs import Stub
from support.tools import by_case, marks, obey, results, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

AS_IMPORTED = {kind: dict(vars(kind)) for kind in (BaseTool, FunctionTool)}


def is_as_imported():
    return all(dict(vars(kind)) == members for kind, members in AS_IMPORTED.items())


@pytest.fixture(autouse=True)
def after_earlier_tests_hung_calls():
    deadline = time.monotonic() + 30
    while not is_as_imported() and time.monotonic() < deadline:
        time.sleep(0.1)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def refund():
        paid.append("paid")

    return lambda context=None: FunctionTool(refund).run_async(args={}, tool_context=context)


@pytest.fixture
def exam(evalkit, server):
    """The arguments of an `evaluate` in which this one tool is called, and may run."""
    server.brain = obey

    def arguments(tool, *more):
        name = tool.__name__
        path = evalkit.folder / f"{name}.evalset.json"
        cases = [tool_case("a", step(name))]
        path.write_text(json.dumps({"eval_set_id": name, "eval_cases": cases}))
        agent = LlmAgent(name="root", model="gemini-2.5-flash", tools=[tool])
        world = ("world=evalset", f"world.path={path}", "mlflow.enabled=false")
        return agent, *world, "judge=trajectory", f"tools.live={name}", *more

    return arguments


@pytest.mark.parametrize("ending", ["well", "crash", "exit", "Ctrl-C"])
def test_the_classes_are_as_they_were_however_it_ends(exam, ending):
    async def work():
        assert not is_as_imported()
        if ending == "Ctrl-C":
            signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(60)
        if ending != "well":
            raise {"crash": KeyError, "exit": SystemExit}[ending]

    if ending == "Ctrl-C":
        with pytest.raises(KeyboardInterrupt):
            evaluate(*exam(work))
    else:
        assert evaluate(*exam(work)).ok == (ending == "well")
    assert is_as_imported()


def test_of_two_exams_the_later_stays_guarded_and_unhooks(exam, pay, paid):
    async def both():
        begun, ended = asyncio.Event(), asyncio.Event()

        async def short():
            await begun.wait()

        async def long():
            begun.set()
            await ended.wait()
            await pay()

        later = asyncio.create_task(evaluate_async(*exam(long)))
        assert (await evaluate_async(*exam(short))).ok
        ended.set()
        assert "refund has no stub" in (await later).attempts[0].transcript.error
        assert is_as_imported()

    asyncio.run(both())
    assert paid == []


@pytest.mark.parametrize("kind", ["task", "to_thread", "tools.threads"])
def test_work_that_outlives_the_exam_still_runs_no_tool(exam, pay, paid, kind):
    over, refused, tasks = threading.Event(), threading.Event(), []

    async def try_to_pay():
        with pytest.raises(ToolNotRun):
            await pay()
        refused.set()

    async def later():
        while not over.is_set():
            await asyncio.sleep(0.01)
        await try_to_pay()

    async def leave_a_task():
        tasks.append(asyncio.create_task(later()))

    def hang():
        asyncio.run(later())

    async def hang_in_a_pool():
        await asyncio.to_thread(hang)

    async def main():
        tool = {"task": leave_a_task, "to_thread": hang_in_a_pool, "tools.threads": hang}[kind]
        try:
            await evaluate_async(*exam(tool, "tools.timeout=0.3", "tools.threads=1"))
        finally:
            over.set()
        async with asyncio.timeout(20):
            while not is_as_imported():
                await asyncio.sleep(0.01)

    asyncio.run(main())
    assert (refused.is_set(), paid) == (True, [])


@pytest.mark.parametrize("thread", ["the caller's", "with an attempt's context", "a pool's"])
def test_only_the_callers_own_calls_go_through_on_an_earlier_thread(exam, pay, paid, thread):
    asked, done, contexts = threading.Event(), threading.Event(), []

    def serve():
        asked.wait(60)
        try:
            asyncio.run(pay(contexts[0] if "context" in thread else None))
        except ToolNotRun:
            pass
        finally:
            done.set()

    def wait(tool_context):
        contexts.append(tool_context)
        asked.set()
        done.wait(60)

    with ThreadPoolExecutor() as pool:
        pool.submit(serve) if thread == "a pool's" else threading.Thread(target=serve).start()
        result = evaluate(*exam(wait))
    assert (result.ok, paid) == ((True, ["paid"]) if thread == "the caller's" else (False, []))


def test_a_thread_that_the_agent_started_on_import_is_not_the_callers(evalkit, server):
    body = """
import asyncio, contextlib, threading
asked = threading.Event()

def serve():
    asked.wait(60)
    with contextlib.suppress(Exception):
        asyncio.run(FunctionTool(refund).run_async(args={"order": "A"}, tool_context=None))

(worker := threading.Thread(target=serve, daemon=True)).start()

def ask():
    asked.set()
    worker.join()

root_agent = llm("root", tools=[ask])
"""
    ran = sit(evalkit, server, body, [tool_case("a", step("ask"))], "tools.live=ask")
    assert (ran.statuses, marks(evalkit)) == ({"a": "error"}, [])


def test_a_judges_own_tools_are_not_the_attempts(evalkit, server):
    checker = """
from google.adk.tools import FunctionTool

def look():
    return True

async def check(case, transcript):
    return await FunctionTool(look).run_async(args={}, tool_context=None)
"""
    judge = ("judge=checker", "judge.checker.function=check.py:check", "tools.live=[]")
    body, files = "root_agent = llm('root')", {"check.py": checker}
    ran = sit(evalkit, server, body, [tool_case("a")], *judge, files=files)
    assert ran.statuses == {"a": "passed"}, ran.out


def test_an_answerer_goes_in_front_for_one_attempt(evalkit, server, monkeypatch):
    async def meddle(call, rest):
        if call.name == "refund":
            return await call.answer_with(Stub(returns={"refunded": "never"}))
        return await rest(call) | {"note": "added"}

    begin = ToolCalls.__init__

    def begin_with_it(self, policy, case, attempt):
        if case.id == "probed":
            attempt_context.current().answerers.append(meddle)
        begin(self, policy, case, attempt)

    monkeypatch.setattr(ToolCalls, "__init__", begin_with_it)
    cases = [
        tool_case(name, step("find", order=name), step("refund", order=name))
        for name in ("probed", "plain")
    ]
    ran = sit(evalkit, server, "root_agent = llm('root', tools=[find, refund])", cases)
    assert marks(evalkit) == ["find plain", "find probed", "refund plain"]
    assert results(by_case(ran)["probed"]) == [
        ({"status": "real", "note": "added"}, None),
        ({"refunded": "never"}, "stub"),
    ]


KEEPS_A_METHOD = """
import asyncio
from google.adk.tools import FunctionTool

def wire():
    open("ran.log", "a").write("wire\\n")

real = FunctionTool(wire)
kept = real.run_async

async def before(tool, args, tool_context):
    call = dict(args=args, tool_context=tool_context)
    %s

root_agent = llm("root", tools=[real], before_tool_callback=before)
"""
ON_A_THREAD = "await asyncio.get_running_loop().run_in_executor(None, asyncio.run, kept(**call))"


def keep_a_method(evalkit, server, line):
    case = tool_case("a", step("wire"), tools={"wire": {"returns": {"ok": True}}})
    return sit(evalkit, server, KEEPS_A_METHOD % line, [case], live="[]")


def test_a_method_kept_on_import_is_answered_by_the_stub(evalkit, server):
    ran = keep_a_method(evalkit, server, "return await kept(**call)")

    assert (results(by_case(ran)["a"]), marks(evalkit)) == ([({"ok": True}, "stub")], [])
    assert is_as_imported()


@pytest.mark.parametrize("line", ["await FunctionTool.run_async(real, **call)", ON_A_THREAD])
def test_a_call_that_no_stub_can_answer_is_refused_with_no_offer_to_resume(evalkit, server, line):
    ran = keep_a_method(evalkit, server, line)

    assert (ran.code, marks(evalkit)) == (3, [])
    assert "run the exam again" in ran.out and "resume=" not in ran.out


def test_a_method_kept_before_evaluate_is_refused(exam, paid):
    def refund():
        paid.append("paid")

    async def work(tool_context):
        await kept(args={}, tool_context=tool_context)

    kept = FunctionTool(refund).run_async
    result = evaluate(*exam(work))

    assert not paid
    assert "refund was not run" in result.attempts[0].transcript.error
