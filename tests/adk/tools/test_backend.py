"""`tools.backend`: each attempt has its own, and the transcript keeps what changed in it."""

import json
import sqlite3
from contextlib import closing

import pytest

from evalkit import Grade
from evalkit.core.transcript import Transcript
from evalkit.parts.registry import installed
from support.own import write
from support.tools import by_case, flat, marks, results, sit, step, tool_case

AGENT = """
def cope(tool, args, tool_context, error):
    return {"sorry": repr(error)} if isinstance(error, TimeoutError) else None

root_agent = llm("root", tools=[find, refund], on_tool_error_callback=cope)
"""
SHOP = """
import asyncio, json, pathlib, signal, sys
from evalkit import BackendDown

def mark(what):
    with open("ran.log", "a") as log:
        print(what, file=log)

class Shop:
    def __init__(self, case):
        self.id = case.id
        self.orders = json.loads((pathlib.Path(__file__).parent / "orders.json").read_text())

    def find(self, order):
        return self.orders[order]

    async def refund(self, order, amount):
        await asyncio.sleep(0.01)
        self.orders[order]["refunds"].append(amount)
        self.orders[order]["status"] = "refunded"
        return self.orders[order]

    def snapshot(self):
        return {"orders": self.orders}
"""
PAID = {"status": "paid", "refunds": []}
REFUND, FIND = step("refund", order="A"), step("find", order="A")
REFUNDED = [
    {"op": "add", "path": "/orders/A/refunds/0", "value": 0},
    {"op": "replace", "path": "/orders/A/status", "value": "refunded", "old": "paid"},
]


def shop(evalkit, server, cases, *arguments, more="", agent=AGENT, live=None):
    files = {"evals/backend.py": SHOP + more, "evals/orders.json": json.dumps({"A": PAID})}
    key = "tools.backend=evals/backend.py:Shop"
    return sit(evalkit, server, agent, cases, key, *arguments, files=files, live=live)


@pytest.mark.oldest_adk
def test_attempts_side_by_side_each_change_their_own(evalkit, server):
    cases = [tool_case("refunds", FIND, REFUND), tool_case("looks", FIND)]
    ran = shop(evalkit, server, cases, "repeats=3", live="all")
    assert (ran.code, marks(evalkit)) == (0, []), ran.out
    assert [each["changes"] for each in ran.report["cases"]] == [REFUNDED] * 3 + [[]] * 3
    told = by_case(ran)
    assert results(told["refunds"]) == [
        (PAID, "backend"),
        ({"status": "refunded", "refunds": [0]}, "backend"),
    ]
    assert (told["looks"].changes, Transcript().changes) == ([], None)
    assert "(9 by the backend)" in flat(ran.out)


def test_without_a_snapshot_no_change_is_claimed(evalkit, server):
    ran = shop(evalkit, server, [tool_case("a", REFUND)], more="del Shop.snapshot")
    assert (ran.code, ran.report["cases"][0]["changes"]) == (0, None), ran.out


def test_only_its_public_methods_count_as_answers(evalkit, server):
    agent = "def snapshot(): ...\ndef _own(): ...\n"
    agent += "root_agent = llm('root', tools=[find, snapshot, _own])"
    ran = shop(evalkit, server, [tool_case("a")], agent=agent, more="Shop._own = Shop.find")
    assert ran.code == 2
    assert "no stub, recording or backend method: snapshot, _own." in flat(ran.out)


TROUBLE = """
class Shop(Shop):
    def __init__(self, case):
        super().__init__(case)
        self.snapshots = 0
        self.fail_if("init")

    def fail_if(self, name):
        if self.id == name:
            raise OSError(name)

    async def __aenter__(self):
        self.fail_if("enter")
        await asyncio.sleep(60 * (self.id == "hangs"))

    async def __aexit__(self, *_):
        await asyncio.sleep(0.01)
        mark(self.id)
        self.fail_if("leave")

    def snapshot(self):
        self.snapshots += 1
        self.fail_if(f"snapshot{self.snapshots}")
        return {"nothing": None, "no JSON": {"a": object()}}.get(self.id, self.orders)

    async def find(self, order):
        await asyncio.sleep(60 * (self.id == "slow"))
        if self.id == "down":
            raise BackendDown
        return sys.exit(1) if self.id == "exits" else self.orders[order]

    def refund(self, order_id): ...
"""


