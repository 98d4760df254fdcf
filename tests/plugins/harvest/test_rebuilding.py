"""The contract with ADK: what its plugin and its session services write is rebuilt alike."""

import asyncio
import json
import random
import sqlite3
from contextlib import closing, suppress

import pytest
from google.adk.agents import LlmAgent
from google.adk.cli.utils.local_storage import create_local_session_service
from google.adk.models import LlmResponse
from google.adk.sessions import DatabaseSessionService
from google.adk.tools import AgentTool, ToolContext
from google.genai import types
from hypothesis import given
from hypothesis import strategies as st

from evalkit.parts.source import Row, Source
from evalkit_plugins.harvest.events import NotARow, read_event
from evalkit_plugins.harvest.logged_turn import Unusable
from evalkit_plugins.harvest.rebuilding import Conversation
from evalkit_plugins.harvest.spool import EventSpool
from evalkit_plugins.sources.sessions import Sessions
from support.analytics import Scripted, converse, record


def pay(euros: int, tool_context: ToolContext):
    tool_context.state["balance"] -= euros
    tool_context.state["temp:note"] = "gone after the turn"
    return {"paid": euros}


def greet():
    return "hello"


def fetch():
    return "fetched"


def explode():
    raise ValueError("no such account")


def clerk(*script, name="clerk", tools=()):
    model = Scripted(script=list(script))
    return LlmAgent(name=name, model=model, tools=[pay, greet, explode, *tools])


class Listed(Source):
    name = "listed"

    def rows(self):
        return (Row(f"row {n}", row) for n, row in enumerate(self.options))


@pytest.fixture
def conversations(tmp_path):
    def read(source):
        pile = EventSpool(tmp_path)
        asyncio.run(pile.fill(Listed(source) if isinstance(source, list) else source))
        return [Conversation(events) for events in pile.conversations()]

    return read


@pytest.fixture
def rebuilt(conversations):
    def rebuild(source):
        [conversation] = conversations(source)
        try:
            return conversation.rebuild()
        except Unusable as why:
            return why.reason

    return rebuild


@pytest.fixture(params=["plugin", "adk web", "sqlalchemy"])
def logged(request, tmp_path):
    """Has a conversation, and gives the source that recorded it."""

    async def stored(agent, turns, session):
        if request.param == "adk web":
            (tmp_path / "agents" / agent.name).mkdir(parents=True)
            path = tmp_path / "agents"
            sessions = create_local_session_service(base_dir=path, per_agent=True)
        else:
            path = tmp_path / "our sessions #1.db"
            sessions = DatabaseSessionService(f"sqlite+aiosqlite:///{path}")
        await converse(agent, *turns, sessions=sessions, **session)
        if request.param == "sqlalchemy":
            await sessions.close()
        return Sessions(Sessions.Options(path=path))

    def log(agent, *turns, **session):
        if request.param == "plugin":
            return record(agent, *turns, **session)
        return asyncio.run(stored(agent, turns, session))

    return log


@pytest.mark.oldest_adk
def test_turns_tools_and_state(logged, conversations):
    answer = "It's paid | text: \"really\"\nL'été, '30'"
    agent = clerk(("pay", {"euros": 30}), ("greet", {}), answer, '{\n  "bye": true\n}')
    state = {"balance": 100, "tier": "gold", "user:name": "Ada"}
    source = logged(
        agent, "Pay 30 | now", [types.Part(text="a"), types.Part(text="b")], state=state
    )
    [conversation] = conversations(source)
    case, transcript = conversation.rebuild()

    assert [turn.user for turn in case.turns] == ["Pay 30 | now", "a\nb"]
    assert case.turns[1].parts == [{"text": "a"}, {"text": "b"}]
    assert [turn.response for turn in transcript.turns] == [answer, '{\n  "bye": true\n}']
    assert [(call.name, call.args, call.result) for call in transcript.turns[0].tool_calls] == [
        ("pay", {"euros": 30}, {"paid": 30}),
        ("greet", {}, {"result": "hello"}),
    ]
    assert transcript.state == state | {"balance": 70}
    assert (case.user_id, conversation.app, conversation.session) == ("u1", "clerk", "s1")
    if isinstance(source, Sessions):  # which has overwritten the first balance
        assert case.state == {"tier": "gold", "user:name": "Ada"}
        assert conversation.provenance()["unknown_state"] == ["balance"]
    else:
        assert case.state == state


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (("explode", {}), "The agent raised ValueError: no such account"),
        (LlmResponse(error_code="SAFETY", finish_reason="SAFETY"), "no answer (SAFETY)"),
    ],
)
def test_the_agents_fault_ends_the_conversation(logged, rebuilt, step, fault):
    case, transcript = rebuilt(logged(clerk("Hello.", step, "Sorry."), "Hi", "Go", "And?"))
    assert [turn.user for turn in case.turns] == ["Hi", "Go"]
    assert fault in transcript.fault


