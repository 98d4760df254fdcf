"""One attempt: a case's conversation through the real ADK Runner, written down as a transcript."""

import copy
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.adk.sessions import Session
from google.genai import types

from evalkit._util.errors import Halt, ProviderError, describe
from evalkit._util.exits import contain_exits
from evalkit._util.values import to_plain
from evalkit.adk.agents import adk_private
from evalkit.adk.agents.recorder import TurnRecorder, UnknownToolWatcher, current_recorder
from evalkit.adk.agents.sites import report_crash
from evalkit.adk.agents.toolsets import ToolsetError
from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import Models
from evalkit.core.case import Case, Turn
from evalkit.core.crashes import find_cause
from evalkit.core.transcript import Crash, Transcript

EVENTS_PER_STEP = 40
"""A loop that calls no model is never stopped by the cap on model calls, so events are capped."""


class _UserFailed(Exception):
    pass


async def run_attempt(app: App, case: Case, models: Models, user: dict[str, Any]) -> Transcript:
    """Needs an `AttemptContext`, and raises only `Halt`. `user` configures a scenario's user."""
    context, transcript = attempt_context.current(), Transcript(started=time.time())
    steps = models.tracker.limits.steps
    # Services of its own, since `user:` and `app:` state outlives a session. The runner is never
    # closed, because that would close the toolsets and plugins that all attempts share.
    plugins = [UnknownToolWatcher(), *app.plugins]
    runner = InMemoryRunner(app=app.model_copy(update={"plugins": plugins}))
    session = await runner.session_service.create_session(
        app_name=app.name, user_id=case.user_id, state=copy.deepcopy(case.state)
    )
    for event in earlier_events(case):
        await runner.session_service.append_event(session, event)
    try:
        async with aclosing(_turns(case, user, models, runner, session)) as turns:
            async for turn in turns:
                recorder = TurnRecorder(turn.user, session.id)
                transcript.turns.append(recorder.exchange)
                fault, crash = await _play(app, turn, runner, session, recorder, steps)
                recorder.exchange.model_calls, context.calls = context.calls, []
                if context.failure:
                    toolset = isinstance(context.failure, ToolsetError)
                    transcript.error = f"{'' if toolset else 'The model failed: '}{context.failure}"
                else:
                    transcript.fault, transcript.crash = fault, crash
                await _read_state(transcript, runner, session)
                if transcript.error or transcript.fault:
                    break
    except _UserFailed as failure:
        transcript.error = f"The simulated user failed: {failure}"
    if isinstance(context.failure, Halt):
        raise context.failure
    if not transcript.turns:
        await _read_state(transcript, runner, session)
    transcript.latency = time.time() - transcript.started
    return transcript


def earlier_events(case: Case) -> list[Event]:
    return [
        adk_private.restored(Event.model_validate_json(json.dumps(each))) for each in case.events
    ]


async def _turns(
    case: Case, config: dict[str, Any], models: Models, runner: InMemoryRunner, session: Session
) -> AsyncGenerator[Turn, None]:
    if case.scenario is None:
        for fixed in case.turns:
            yield fixed
        return
    from evalkit.adk.agents.user import SimulatedUser

    try:
        user = SimulatedUser(case, config, models)
        while turn := await user.reply((await _stored(runner, session)).events[len(case.events) :]):
            yield turn
    except Exception as error:
        raise _UserFailed(error if isinstance(error, ProviderError) else describe(error)) from error


async def _play(
    app: App,
    turn: Turn,
    runner: InMemoryRunner,
    session: Session,
    recorder: TurnRecorder,
    steps: int,
) -> tuple[str | None, Crash | None]:
    """Gives the agent one message. Returns what it did wrong, if anything, and any crash."""
    parts = [types.Part.model_validate(each) for each in turn.parts or [{"text": turn.user}]]
    events = runner.run_async(
        user_id=session.user_id,
        session_id=session.id,
        new_message=types.Content(role="user", parts=parts),
        run_config=RunConfig(max_llm_calls=steps),
    )
    token, seen, most = current_recorder.set(recorder), 0, steps * EVENTS_PER_STEP
    try:
        with contain_exits() as exits:
            async with aclosing(events):
                async for event in events:
                    recorder.record(event)
                    seen += not event.partial
                    if exits or seen >= most:
                        break
    except Exception as error:
        if isinstance(find_cause(error), LlmCallsLimitExceededError):
            return f"The agent was still going after {steps} model calls (limits.steps).", None
        return report_crash(error, app)
    finally:
        current_recorder.reset(token)
    if seen >= most:
        return f"The agent was still going after {seen} events (limits.steps).", None
    return recorder.fault, None


async def _read_state(transcript: Transcript, runner: InMemoryRunner, session: Session) -> None:
    try:
        transcript.state = to_plain((await _stored(runner, session)).state)
    except Exception as error:  # ADK copies the session, and would fail so on the next message
        if not (transcript.fault or transcript.error):
            transcript.fault = f"The agent left a session that ADK cannot read: {describe(error)}"
            transcript.crash = Crash(type=type(error).__name__, site="session")


async def _stored(runner: InMemoryRunner, session: Session) -> Session:
    """The session as it is now. The service hands out copies."""
    found = await runner.session_service.get_session(
        app_name=session.app_name, user_id=session.user_id, session_id=session.id
    )
    return found or session