def test_its_own_faults_are_errors_and_it_is_always_left(evalkit, server):
    never_entered = ["init", "enter", "hangs"]
    left = ["snapshot1", "snapshot2", "nothing", "no JSON", "leave", "slow", "down", "exits"]
    cases = [tool_case(name, FIND) for name in never_entered + left]
    cases += [tool_case("misfit", REFUND), tool_case("made up", step("find", order="Z"))]
    ran = shop(evalkit, server, cases, "tools.timeout=2", more=TROUBLE)
    errors = dict.fromkeys([*never_entered, *left, "misfit"], "error")
    assert ran.statuses == errors | {"made up": "failed"}, ran.out
    assert marks(evalkit) == sorted([*left, "misfit", "made up"])
    told = by_case(ran)
    assert "OSError: init (Shop's start, evals/backend.py, line" in told["init"].error
    assert "Shop.refund cannot take the arguments of the tool" in told["misfit"].error
    assert (told["snapshot2"].changes, told["made up"].changes) == (None, [])


@pytest.mark.parametrize("method", ["find", "__aexit__"])
def test_it_is_left_in_full_after_ctrl_c(evalkit, server, method):
    more = f"""
async def interrupt(where):
    if where == {method!r}:
        signal.raise_signal(signal.SIGINT)
    await asyncio.sleep(0.2)

class Shop(Shop):
    async def __aenter__(self): ...

    async def __aexit__(self, *_):
        await interrupt("__aexit__")
        mark("left")

    async def find(self, order):
        await interrupt("find")
"""
    ran = shop(evalkit, server, [tool_case("a", FIND)], more=more)
    assert (ran.code, marks(evalkit)) == (130, ["left"]), ran.out


DATABASE = """
import contextvars, sqlite3
database = contextvars.ContextVar("database")

def pay(order: str):
    mark(f"pay {order}")
    database.get().execute("insert into payments values (?)", [order])

def count():
    mark("count")
    return database.get().execute("select count(*) from payments").fetchone()[0]

class Database:
    def __enter__(self):
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        self.db.execute("create table payments (id)")
        self.token = database.set(self.db)

    def __exit__(self, *_):
        database.reset(self.token)
        self.db.close()

    def snapshot(self):
        return [each for each, in self.db.execute("select id from payments")]

root_agent = llm("root", tools=[pay, count])
"""
OWN_DATABASE = "tools.backend=bot/agent.py:Database"


def added(order):
    return [{"op": "add", "path": "/0", "value": order}]


@pytest.mark.parametrize("threads", ["null", "4"])
def test_real_tools_get_a_database_of_their_own(evalkit, server, threads):
    cases = [tool_case(name, step("pay", order=name), step("count")) for name in "abc"]
    ran = sit(evalkit, server, DATABASE, cases, OWN_DATABASE, f"tools.threads={threads}")
    assert ran.code == 0, ran.out
    for name, told in by_case(ran).items():
        assert (told.changes, results(told)[-1]) == (added(name), ({"result": 1}, None))


def test_neither_the_cache_nor_a_recording_skips_a_method(evalkit, server):
    keys = ("cache=true", "tools.cache=true", "tools.recorded=true")

    def record(name):
        call = {"name": name, "args": {"order": "A"}}
        return {"calls": [call], "recorded": [{"name": name, "response": {"old": True}}]}

    for _ in range(2):
        ran = shop(evalkit, server, [tool_case("a", REFUND, **record("refund"))], *keys)
        assert by_case(ran)["a"].changes == REFUNDED
    assert by_case(evalkit(f"run={ran.folder}", "cache=replay"))["a"].changes == REFUNDED


def test_a_real_tool_is_served_from_the_cache_only_if_it_changed_nothing(evalkit, server):
    keys = (OWN_DATABASE, "cache=true", "tools.cache=true")
    cases = [tool_case("a", step("pay", order="A"), step("count"))]
    for runs in (["count", "pay A"], ["pay A"]):
        ran = sit(evalkit, server, DATABASE, cases, *keys)
        assert (by_case(ran)["a"].changes, marks(evalkit)) == (added("A"), runs)


