"""One attempt: a user's conversation with a target, written down as a transcript."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from evalkit._util.errors import Halt
from evalkit.adk.agents.conversation import Conversation
from evalkit.adk.agents.target import AttemptError, Target
from evalkit.adk.agents.user import User
from evalkit.adk.models import attempt_context
from evalkit.adk.tools.backend import BackendFailed
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.pending import PendingCalls
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript


@dataclass(frozen=True)
class Player:
    """Makes attempts from their three sides: the target, a user, and what answers tool calls."""

    target: Target
    make_user: Callable[[Case], User]
    tools: ToolPolicy
    steps: int

    async def __call__(self, case: Case, repeat: int = 0) -> Transcript:
        """Needs an `AttemptContext`, and raises only `Halt`."""
        outer = attempt_context.current()
        # A copy, whose `tools` stay with what the agent leaves running and never reach a judge.
        with replace(outer) as context:
            transcript = await self._play(case, context)
        outer.failure = context.failure
        if isinstance(context.failure, Halt):
            outer.halted = transcript
            raise context.failure
        return transcript

    async def _play(self, case: Case, context: attempt_context.AttemptContext) -> Transcript:
        transcript = Transcript(started=time.time())
        try:
            async with self.target.open(case) as session:
                calls = ToolCalls(self.tools, case, context)
                confirm, earlier = self.tools.options.confirm, list(session.earlier_events)
                pending = PendingCalls(case, confirm, calls, earlier)
                user = self.make_user(case)
                async with calls.answering() as watch:
                    transcript.started = time.time()  # setting up is not the agent's time
                    await Conversation(session, user, calls, pending, self.steps, transcript).hold()
                    transcript.waited = round(watch.waited, 3)
                    transcript.blocked = round(watch.blocked, 3)
                    transcript.latency = time.time() - transcript.started
                if calls.stress:
                    calls.stress.conclude(transcript)
                transcript.unseen = session.unseen
                transcript.changes = calls.backend.changes if calls.backend else None
        except BackendFailed as error:
            if not transcript.error:
                transcript.fault, transcript.error, transcript.crash = None, str(error), error.crash
        except AttemptError as error:
            transcript.error, transcript.crash = str(error), error.crash
        return transcript
