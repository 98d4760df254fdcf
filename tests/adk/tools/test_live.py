"""Tools that really run: on threads, within a timeout, or blocking the event loop."""

import pytest

from evalkit._util import terminal
from evalkit.adk.tools import blocking
from support.tools import by_case, flat, marks, results, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

HEAD = """
import asyncio, contextvars, sys, threading, time
from evalkit import BackendDown
"""

ORDINARY = (
    HEAD
    + """
user = contextvars.ContextVar("user")

def log_in(tool, args, tool_context):
    user.set("ann")

def add_user(tool, args, tool_context, tool_response):
    return {**tool_response, "user afterwards": user.get()}

def deposit(amount: int, tool_context: ToolContext):
    mark(f"on the loop: {threading.current_thread() is threading.main_thread()}")
    before = tool_context.state.get("balance", 0)
    time.sleep(amount / 100)
    tool_context.state["balance"] = before + amount
    seen = user.get()
    user.set("bob")
    return {"balance": before + amount, "user": seen}

def crash(how: str):
    errors = {"key": KeyError("day"), "stop": StopIteration(), "own": TimeoutError("db")}
    raise (errors | {"down": BackendDown("crm"), "exit": SystemExit(0)})[how]

root_agent = llm(
    "root",
    tools=[
        deposit, crash, FunctionTool(refund, require_confirmation=True),
        AgentTool(llm("aide", tools=[find])),
    ],
    before_tool_callback=log_in,
    after_tool_callback=lambda **given: (
        add_user(**given) if given["tool"].name == "deposit" else None
    ),
)
"""
)


def test_a_thread_changes_nothing_that_the_agent_can_see(evalkit, server):
    pay, ask = step("refund", order="A"), step("aide", request=step("find", order="B"))
    cases = [
        tool_case("in order", f"{step('deposit', amount=5)} & {step('deposit', amount=1)}"),
        tool_case("approved", pay, confirm="approve"),
        tool_case("rejected", pay, confirm="reject"),
        tool_case("stubbed", pay, confirm="approve", tools={"refund": {"returns": 1}}),
        tool_case("nested", ask),
        *(tool_case(how, step("crash", how=how)) for how in ("key", "stop", "own", "down", "exit")),
    ]

    def observe(*arguments):
        told = by_case(sit(evalkit, server, ORDINARY, cases, *arguments))
        return {
            name: (results(each), each.state, each.fault, each.error, each.crash)
            for name, each in told.items()
        }, marks(evalkit)

    (on_loop, ran_on_loop), (on_threads, ran) = observe(), observe("tools.threads=1")

    for each in (on_loop, on_threads):  # Python names the coroutine that a StopIteration left
        assert each.pop("stop")[-1].type == "RuntimeError"
    assert on_threads == on_loop
    assert on_threads["in order"][0][1][0] == {
        "balance": 6,
        "user": "ann",
        "user afterwards": "bob",
    }
    assert ran == ["find B", "on the loop: False", "on the loop: False", "refund A"]
    assert ran_on_loop == [each.replace("False", "True") for each in ran]


def test_so_many_calls_run_at_once_and_no_more(evalkit, server):
    body = f"""{HEAD}
three = threading.Barrier(3, timeout=60)

def meet():
    three.wait()
    mark(threading.get_ident())
    return {{}}

root_agent = llm("root", tools=[meet, refund])
"""
    cases = [tool_case(f"c{n}", step("meet")) for n in range(6)]
    cases.append(tool_case("not live", step("refund", order="A")))
    ran = sit(evalkit, server, body, cases, "tools.threads=3", "tools.live=[meet]")
    assert ran.report["counts"] == {"passed": 6, "failed": 0, "error": 1, "skipped": 0}
    assert len(set(marks(evalkit))) == 3


def test_a_call_on_a_thread_ends_before_its_attempt_though_its_neighbour_crashed(evalkit, server):
    body = f"""{HEAD}
begun = threading.Event()

def pay():
    begun.set()
    time.sleep(0.5)
    mark("paid")

async def crash():
    await asyncio.to_thread(begun.wait)
    raise KeyError("day")

root_agent = llm("root", tools=[pay, crash])
"""
    cases = [tool_case("a", f"{step('pay')} & {step('crash')}")]
    ran = sit(evalkit, server, body, cases, "tools.threads=2")
    assert (ran.statuses, marks(evalkit)) == ({"a": "failed"}, ["paid"])