@pytest.mark.parametrize(
    ("file", "text"), [("orders.json", "{}"), ("backend.py", SHOP + "EDITED = True")]
)
def test_resume_refuses_another_version_of_it(evalkit, server, file, text):
    ran = shop(evalkit, server, [tool_case("a", FIND)])
    assert evalkit(f"resume={ran.folder}").code == 0
    write(evalkit.folder, {f"evals/{file}": text})
    again = evalkit(f"resume={ran.folder}")
    assert (again.code, f"the backend's {file}" in flat(again.out)) == (2, True), again.out


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("evals/backend.py", "file.py:Class"),
        ("evals/absent.py:Shop", "cannot import"),
        ("evals/backend.py:Shap", "Did you mean"),
        ("evals/backend.py:mark", "must name a class"),
    ],
)
def test_a_bad_name_is_refused(evalkit, server, spec, message):
    ran = shop(evalkit, server, [tool_case("a")], f"tools.backend={spec}")
    assert (ran.code, message in flat(ran.out), server.requests) == (2, True, []), ran.out


def test_a_project_files_path_starts_from_its_folder(evalkit, server):
    files = {"evals/evalkit.yaml": "tools: {backend: 'backend.py:Shop'}"}
    files |= {"evals/backend.py": SHOP, "evals/orders.json": {"A": PAID}}
    cases = [tool_case("a", REFUND)]
    ran = sit(evalkit, server, AGENT, cases, "config=evals/evalkit.yaml", files=files, live=None)
    assert by_case(ran)["a"].changes == REFUNDED


@pytest.mark.parametrize("bad", [{"times": 0}, {"times": True}, {"delay": -1}, {"delay": "2s"}])
def test_a_stubs_bad_number_is_refused(evalkit, server, bad):
    ran = shop(evalkit, server, [tool_case("a", tools={"find": {"returns": 1} | bad})])
    assert (ran.code, f"{next(iter(bad))!r} in the stub" in flat(ran.out)) == (2, True), ran.out


def test_a_stub_in_front_times_out_once_in_each_attempt(evalkit, server):
    stubs = {"refund": {"raises": "TimeoutError: too slow", "times": 1, "delay": 0.2}}
    cases = [tool_case("a", step("refund"), f"{REFUND} & {REFUND}", tools=stubs)]
    ran = shop(evalkit, server, cases, "repeats=2")
    assert [each["changes"] for each in ran.report["cases"]] == [REFUNDED] * 2
    told = by_case(ran)["a"]
    malformed, failed, worked = results(told)
    assert (malformed[1], worked[1]) == (None, "backend")
    assert failed == ({"sorry": "TimeoutError('too slow')"}, "stub")
    assert told.agent_seconds >= 0.2


def test_a_stubs_error_that_the_agent_does_not_handle_is_no_outage(evalkit, server):
    cases = [tool_case("a", FIND, tools={"find": {"raises": "ConnectionError"}})]
    ran = shop(evalkit, server, cases, "tools.backend_errors=ConnectionError")
    assert ran.statuses == {"a": "failed"}


@pytest.fixture
def effects(monkeypatch):
    """What `judge=trajectory`, standing in for a judge of state, learns of the expected calls."""
    seen = {}

    async def grade(self, case, transcript):
        seen[case.id] = await self.world.backend.try_calls(case, case.turns[0].calls)
        return Grade(score=seen[case.id].changes == transcript.changes)

    monkeypatch.setattr(installed().offers["judge"]["trajectory"].part, "grade", grade)
    return seen


def test_a_judge_learns_once_what_the_expected_calls_change(evalkit, server, effects):
    def expect(**args):
        return [{"name": "refund", "args": args}]

    once = {"refund": {"raises": "TimeoutError", "times": 1}}
    cases = [
        tool_case("right", REFUND, REFUND, calls=expect(order="A"), tools=once),
        tool_case("idle", calls=expect(order="A")),
        tool_case("raises", calls=expect(order="Z")),
        tool_case("malformed", calls=expect()),
    ]
    more = "Shop.__enter__ = lambda self: mark(self.id)\nShop.__exit__ = lambda *_: None"
    ran = shop(evalkit, server, cases, "repeats=3", more=more)
    assert (ran.statuses["right"], ran.statuses["idle"]) == ("passed", "failed"), ran.out
    assert marks(evalkit).count("raises") == 3 + 1
    assert (effects["right"].changes, effects["right"].problems) == (REFUNDED, [])
    assert effects["raises"].problems[0].startswith('refund(order="Z") raised KeyError')
    assert "mandatory" in effects["malformed"].problems[0]

    again = evalkit("task=rejudge", f"run={ran.folder}")
    assert (again.statuses, marks(evalkit).count("raises")) == (ran.statuses, 1), again.out
    (evalkit.folder / "evals/backend.py").unlink()
    write(evalkit.folder, {"check.py": "def check(case, told): return told.changes is not None"})
    checker = ("judge=checker", "judge.checker.function=check.py:check")
    assert evalkit("task=rejudge", f"run={ran.folder}", *checker).code == 0


