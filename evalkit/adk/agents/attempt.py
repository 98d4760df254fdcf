"""One attempt: a case's conversation through the real ADK Runner, written down as a transcript."""

import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig

from evalkit._util.errors import Halt, ProviderError, describe
from evalkit._util.stopwatch import waiting
from evalkit._util.values import to_plain
from evalkit.adk.agents import adk_private
from evalkit.adk.agents.conversation import Conversation
from evalkit.adk.agents.recorder import CallsById, TurnRecorder, UnknownToolWatcher
from evalkit.adk.agents.services import Services, SessionError, open_session
from evalkit.adk.agents.toolsets import ToolsetError
from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.pending import PendingCalls
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Crash, Transcript

_NO_EVENTS = GetSessionConfig(num_recent_events=0)


class _UserFailed(Exception):
    pass


async def run_attempt(
    app: App,
    case: Case,
    models: ModelAccess,
    user: dict[str, Any],
    policy: ToolPolicy,
    services: Services,
) -> Transcript:
    """Needs an `AttemptContext`, and raises only `Halt`. `user` configures a scenario's user."""
    context, transcript = attempt_context.current(), Transcript(started=time.time())
    watched = app.model_copy(update={"plugins": [UnknownToolWatcher(), *app.plugins]})
    try:
        runner, session = await open_session(watched, case, earlier_events(case), services)
    except SessionError as error:
        transcript.error = f"The session could not be set up: {error}"
        return transcript
    calls = ToolCalls(policy, case, context)
    pending = PendingCalls(case, policy.options.confirm, calls, session.events)
    conversation = Conversation(app, runner, session, calls, pending, models.tracker.limits.steps)
    made: CallsById = {}
    try:
        async with (
            calls.answering() as watch,
            aclosing(_turns(case, user, models, runner, session)) as turns,
        ):
            async for turn in turns:
                calls.turn = len(transcript.turns)
                recorder = TurnRecorder(turn.user, session.id, made)
                transcript.turns.append(recorder.exchange)
                fault, crash = await conversation.play(turn, recorder)
                recorder.exchange.model_calls, context.calls = context.calls, []
                if context.failure:
                    toolset = isinstance(context.failure, ToolsetError)
                    transcript.error = f"{'' if toolset else 'The model failed: '}{context.failure}"
                elif calls.stop:
                    calls.conclude(transcript)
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
    transcript.waited, transcript.blocked = round(watch.waited, 3), round(watch.blocked, 3)
    transcript.latency = time.time() - transcript.started
    return transcript


def earlier_events(case: Case) -> list[Event]:
    return [
        adk_private.restored(Event.model_validate_json(json.dumps(each))) for each in case.events
    ]


async def _turns(
    case: Case, config: dict[str, Any], models: ModelAccess, runner: Runner, session: Session
) -> AsyncGenerator[Turn, None]:
    if case.scenario is None:
        for fixed in case.turns:
            yield fixed
        return
    from evalkit.adk.agents.user import SimulatedUser

    earlier = len(session.events)
    try:
        user = SimulatedUser(case, config, models)
        while True:
            with waiting():
                turn = await user.reply((await _stored(runner, session)).events[earlier:])
            if not turn:
                return
            yield turn
    except Exception as error:
        raise _UserFailed(error if isinstance(error, ProviderError) else describe(error)) from error


async def _read_state(transcript: Transcript, runner: Runner, session: Session) -> None:
    try:
        transcript.state = to_plain((await _stored(runner, session, _NO_EVENTS)).state)
    except Exception as error:  # ADK copies the session, and would fail so on the next message
        if not (transcript.fault or transcript.error):
            transcript.fault = f"The agent left a session that ADK cannot read: {describe(error)}"
            transcript.crash = Crash(type=type(error).__name__, site="session")


async def _stored(
    runner: Runner, session: Session, config: GetSessionConfig | None = None
) -> Session:
    """The session as it is now. The service hands out copies."""
    found = await runner.session_service.get_session(
        app_name=session.app_name, user_id=session.user_id, session_id=session.id, config=config
    )
    return found or session
