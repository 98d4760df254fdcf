"""The loop of a conversation, whoever the user is and wherever the agent runs."""

from contextlib import aclosing
from dataclasses import dataclass, field

from google.genai import types

from evalkit.adk.agents.recorder import CallsById, TurnRecorder
from evalkit.adk.agents.target import AgentFault, AttemptError, Ended, Session
from evalkit.adk.agents.toolsets import ToolsetError
from evalkit.adk.agents.user import User
from evalkit.adk.models import attempt_context
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.pending import NeverAsked, PendingCalls
from evalkit.core.case import Turn
from evalkit.core.transcript import Transcript

EVENTS_PER_STEP = 40
"""A loop that calls no model is never stopped by the cap on model calls, so events are capped."""


@dataclass
class Conversation:
    session: Session
    user: User
    calls: ToolCalls
    pending: PendingCalls
    steps: int
    transcript: Transcript
    _made: CallsById = field(default_factory=dict)

    async def hold(self) -> None:
        """Fills in the transcript, until the user is done or something has gone wrong."""
        try:
            while not self._is_over and (turn := await self.user.speak()):
                await self._play(turn)
                await self._read_state()
        except Ended as ending:  # between turns
            self._note(ending)
        if not self.transcript.turns:
            await self._read_state()

    @property
    def _is_over(self) -> bool:
        return bool(self.transcript.error or self.transcript.fault)

    async def _play(self, turn: Turn) -> None:
        context, ending = attempt_context.current(), None
        self.calls.turn = len(self.transcript.turns)
        context.recorder = recorder = TurnRecorder(turn.user, self.session.id, self._made)
        self.transcript.turns.append(recorder.exchange)
        try:
            await self._exchange(turn, recorder)
        except Ended as raised:
            ending = raised
        finally:
            context.recorder = None
        recorder.exchange.model_calls, context.calls = context.calls, []
        with_calls = {call.agent for call in recorder.exchange.model_calls}
        recorder.exchange.other_agents = sorted(recorder.authors - with_calls)
        # A failed model or a stopped call also makes the agent crash, which is not its fault.
        if context.failure and not isinstance(ending, AttemptError):
            toolset = isinstance(context.failure, ToolsetError)
            self.transcript.error = f"{'' if toolset else 'The model failed: '}{context.failure}"
        elif self.calls.stop:
            self.calls.conclude(self.transcript)
        elif ending:
            self._note(ending)

    async def _exchange(self, turn: Turn, recorder: TurnRecorder) -> None:
        """Sends the user's message, then each answer that the agent waits for."""
        try:
            parts = self.pending.begin(turn)
        except NeverAsked as error:
            raise AgentFault(str(error)) from None
        for _ in range(self.steps + 1):
            recorder.record_reply(parts)
            await self._send(parts, recorder)
            if self.calls.stop:
                return
            if not (parts := await self.pending.answer(self.calls.turn, self.user.confirm)):
                return
        raise AgentFault(f"The agent was still asking after {self.steps} answers (limits.steps).")

    async def _send(self, parts: list[types.Part], recorder: TurnRecorder) -> None:
        seen, most = 0, self.steps * EVENTS_PER_STEP
        events = self.session.send(types.Content(role="user", parts=parts))
        try:
            async with aclosing(events):
                async for event in events:
                    recorder.record_seconds(self.calls.ran)  # first: a server may reuse ids
                    recorder.record(event)
                    self.pending.record(event)
                    self.user.hear(event)
                    seen += not event.partial
                    if self.calls.stop or seen >= most:
                        break
        except AgentFault as fault:
            if fault.crash and fault.__cause__:  # a backend may be down in a callback or a node
                self.calls.note_outage(fault.__cause__, fault.crash.site or "the agent")
            raise
        finally:
            recorder.record_answered(self.calls.withheld, self.calls.ran)
        if seen >= most:
            raise AgentFault(f"The agent was still going after {seen} events (limits.steps).")
        if recorder.fault:
            raise AgentFault(recorder.fault)

    async def _read_state(self) -> None:
        try:
            self.transcript.state = await self.session.read_state()
        except Ended as ending:
            if not self._is_over:
                self._note(ending)

    def _note(self, ending: Ended) -> None:
        self.transcript.crash = ending.crash
        if isinstance(ending, AgentFault):
            self.transcript.fault = str(ending)
        else:
            self.transcript.error = str(ending)