@pytest.mark.oldest_adk
@pytest.mark.parametrize(("live", "changes"), [("all", added("A")), ("count", [])])
def test_expected_calls_run_a_real_tool_only_if_it_is_live(evalkit, server, effects, live, changes):
    cases = [tool_case("a", calls=[{"name": "pay", "args": {"order": "A"}}])]
    sit(evalkit, server, DATABASE, cases, OWN_DATABASE, live=live)
    assert (effects["a"].changes, bool(marks(evalkit))) == (changes, bool(changes))


@pytest.mark.parametrize("more", ["", "Shop.__enter__ = Shop.__exit__ = lambda *_: None"])
def test_expected_calls_run_no_real_tool_for_a_missing_method(evalkit, server, effects, more):
    cases = [tool_case("a", calls=[{"name": "refund", "args": {"order": "A"}}])]
    shop(evalkit, server, cases, more=f"del Shop.refund\n{more}", live="all")
    assert (effects["a"].changes, marks(evalkit)) == ([], [])


def test_resume_refuses_another_database_to_start_from(evalkit, server):
    def add_table(name):
        with closing(sqlite3.connect(evalkit.folder / "seed.db")) as database:
            database.execute(f"create table {name} (id)")

    add_table("orders")
    ran = shop(evalkit, server, [tool_case("a")], more="SEED = pathlib.Path('seed.db')")
    add_table("users")
    again = evalkit(f"resume={ran.folder}")
    assert (again.code, "seed.db" in flat(again.out)) == (2, True), again.out


def test_an_expected_real_tool_that_sends_must_be_called_but_no_look_up(evalkit, server):
    agent = DATABASE + "def send_email(): return 'sent'\nroot_agent.tools.append(send_email)"
    calls = [{"name": name, "args": {}} for name in ("count", "send_email")]
    mail = step("send_email")
    made = {"passed": [mail], "failed": [step("count")], "failed_twice": [mail, mail]}
    cases = [tool_case(name, *steps, calls=calls) for name, steps in made.items()]
    ran = sit(evalkit, server, agent, cases, OWN_DATABASE, "judge=state")
    assert ran.statuses == {name: name.partition("_")[0] for name in made}, ran.out


@pytest.mark.parametrize(("listed", "runs"), [(None, []), (["count"], []), (["post_*"], ["post"])])
def test_a_tool_that_may_send_runs_for_a_judge_only_if_listed(evalkit, server, listed, runs):
    agent = DATABASE + "def post_note(): mark('post')\nroot_agent.tools.append(post_note)\n"
    cases = [tool_case("a", calls=[{"name": "post_note", "args": {}}])]
    sit(
        evalkit,
        server,
        f"{agent}Database.real_tools = {listed}",
        cases,
        OWN_DATABASE,
        "judge=state",
    )
    assert marks(evalkit) == runs


def test_expected_look_ups_are_replayed_and_run_no_tool(evalkit, server):
    keys = (OWN_DATABASE, "judge=state", "tools.cache=true")
    cases = [tool_case("a", step("count"), calls=[{"name": "count", "args": {}}])]
    assert sit(evalkit, server, DATABASE, cases, *keys, "cache=true").statuses == {"a": "passed"}
    marks(evalkit)
    ran = sit(evalkit, server, DATABASE, cases, *keys, "cache=replay")
    assert (ran.statuses, marks(evalkit)) == ({"a": "passed"}, []), ran.out


def test_a_global_in_place_of_a_context_variable_is_an_error(evalkit, server):
    agent = (
        DATABASE
        + """
class Global:
    def set(self, db): self.db = db
    def get(self): return self.db
    def reset(self, token): pass

database = Global()
Database.__exit__ = lambda *_: None
"""
    )
    cases = [tool_case(name, step("pay", order=name)) for name in "abc"]
    ran = sit(evalkit, server, agent, cases, OWN_DATABASE, "concurrency=3")
    assert any("sets no context variable" in (each.error or "") for each in by_case(ran).values())
