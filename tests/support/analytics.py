"""Genuine rows of ADK's BigQuery Agent Analytics plugin, made without BigQuery.

The plugin's own code builds every row; only the writer at the end of it is replaced. That takes
some of its private names, which appear nowhere else. `record` fails if they move.
"""

import asyncio
import json
from contextlib import suppress
from types import SimpleNamespace

from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.plugins import bigquery_agent_analytics_plugin as analytics
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.genai import types


class RecordingPlugin(analytics.BigQueryAgentAnalyticsPlugin):
    """Keeps its rows in `rows`, as a JSON export of the table would hold them."""

    def __init__(self, **config):
        config = analytics.BigQueryLoggerConfig(**config)
        super().__init__("no-project", "no_dataset", config=config)
        self.rows = []
        self._started = True
        self.parser = analytics.HybridContentParser(None, "", "", config.max_content_length)

    async def _ensure_started(self, **_):
        return "ok"

    async def _get_loop_state(self, **_):
        return SimpleNamespace(batch_processor=SimpleNamespace(append=self._keep))

    async def _keep(self, row):
        exported = {
            "timestamp": row["timestamp"].strftime("%Y-%m-%d %H:%M:%S.%f UTC"),
            "attributes": json.loads(row["attributes"]),
        }
        self.rows.append(json.loads(json.dumps(row | exported)))

    async def flush(self):
        pass

    async def close(self):
        pass


def schema():
    """The table's columns, as `bigquery.SchemaField`s."""
    return analytics._get_events_schema()


def record(agent, *turns, config=None, **session):
    """The rows of one conversation. `config` holds `BigQueryLoggerConfig` settings."""
    plugin = RecordingPlugin(**(config or {}))
    asyncio.run(converse(agent, *turns, plugins=[plugin], **session))
    assert plugin.rows, "ADK's plugin wrote no row: the private names used here have moved"
    return plugin.rows


async def converse(
    agent, *turns, state=None, session_id="s1", user_id="u1", plugins=(), sessions=None
):
    """Says each turn, a text or a list of parts, to an agent or an app. It goes on after errors."""
    app = agent if isinstance(agent, App) else App(name=agent.name, root_agent=agent)
    app = app.model_copy(update={"plugins": [*plugins, *app.plugins]})
    sessions = sessions or InMemorySessionService()
    await sessions.create_session(
        app_name=app.name, user_id=user_id, session_id=session_id, state=state
    )
    runner = Runner(app=app, session_service=sessions)
    for turn in turns:
        parts = [types.Part(text=turn)] if isinstance(turn, str) else turn
        message = types.Content(role="user", parts=parts)
        with suppress(Exception):
            async for _ in runner.run_async(
                user_id=user_id, session_id=session_id, new_message=message
            ):
                pass


class Scripted(BaseLlm):
    """Replies in order with a text, a `(tool, args)` call or an `LlmResponse`, or raises."""

    model: str = "scripted"
    script: list

    async def generate_content_async(self, llm_request, stream=False):
        step = self.script.pop(0)
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            step = _saying(types.Part(text=step))
        elif isinstance(step, tuple):
            step = _saying(types.Part.from_function_call(name=step[0], args=step[1]))
        yield step


def _saying(part):
    return LlmResponse(content=types.Content(role="model", parts=[part]))


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
