"""What the bundled worlds' offline stand-ins share.

A simulator sees only the request. As an agent it heeds the rules that its instruction mentions;
as a coach it turns reasons into rules; as a grader it applies the rules that a criterion mentions.
"""

import re
from abc import abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types
from pydantic import BaseModel, ValidationError

from evalkit.plugin import CoachBrief, GraderBrief, Mark, Marks

LESSONS_PER_REWRITE = 2
"""Few enough that a loop takes several rounds to climb, as it does with a real coach."""

Brief = TypeVar("Brief", bound=BaseModel)


@dataclass(frozen=True)
class Rule:
    name: str
    keywords: str
    """A pattern. An instruction or a criterion that matches it switches the rule on."""
    symptom: str
    """A pattern. A judge's reason that matches it shows that the rule was neglected."""
    lesson: str
    """The sentence that the coach then adds. It matches `keywords`."""


class Simulator(BaseLlm):
    model: str = "simulated"
    seed: int = 0

    rules: ClassVar[Sequence[Rule]]

    @abstractmethod
    def answer(self, heeded: set[str], contents: list[types.Content]) -> list[types.Part]:
        """The agent's next move, given the names of the rules that it heeds."""

    @abstractmethod
    def breaches(self, heeded: set[str], conversation: list[dict[str, Any]]) -> list[str]:
        """How a conversation breaks the named rules, as far as its own text shows."""

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        instruction = str(llm_request.config.system_instruction or "")
        message = text_of(llm_request.contents[-1]) if llm_request.contents else ""
        if coaching := _read(CoachBrief, message):
            text = f"<new_instruction>\n{self._coach(coaching)}\n</new_instruction>"
            parts = [types.Part(text=text)]
        elif grading := _read(GraderBrief, message):
            parts = [types.Part(text=self._grade(grading).model_dump_json())]
        else:
            parts = self.answer(self.mentioned(instruction), llm_request.contents)
        yield LlmResponse(
            content=types.Content(role="model", parts=parts), finish_reason=types.FinishReason.STOP
        )

    def mentioned(self, text: str) -> set[str]:
        return {rule.name for rule in self.rules if re.search(rule.keywords, text, re.IGNORECASE)}

    def _coach(self, brief: CoachBrief) -> str:
        reasons = [why for each in brief.attempts if not each.passed for why in each.reasons]
        known = self.mentioned(brief.instruction)
        complaints = {
            rule.lesson: sum(bool(re.search(rule.symptom, why, re.IGNORECASE)) for why in reasons)
            for rule in self.rules
            if rule.name not in known
        }
        lessons = sorted(filter(complaints.get, complaints), key=lambda each: -complaints[each])
        return "\n".join([brief.instruction.rstrip(), *lessons[:LESSONS_PER_REWRITE]])

    def _grade(self, brief: GraderBrief) -> Marks:
        marks = []
        for name, criterion in brief.criteria.items():
            found = self.breaches(self.mentioned(criterion), brief.conversation)
            marks.append(Mark(id=name, met=not found, reason=" ".join(found) or "No breach seen."))
        return Marks(marks=marks)


def text_of(content: types.Content) -> str:
    return "".join(part.text or "" for part in content.parts or [])


def _read(brief: type[Brief], message: str) -> Brief | None:
    try:
        return brief.model_validate_json(message)
    except ValidationError:
        return None