@pytest.mark.parametrize(
    "step", [ConnectionError("503"), LlmResponse(error_code="RESOURCE_EXHAUSTED")]
)
def test_a_providers_error_is_not_the_agents(logged, rebuilt, step):
    assert rebuilt(logged(clerk(("greet", {}), step), "Hi")) == "provider_error"


def test_a_picture_cannot_become_a_case(logged, rebuilt):
    picture = types.Part.from_bytes(data=b"png", mime_type="image/png")
    assert rebuilt(logged(clerk("A cat."), [types.Part(text="What?"), picture])) == "not_text"


@pytest.fixture(scope="module")
def two_turns():
    agent = clerk(("pay", {"euros": 1}), ("pay", {"euros": 2}), "Paid.", "Bye.")
    return record(agent, "Pay twice", "Thanks", state={"balance": 9})


@pytest.mark.parametrize("dropped", [(), ("event_id",), ("event_id", "span_id", "invocation_id")])
def test_order_and_doubles_change_nothing(two_turns, rebuilt, dropped):
    rows = [{k: v for k, v in row.items() if k not in dropped} for row in two_turns] * 2
    random.Random(0).shuffle(rows)
    (case, transcript), (clean_case, clean_transcript) = rebuilt(rows), rebuilt(two_turns)
    assert (case.question, transcript) == (clean_case.question, clean_transcript)


@pytest.mark.parametrize(
    "lost",
    [
        ["USER_MESSAGE_RECEIVED"],
        ["TOOL_STARTING"],
        ["TOOL_COMPLETED"],
        ["TOOL_STARTING", "TOOL_COMPLETED"],
        ["AGENT_RESPONSE", "LLM_RESPONSE"],
    ],
)
def test_a_lost_row_is_no_failure(two_turns, rebuilt, lost):
    assert rebuilt([row for row in two_turns if row["event_type"] not in lost]) == "missing_rows"


def test_the_models_reply_stands_in_for_the_answer(two_turns, rebuilt):
    rows = [row for row in two_turns if row["event_type"] != "AGENT_RESPONSE"]
    assert rebuilt(rows) == rebuilt(two_turns)


def test_a_window_that_cuts_a_conversation(two_turns, rebuilt):
    second = two_turns[-1]["invocation_id"]
    assert rebuilt([row for row in two_turns if row["invocation_id"] == second]) == "missing_rows"
    answered = [row["event_type"] for row in two_turns].index("AGENT_RESPONSE")
    assert {rebuilt(two_turns[:end]) for end in range(1, answered + 1, 3)} == {"unfinished"}
    assert rebuilt(two_turns[: answered + 1])[1].response == "Paid."


