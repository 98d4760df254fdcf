"""What a session holds before the first turn, and the caller's own ADK services."""

import asyncio

import pytest
from google.adk.artifacts import InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory import InMemoryMemoryService
from google.adk.sessions import InMemorySessionService
from google.genai import types

from evalkit import BadInput, evaluate
from support.own import evalset, source, write
from support.tools import TOOLS, by_case, flat, obey, sit, step, tool_case

pytestmark = pytest.mark.oldest_adk

READER = """
async def read(name: str, tool_context: ToolContext):
    part = await tool_context.load_artifact(name)
    state = tool_context.state
    state["read"] = part.text or [part.inline_data.mime_type, part.inline_data.data.decode()]
    state["session"], state["visits"] = tool_context.session.id, state.get("visits", 0) + 1
    state["memories"] = len((await tool_context.search_memory("tea")).memories)

root_agent = llm("root", tools=[read])
"""


def test_a_case_preloads_its_artifacts(evalkit, server):
    files = {"files/bill.txt": "total 12", "files/scan": "%PDF"}
    artifacts = {"bill.txt": "files/bill.txt", "invoice.pdf": "files/scan"}
    cases = [tool_case(name, step("read", name=name), artifacts=artifacts) for name in artifacts]
    ran = sit(evalkit, server, READER, cases, files=files)
    read = {name: told.state["read"] for name, told in by_case(ran).items()}
    assert read == {"bill.txt": "total 12", "invoice.pdf": ["application/pdf", "%PDF"]}
    write(evalkit.folder, {"files/bill.txt": "total 13"})
    assert "its cases changed" in flat(evalkit(f"resume={ran.folder}").out)


def test_evaluate_takes_adks_services_and_leaves_a_named_session_as_it_was(evalkit, server):
    server.brain = obey
    artifacts, memory, sessions = (
        InMemoryArtifactService(),
        InMemoryMemoryService(),
        InMemorySessionService(),
    )
    place = {"app_name": "bot", "user_id": "u"}

    async def fill():
        for name in ("bill.txt", "user:card"):
            part = types.Part(text=f"the {name}")
            await artifacts.save_artifact(**place, session_id="fixed", filename=name, artifact=part)
        session = await sessions.create_session(**place, session_id="fixed", state={"visits": 4})
        await sessions.append_event(
            session, Event(author="user", content=types.UserContent("I like tea"))
        )
        await memory.add_session_to_memory(session)

    asyncio.run(fill())
    named = tool_case("named", step("read", name="bill.txt"))
    new = tool_case("new", step("read", name="user:card"))
    named["session_input"], new["session_input"] = place | {"session_id": "fixed"}, place
    write(evalkit.folder, {"bot/agent.py": source(TOOLS + READER), "e.json": evalset(named, new)})
    keys = {"evalset": "e.json", "judge": "trajectory", "repeats": 2, "mlflow": {"enabled": False}}
    keys["tools"] = {"live": "all"}
    result = evaluate(
        "bot", artifact_service=artifacts, memory_service=memory, session_service=sessions, **keys
    )
    assert result.counts["passed"] == 4
    for attempt in result.attempts:
        state = attempt.transcript.state
        if attempt.case.id == "named":
            assert state == {"read": "the bill.txt", "session": "fixed", "visits": 5, "memories": 1}
        else:
            assert (state["read"], state["visits"]) == ("the user:card", 1)
    assert sum("I like tea" in str(request.contents) for request in server.requests) == 4
    stored = asyncio.run(sessions.list_sessions(**place)).sessions
    assert sorted(each.state["visits"] for each in stored) == [1, 1, 4]

    with pytest.raises(BadInput, match="artifact_service must be an instance"):
        evaluate("bot", artifact_service=memory, **keys)
