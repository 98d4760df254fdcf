"""One attempt: a case's conversation through the real ADK Runner, written down as a transcript."""

import copy
import time
from contextlib import aclosing
from typing import Any

from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.genai import types
from pydantic_core import to_jsonable_python

from evalkit.case import Case, Turn
from evalkit.errors import Halt, describe
from evalkit.models import sitting
from evalkit.models.access import Models
from evalkit.models.door import spoken
from evalkit.transcript import Exchange, ToolCall, Transcript


async def sit(app: App, case: Case, models: Models) -> Transcript:
    """Must be called inside `sitting.seated`. Raises only `Halt`."""
    seat, transcript = sitting.current(), Transcript(started=time.time())
    # Services of its own, since `user:` and `app:` state outlives a session.
    runner = InMemoryRunner(app=app)
    sessions = runner.session_service
    session = await sessions.create_session(
        app_name=app.name, user_id=case.user_id, state=copy.deepcopy(case.state)
    )
    steps = models.meter.limits.steps
    for turn in case.turns:
        scribe = Scribe(turn.user)
        transcript.turns.append(scribe.exchange)
        events = runner.run_async(
            user_id=case.user_id,
            session_id=session.id,
            new_message=_message(turn),
            run_config=RunConfig(max_llm_calls=steps),
        )
        try:
            async with aclosing(events):
                async for event in events:
                    scribe.hear(event)
        except LlmCallsLimitExceededError:
            scribe.fault = f"The agent was still going after {steps} model calls (limits.steps)."
        except Exception as error:
            scribe.fault = f"The agent raised {describe(error)}"
        scribe.exchange.model_calls, seat.calls = seat.calls, []
        if isinstance(seat.failure, Halt):
            raise seat.failure
        if seat.failure:
            transcript.error = f"The model failed: {seat.failure}"
        else:
            transcript.fault = scribe.fault
        if transcript.error or transcript.fault:
            break
    final = await sessions.get_session(
        app_name=app.name, user_id=case.user_id, session_id=session.id
    )
    transcript.state = _plain(final.state) if final else {}
    transcript.latency = time.time() - transcript.started
    return transcript


class Scribe:
    """Writes down the events of one turn."""

    def __init__(self, user: str) -> None:
        self.exchange = Exchange(user=user)
        self.fault: str | None = None
        self._unanswered: dict[str | None, ToolCall] = {}

    def hear(self, event: Event) -> None:
        if event.partial:
            return
        now = time.time()
        for asked in event.get_function_calls():
            call = ToolCall(
                name=asked.name or "",
                args=_plain(asked.args or {}),
                agent=event.author,
                started=now,
                ended=now,
            )
            self._unanswered[asked.id] = call
            self.exchange.tool_calls.append(call)
        for answer in event.get_function_responses():
            if answered := self._unanswered.pop(answer.id, None):
                answered.result, answered.ended = _plain(answer.response), now
        text = spoken(event.content)
        if text and event.is_final_response():
            self.exchange.response = text
        elif event.error_code:
            code = getattr(event.error_code, "value", event.error_code)
            detail = f": {event.error_message}" if event.error_message else ""
            self.fault = f"The model gave no answer ({code}{detail})."


def _message(turn: Turn) -> types.Content:
    parts = turn.parts or [{"text": turn.user}]
    return types.Content(role="user", parts=[types.Part.model_validate(each) for each in parts])


def _plain(value: object) -> Any:
    return to_jsonable_python(value, fallback=repr, bytes_mode="base64", inf_nan_mode="strings")
