"""A bundle's local rows, held to those that ADK's real plugin makes of the same conversation."""

import asyncio
import json

import pytest
from google.adk.agents import LlmAgent
from google.adk.models import LlmResponse
from google.adk.tools import ToolContext
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

from evalkit_plugins.deploy.rows import LocalRows
from support.analytics import RecordingPlugin, Scripted, converse, schema


def pay(amount: int, token: str, tool_context: ToolContext) -> dict:
    """Pays."""
    tool_context.state["paid"] = amount
    return {"status": "sent"} if amount else {"error": "Nothing to pay."}


def explode() -> dict:
    """Raises."""
    raise RuntimeError("boom")


def agent(*script, name="clerk", **more):
    more.setdefault("tools", [pay, explode])
    return LlmAgent(name=name, model=Scripted(script=list(script)), instruction="Help.", **more)


PICTURE = [types.Part(text="See"), types.Part.from_bytes(data=b"\x89", mime_type="image/png")]
BLOCKED = LlmResponse(error_code="SAFETY", finish_reason="SAFETY")
CONVERSATIONS = {
    "two turns": lambda: (agent("It's 'fine'.", "Bye | now"), "Héllo", PICTURE),
    "tools": lambda: (
        agent(("pay", {"amount": 5, "token": "t"}), ("pay", {"amount": 0, "token": "t"}), "Paid."),
        "Pay",
    ),
    "a tool raises": lambda: (agent(("explode", {})), "Go"),
    "the model raises": lambda: (agent(RuntimeError("down"), "Back."), "Go", "Again"),
    "blocked": lambda: (agent(BLOCKED), "Go"),
    "transfer": lambda: (
        agent(
            ("transfer_to_agent", {"agent_name": "expert"}),
            sub_agents=[agent("Here.", name="expert")],
        ),
        "Go",
    ),
    "agent as tool": lambda: (
        agent(
            ("expert", {"request": "Why?"}),
            "Because.",
            tools=[AgentTool(agent("So.", name="expert"))],
        ),
        "Go",
    ),
}


def both(path, conversation):
    real = RecordingPlugin()
    state = {"plan": "gold", "password": "p"}
    asyncio.run(converse(*conversation, state=state, plugins=[real, LocalRows(path)]))
    # These two kinds only sum up the other rows, and are not made locally.
    rows = [row for row in real.rows if not row["event_type"].startswith("WORKFLOW_NODE_")]
    return rows, [json.loads(line) for line in path.read_text().splitlines()]


def substance(row):
    """All of a row but its own ids, its times and what ADK adds to a prompt after the callback."""
    kept = ("event_type", "agent", "user_id", "session_id", "invocation_id", "status")
    attributes, content = row["attributes"], row["content"]
    if row["event_type"] == "LLM_REQUEST" or "error_traceback" in (content or ""):
        content = sorted(content)
    return {key: row[key] for key in (*kept, "error_message")} | {
        "content": content,
        "parts": row["event_type"] == "USER_MESSAGE_RECEIVED" and row["content_parts"],
        "session": attributes["session_metadata"],
        "delta": attributes.get("state_delta"),
        "author": attributes.get("source_event_author"),
        "finish": attributes.get("finish_reason"),
        "caller": [attributes["adk"].get(f"parent_{k}_id") for k in ("session", "invocation")],
        "timed": row["latency_ms"] is not None,
    }


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_local_rows_are_the_real_plugins(tmp_path, name):
    real, local = both(tmp_path / "rows.jsonl", CONVERSATIONS[name]())

    assert [row["event_type"] for row in local] == [row["event_type"] for row in real]
    for ours, theirs in zip(local, real, strict=True):
        assert substance(ours) == substance(theirs)
        assert ours.keys() == {column.name for column in schema()}
        assert len(ours["timestamp"]) == len(theirs["timestamp"])


def test_a_tools_rows_share_a_span(tmp_path):
    _, local = both(tmp_path / "rows.jsonl", CONVERSATIONS["tools"]())

    spans = [row["span_id"] for row in local if row["event_type"].startswith("TOOL_")]
    assert spans[0] == spans[1] != spans[2] == spans[3]


def test_a_file_that_cannot_be_written_costs_no_answer(tmp_path):
    real = RecordingPlugin()

    asyncio.run(converse(agent("Hi."), "Hello", plugins=[LocalRows(tmp_path), real]))

    assert "AGENT_RESPONSE" in [row["event_type"] for row in real.rows]