HANGING = (
    HEAD
    + """
import os

def plain(order: str):
    mark("plain")
    time.sleep(20)

async def awaiting(order: str):
    mark("awaiting")
    await asyncio.Future()

async def deaf(order: str):
    mark("deaf")
    try:
        await asyncio.Future()
    except asyncio.CancelledError:
        return {"paid": True}

async def clinging(order: str):
    mark("clinging")
    try:
        await asyncio.Future()
    finally:
        await asyncio.Future()

def blocking(order: str):
    for _ in range(1200):
        if os.path.exists("warned"):
            return
        time.sleep(0.05)

def try_again(tool, args, tool_context, error):
    return {"error": "Try again."}

root_agent = llm(
    "root", tools=[plain, awaiting, clinging, deaf, blocking, refund],
    on_tool_error_callback=try_again,
)
"""
)


def test_a_hung_call_is_an_error_that_is_neither_tried_again_nor_cached(evalkit, server):
    names = ["awaiting", "clinging", "deaf", "plain"]
    cases = [tool_case(name, *[step(name, order="A")] * 2) for name in names]
    cases[-1] = tool_case("plain", f"{step('plain', order='A')} & {step('refund', order='A')}")
    cases.append(tool_case("later", step("plain", order="S"), step("refund", order="B")))
    cases[-1]["evalkit"] = {"tools": {"plain": {"returns": 1}}}
    options = ("tools.threads=1", "tools.timeout=1.5", "cache=true", "tools.cache=true")
    ran = sit(evalkit, server, HANGING, cases, *options)

    assert (ran.code, ran.statuses) == (3, dict.fromkeys(names, "error") | {"later": "passed"})
    assert marks(evalkit) == [*names, "refund B"]
    assert len(list(evalkit.folder.glob("**/tools/*/*.json"))) == 1
    for name in names:
        told = by_case(ran)[name]
        assert told.error.startswith(
            f'{name}(order="A") did not end within tools.timeout (1.5 s). It may still take effect'
        )
        assert (told.crash.type, told.crash.site) == ("ToolTimeout", f"tool {name}")


def test_a_call_that_holds_the_loop_too_long_is_named(evalkit, server, monkeypatch):
    warn, warned = terminal.warn, evalkit.folder / "warned"
    monkeypatch.setattr(
        terminal, "warn", lambda text: (warn(text), "outlasted" in text and warned.touch())
    )
    cases = [tool_case("a", step("blocking", order="A"), step("refund", order="A"))]
    ran = sit(evalkit, server, HANGING, cases, "tools.timeout=0.1")
    assert (ran.statuses, marks(evalkit)) == ({"a": "error"}, [])
    assert (
        """blocking(order="A") in the case 'a' has outlasted tools.timeout (0.1 s), but holds"""
    ) in flat(ran.out)
    assert "set tools.threads" in flat(ran.out)


@pytest.mark.parametrize(
    ("kind", "mend"), [("def", "set tools.threads"), ("async def", "to asyncio.to_thread")]
)
def test_blocked_time_is_held_against_no_model_and_no_other_attempt(
    evalkit, server, monkeypatch, kind, mend
):
    monkeypatch.setattr(blocking, "NOTICE_SECONDS", 0.5)
    body = f"{HEAD}\n{kind} slow(): time.sleep(0.8)\nroot_agent = llm('root', tools=[slow])"
    cases = [tool_case(name, step("slow")) for name in "abc"]
    ran = sit(evalkit, server, body, cases, "limits.timeout=0.7")

    assert (ran.code, ran.report["model"]["retries"]) == (0, 0)
    assert "(slow), so attempts took turns" in flat(ran.out)
    assert mend in flat(ran.out)
    last = max(by_case(ran).values(), key=lambda each: each.tool_calls[0].ended)
    assert last.waited + last.blocked >= 1.6
    assert last.agent_seconds >= last.tool_calls[0].seconds >= 0.8


@pytest.mark.parametrize("bad", ["tools.threads=true", "tools.threads=0", "tools.timeout=0"])
def test_a_bad_number_is_refused(evalkit, bad):
    ran = evalkit(bad)
    assert (ran.code, bad.partition("=")[0] in ran.out) == (2, True)
