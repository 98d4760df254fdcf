"""The coach of a run. Each reply is kept in the run folder, so a resume asks nothing twice."""

from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types
from pydantic import Field, ValidationError

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, ProviderError
from evalkit._util.redaction import redact_model
from evalkit.adk.models.calls import spoken
from evalkit.adk.models.client import LlmClient, write_request
from evalkit.core.case import Case
from evalkit.core.route import Team
from evalkit.core.text_ids import TextId
from evalkit.loop import coach_prompt, coach_reply, evidence, focus
from evalkit.loop.guidance import Guidance
from evalkit.loop.record import Candidate, CoachReply
from evalkit.loop.text_choice import TextChoice
from evalkit.parts import prompts
from evalkit.parts.loop import Trial
from evalkit.parts.prompts import CoachBrief
from evalkit.runner.exam import Run

TRIES = 3
"""At one request, each with all the retries that any model call has."""
DRAFTS = 3
"""Replies to one brief, where the earlier ones could not be used."""
REMEMBERED = 3
"""Failed rewrites of a text that the coach is reminded of."""

_CUT_OFF = "was cut off"
_UNMARKED = f"had no text between {coach_reply.OPEN} and {coach_reply.CLOSE}"
_ASK_AGAIN = {
    _CUT_OFF: "Your last reply was cut off. Write a shorter one.",
    _UNMARKED: f"Your last reply {_UNMARKED}. Put the whole text between those tags.",
}
_WHOLE = ("STOP", "FINISH_REASON_UNSPECIFIED")
_TOO_LONG = "MAX_TOKENS"


class RunCoach:
    instruction = prompts.COACH

    def __init__(
        self,
        run: Run,
        llm: BaseLlm,
        train: Sequence[Case],
        brief_chars: int,
        guidance: Guidance,
        choice: TextChoice | None = None,
    ) -> None:
        self._run = run
        self._client = LlmClient(llm)
        self._train = {case.id: case.question for case in train}
        self._brief_chars = brief_chars
        self._guidance = guidance
        self._choice = choice or TextChoice((), Team(), auto=False)
        self._asked: Counter[str] = Counter()
        self._tried: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        self._fault = ""
        self._too_long: dict[str, str] = {}
        """Texts of which no rewrite fitted the coach's token limit, each with its fault."""
        self.model: BaseLlm = _Relay(model=llm.model, answer=self._answer)

    async def rewrite(self, trial: Trial, unattempted: Sequence[Case] = ()) -> dict[str, str]:
        texts = {}
        choice = self._choice
        for name in choice.choose(trial.failures) if choice.auto else trial.candidate.instructions:
            brief = self.brief(trial, name, unattempted)
            texts[name] = self.read(await self._answer(self.instruction, brief))
        return texts

    def brief(self, trial: Trial, agent: str, unattempted: Sequence[Case] = ()) -> str:
        for case in (*(each.case for each in trial.attempts), *unattempted):
            if self._train.get(case.id) != case.question:
                raise ValueError(f"The coach may not see {case.id}: it is not in train.")
        texts = trial.candidate.instructions
        # The transcripts come masked from the run folder, so the cases must read the same.
        attempts = [a.model_copy(update={"case": redact_model(a.case)}) for a in trial.attempts]
        is_focused = self._choice.auto or TextId.parse(agent).kind == "description"
        write = partial(focus.write, choice=self._choice) if is_focused else coach_prompt.write
        brief = write(
            agent,
            texts,
            attempts,
            self._brief_chars,
            guidance=self._guidance,
            unattempted=list(map(redact_model, unattempted)),
            tried=self._tried[agent, texts[agent]][-REMEMBERED:],
        )
        return brief.model_dump_json(exclude_defaults=True)

    def read(self, reply: str) -> str:
        return coach_reply.read(reply)

    def remember(self, parent: Candidate, child: Candidate) -> None:
        """Notes a child that was refused or dropped, for the next brief on the same parent."""
        for name, text in parent.instructions.items():
            added = [line for line in child.instructions[name].splitlines() if line not in text]
            if added:
                change = {"added": evidence.cut("\n".join(added), 400), "outcome": child.why}
                self._tried[name, text].append(change)

    def take_fault(self) -> str:
        """Why a text has come back empty since this was last asked, if the reply was at fault."""
        fault, self._fault = self._fault, ""
        return fault

    async def _answer(self, system: str, message: str) -> str:
        try:
            brief = CoachBrief.model_validate_json(message)
        except ValidationError:  # a loop's own message
            return await self._draft(system, message, None)
        if not (brief.attempts or brief.task.startswith(coach_prompt.HAND_OFF)):
            return coach_reply.mark(brief.instruction)
        return await self._draft(system, message, brief)

    async def _draft(self, system: str, message: str, brief: CoachBrief | None) -> str:
        """A reply that is fit to use, or an empty one."""
        if brief and brief.instruction in self._too_long:
            self._fault = self._too_long[brief.instruction]
            return ""
        example = coach_prompt.choose_example(brief) if brief and brief.task else ()
        endings = set()
        for _ in range(DRAFTS):
            stored = await self._recall_or_ask(system, example, message)
            if not (stored.reply or stored.ended_by == _TOO_LONG):
                return ""  # such as a blocked one, which the same brief would bring about again
            if coach_reply.is_whole(stored.reply):
                return stored.reply
            if not (brief or coach_reply.OPEN in system or stored.ended_by):
                return stored.reply  # to a loop's own request, which asked for no tags
            endings.add(stored.ended_by)
            fault = _CUT_OFF if stored.ended_by else _UNMARKED
            if brief:
                again = brief.model_copy(update={"task": f"{brief.task} {_ASK_AGAIN[fault]}"})
                message = again.model_dump_json(exclude_defaults=True)
        self._fault = f"the coach was asked {DRAFTS} times, and its last reply {fault}"
        if stored.ended_by == _TOO_LONG:
            self._fault += " at its token limit (a new run can raise the coach's max_tokens)"
        if brief and endings == {_TOO_LONG}:  # to ask again would buy the longest replies there are
            self._too_long[brief.instruction] = self._fault
        return ""

    async def _recall_or_ask(self, system: str, example: Sequence[str], message: str) -> CoachReply:
        # A request that is made again deserves a new reply, so each asking has a key of its own.
        request = digest([system, message])
        sample = self._asked[request]
        self._asked[request] += 1
        key = f"{request}-{sample}"
        if not (stored := self._run.history.read(CoachReply, key)):
            response = await self._ask(system, example, message, sample)
            reply = CoachReply(request=message, reply=spoken(response.content))
            if response.finish_reason and response.finish_reason.value not in _WHOLE:
                reply.ended_by = response.finish_reason.value
            self._run.note(reply, key)
            self._run.book_usage()
            stored = self._run.history.read(CoachReply, key)  # masked, as a resume would read it
        assert stored
        return stored

    async def _ask(
        self, system: str, example: Sequence[str], message: str, sample: int
    ) -> LlmResponse:
        request = write_request(system, message)
        request.contents[:0] = (
            types.Content(role=role, parts=[types.Part(text=text)])
            for role, text in zip(("user", "model"), example, strict=False)
        )
        for _ in range(TRIES):
            try:
                return await self._client.generate(request, sample=sample)
            except ProviderError as error:
                failure = error
        raise Halt(f"The coach failed {TRIES} times in a row, so the run is unfinished: {failure}")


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