KEYS = st.sampled_from(["state", "session_metadata", "finish_reason", "response", "tool", "text"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@given(data=st.data())
def test_no_value_in_a_column_stops_a_harvest(two_turns, data):
    column, junk = data.draw(st.sampled_from(list(two_turns[0]))), data.draw(JUNK)
    kind = data.draw(st.sampled_from(sorted({row["event_type"] for row in two_turns})))
    events = []
    for row in two_turns:
        with suppress(NotARow):
            events.append(read_event(row | {column: junk} if row["event_type"] == kind else row))
    with suppress(Unusable):
        case, transcript = Conversation(events).rebuild()
        assert [turn.user for turn in case.turns] == [turn.user for turn in transcript.turns]


@pytest.mark.parametrize(
    ("said", "answer", "state", "reason"),
    [
        ("long " * 40, "Yes.", {}, "truncated"),
        ("Hi", "long " * 40, {}, "truncated"),
        ("Hi", "Yes.", {"notes": "long " * 40}, "truncated"),
        ("Use password=hunter2 please", "Yes.", {}, "redacted"),
    ],
)
def test_what_was_not_logged_whole(rebuilt, said, answer, state, reason):
    rows = record(clerk(answer), said, state=state, config={"max_content_length": 100})
    assert rebuilt(rows) == reason


def test_a_redacted_credential_in_the_state_does_no_harm(rebuilt):
    case, _ = rebuilt(record(clerk("Yes."), "Hi", state={"token": "abc"}))
    assert case.state == {"token": "[REDACTED]"}


@pytest.mark.oldest_adk
def test_agents_used_as_tools_belong_to_their_caller(rebuilt):
    def team(last):
        inner = clerk(("greet", {}), last, name="inner")
        middle = clerk(("inner", {"request": "?"}), "Mid.", name="middle", tools=[AgentTool(inner)])
        return clerk(("middle", {"request": "?"}), "Outer.", tools=[AgentTool(middle)])

    case, transcript = rebuilt(record(team("Inner."), "Hi"))
    assert ([turn.user for turn in case.turns], transcript.response) == (["Hi"], "Outer.")
    calls = [(call.name, call.nested) for call in transcript.tool_calls]
    assert calls == [("middle", False), ("inner", True), ("greet", True)]
    assert rebuilt(record(team(ConnectionError("503")), "Hi")) == "provider_error"


def test_agents_used_as_tools_find_their_caller_in_rows_that_do_not_name_it(conversations):
    def as_before_adk_2_15(row):
        row = json.loads(json.dumps(row).replace("parent_session_id", "unknown"))
        lost = row["event_type"] == "TOOL_COMPLETED" and "SUB_AGENT" in str(row["content"])
        return row | {"span_id": None} if lost else row

    rows = []
    for session, tool in (("a", ("greet", {})), ("b", ("fetch", {}))):
        inner = clerk(tool, "Inner.", name="inner", tools=[fetch])
        agent = clerk(("inner", {"request": "?"}), "Outer.", tools=[AgentTool(inner)])
        rows += record(agent, "Hi", session_id=session)
    # A function with the name of the root agent does not make the next session its callee.
    for session in "cd":
        rows += record(clerk(("greet", {}), "Hello.", name="greet"), "Hi", session_id=session)

    found = conversations([as_before_adk_2_15(row) for row in reversed(rows)])
    calls = {
        each.session: [(call.name, call.nested) for call in each.rebuild()[1].tool_calls]
        for each in found
    }
    assert calls == {
        "a": [("inner", False), ("greet", True)],
        "b": [("inner", False), ("fetch", True)],
        "c": [("greet", False)],
        "d": [("greet", False)],
    }


def test_a_session_id_is_only_unique_to_its_user_and_app(conversations):
    rows = [
        *record(clerk("One."), "Hi"),
        *record(clerk("Two."), "Hi", user_id="other"),
        *record(clerk("Three.", name="other"), "Hi"),
    ]
    answers = sorted(each.rebuild()[1].response for each in conversations(rows))
    assert answers == ["One.", "Three.", "Two."]


def test_the_session_database_is_harvested_and_left_alone(harvest, tmp_path):
    (tmp_path / "clerk").mkdir()
    sessions = create_local_session_service(base_dir=tmp_path, per_agent=True)
    for session, agent in (("a", clerk(("explode", {}))), ("b", clerk("Bonjour."))):
        asyncio.run(converse(agent, f"Hi {session}", session_id=session, sessions=sessions))
    path = tmp_path / "clerk/.adk/session.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO events VALUES ('e9', 'clerk', 'u1', 'b', 'i', 1, '{\"cut')")
    before = path.read_bytes()

    ran = harvest(None, "world=bank", "source=sessions", "source.path=clerk")
    assert ran.tally["counts"] == {"passed": 1, "failed": 1, "error": 0, "skipped": 0}
    assert "event e9" in ran.tally["broken"][0]["where"]
    assert "Hi a" in json.dumps(ran.cases)
    assert path.read_bytes() == before


@pytest.mark.parametrize("path", ["nowhere.db", "notes.txt"])
def test_what_is_no_session_database(harvest, tmp_path, path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 20)
    ran = harvest(None, "source=sessions", f"source.path={path}")
    assert (ran.code, "session database" in ran.out) == (2, True)
    assert not (tmp_path / "nowhere.db").exists()
