"""The coach of a run. Each reply is kept in the run folder, so a resume asks nothing twice."""

from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types
from pydantic import Field

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, ProviderError
from evalkit._util.redaction import redact_model
from evalkit.adk.models.calls import spoken
from evalkit.adk.models.client import LlmClient
from evalkit.core import prompts
from evalkit.core.case import Case
from evalkit.core.loop import Trial
from evalkit.runner.exam import Run
from evalkit.runner.study import coach_prompt
from evalkit.store.lineage import CoachReply

TRIES = 3
"""At one request, each with all the retries that any model call has."""


class RunCoach:
    instruction = prompts.COACH

    def __init__(self, run: Run, llm: BaseLlm, train: Sequence[Case], brief_chars: int) -> None:
        self._run = run
        self._client = LlmClient(llm)
        self._train = {case.id: case.question for case in train}
        self._brief_chars = brief_chars
        self._asked: Counter[str] = Counter()
        self.model: BaseLlm = _Relay(model=llm.model, answer=self._answer)

    async def rewrite(self, trial: Trial) -> dict[str, str]:
        return {
            agent: self.read(await self._answer(self.instruction, self.brief(trial, agent)))
            for agent in trial.candidate.instructions
        }

    def brief(self, trial: Trial, agent: str) -> str:
        for attempt in trial.attempts:
            if self._train.get(attempt.case.id) != attempt.case.question:
                raise ValueError(f"The coach may not see {attempt.case.id}: it is not in train.")
        text = trial.candidate.instructions[agent]
        # The transcripts come masked from the run folder, so the cases must read the same.
        attempts = [a.model_copy(update={"case": redact_model(a.case)}) for a in trial.attempts]
        brief = coach_prompt.write(agent, text, attempts, self._brief_chars)
        return brief.model_dump_json(exclude_defaults=True)

    def read(self, reply: str) -> str:
        return coach_prompt.read(reply)

    async def _answer(self, system: str, message: str) -> str:
        # A request that is made again deserves a new reply, so each asking has a key of its own.
        request = digest([system, message])
        sample = self._asked[request]
        self._asked[request] += 1
        key = f"{request}-{sample}"
        if not (stored := self._run.history.read(CoachReply, key)):
            reply = await self._ask(system, message, sample)
            self._run.note(CoachReply(request=message, reply=reply), key)
            self._run.book_usage()
            stored = self._run.history.read(CoachReply, key)  # masked, as a resume would read it
        assert stored
        return stored.reply

    async def _ask(self, system: str, message: str, sample: int) -> str:
        for _ in range(TRIES):
            try:
                return await self._client.ask(system, message, sample=sample)
            except ProviderError as error:
                failure = error
        raise Halt(f"The coach failed {TRIES} times in a row, so the loop is unfinished: {failure}")


class _Relay(BaseLlm):
    """Lets an ADK agent be the coach."""

    answer: Callable[[str, str], Awaitable[str]] = Field(exclude=True, repr=False)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        message = "\n".join(map(spoken, llm_request.contents))
        reply = await self.answer(str(llm_request.config.system_instruction or ""), message)
        content = types.Content(role="model", parts=[types.Part(text=reply)])
        yield LlmResponse(content=content, finish_reason=types.FinishReason.STOP)
