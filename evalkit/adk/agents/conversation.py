"""Plays one turn: the user's message, then each answer that the agent waits for."""

from contextlib import aclosing
from dataclasses import dataclass

from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.runners import Runner
from google.adk.sessions import Session
from google.adk.telemetry.context import TelemetryConfig
from google.genai import types

from evalkit._util.exits import contain_exits
from evalkit.adk.agents.recorder import TurnRecorder
from evalkit.adk.agents.sites import report_crash
from evalkit.adk.models import attempt_context
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.pending import NeverAsked, PendingCalls
from evalkit.core.case import Turn
from evalkit.core.crashes import find_cause
from evalkit.core.transcript import Crash

EVENTS_PER_STEP = 40
"""A loop that calls no model is never stopped by the cap on model calls, so events are capped."""

Ending = tuple[str | None, Crash | None]
"""What the agent did wrong, if anything, and any crash."""


@dataclass
class Conversation:
    app: App
    runner: Runner
    session: Session
    calls: ToolCalls
    pending: PendingCalls
    steps: int

    async def play(self, turn: Turn, recorder: TurnRecorder) -> Ending:
        try:
            parts = self.pending.begin(turn)
        except NeverAsked as error:
            return str(error), None
        context = attempt_context.current()
        context.recorder = recorder
        try:
            for _ in range(self.steps + 1):
                recorder.record_reply(parts)
                fault, crash = await self._send(parts, recorder)
                recorder.record_withheld(self.calls.withheld)
                recorder.record_seconds(self.calls.ran)
                if fault or self.calls.stop or not (parts := self.pending.answer(self.calls.turn)):
                    return fault, crash
        finally:
            context.recorder = None
        return f"The agent was still asking after {self.steps} answers (limits.steps).", None

    async def _send(self, parts: list[types.Part], recorder: TurnRecorder) -> Ending:
        events = self.runner.run_async(
            user_id=self.session.user_id,
            session_id=self.session.id,
            new_message=types.Content(role="user", parts=parts),
            # Without one, ADK reads its telemetry settings from the environment at every step.
            run_config=RunConfig(max_llm_calls=self.steps, telemetry=TelemetryConfig()),
        )
        seen, most = 0, self.steps * EVENTS_PER_STEP
        try:
            with contain_exits() as exits:
                async with aclosing(events):
                    async for event in events:
                        recorder.record_seconds(self.calls.ran)  # first: a server may reuse ids
                        recorder.record(event)
                        self.pending.record(event)
                        seen += not event.partial
                        if exits or self.calls.stop or seen >= most:
                            break
        except Exception as error:
            if isinstance(find_cause(error), LlmCallsLimitExceededError):
                going = f"The agent was still going after {self.steps} model calls (limits.steps)."
                return going, None
            fault, crash = report_crash(error, self.app)
            self.calls.note_outage(error, crash.site or "the agent")  # in a callback or a node
            return fault, crash
        if seen >= most:
            return f"The agent was still going after {seen} events (limits.steps).", None
        return recorder.fault, None
