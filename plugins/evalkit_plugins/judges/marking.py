"""Asks the grader to mark criteria as met or not, and counts its votes."""

import asyncio
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from pydantic import Field, ValidationError

from evalkit import BadInput, Grade, Grader, Models
from evalkit.plugin import GraderBrief, Mark, Marks

ASKINGS = 3
"""How often one sample is asked for before an unreadable reply becomes an error."""

CHANGES = """\
The last turn's `changes` lists all that the whole conversation changed in the records behind the \
agent's tools, with each field's `old` and new `value`. What is not listed did not change, \
whatever the agent said."""


class UnreadableReply(Exception):
    """The grader gave no usable marks, which says nothing about the agent."""


class Marker:
    def __init__(self, models: Models, samples: int) -> None:
        self._samples = samples
        self._grader: Grader | BadInput
        try:
            self._grader = models.grader()
        except BadInput as error:  # such as a missing key, which matters only if a case needs it
            self._grader = error

    def require_grader(self) -> Grader:
        if isinstance(self._grader, BadInput):
            raise self._grader
        return self._grader

    async def grade(
        self,
        system: str,
        brief: GraderBrief,
        temperature: float | None,
        files: Sequence[dict[str, Any]] = (),
    ) -> Grade:
        # Every sample is awaited, so that none runs on after another has failed.
        outcomes = await asyncio.gather(
            *(self._sample(system, brief, temperature, files, n) for n in range(self._samples)),
            return_exceptions=True,
        )
        samples = []
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
            samples.append(outcome)
        return _tally([[sample[name] for sample in samples] for name in brief.criteria])

    async def _sample(
        self,
        first: str,
        brief: GraderBrief,
        temperature: float | None,
        files: Sequence[dict[str, Any]],
        number: int,
    ) -> dict[str, Mark]:
        system = first
        for asking in range(ASKINGS):
            reply = await self.require_grader().ask(
                system,
                brief.model_dump_json(),
                attachments=files,
                schema=_schema(tuple(brief.criteria)),
                sample=number * ASKINGS + asking,
                temperature=temperature,
            )
            try:
                return _read(reply, brief.criteria)
            except UnreadableReply as error:
                problem = str(error)
            system = f"{first}\n\nYour last reply could not be used: {problem}."
        raise UnreadableReply(f"asked {ASKINGS} times, and {problem}: {reply!r:.200}")


@lru_cache(maxsize=256)
def _schema(ids: tuple[str, ...]) -> type[Marks]:
    """`Marks` narrowed to these ids, so that a server that enforces schemas rules out others."""

    class CriterionMark(Mark):
        id: str = Field(json_schema_extra={"enum": list(ids)})

    class CriterionMarks(Marks):
        marks: list[CriterionMark] = Field(min_length=len(ids), max_length=len(ids))  # type: ignore[assignment]

    return CriterionMarks


def _read(reply: str, ids: Collection[str]) -> dict[str, Mark]:
    try:
        # Some models wrap their JSON in a fence or a sentence.
        marks = Marks.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1]).marks
    except ValidationError:
        raise UnreadableReply("the reply was not JSON of the required shape") from None
    if sorted(mark.id for mark in marks) != sorted(ids):
        raise UnreadableReply("the reply did not have exactly one mark for each id")
    return {mark.id: mark for mark in marks}


def _tally(votes: list[list[Mark]]) -> Grade:
    """The share of criteria that most samples found met. A tie is not met."""
    reasons: dict[bool, list[str]] = {False: [], True: []}
    disputed = 0
    for marks in votes:
        met = 2 * sum(mark.met for mark in marks) > len(marks)
        majority = [mark for mark in marks if mark.met == met]
        reason = f"{'Met' if met else 'Not met'}: {majority[0].id}. {majority[0].reason}"
        if dissent := [mark for mark in marks if mark.met != met]:
            disputed += 1
            reason += f" ({len(dissent)} of {len(marks)} samples disagreed: {dissent[0].reason})"
        reasons[met].append(reason)
    return Grade(
        score=len(reasons[True]) / len(votes),
        reasons=reasons[False] + reasons[True],
        counts={"disputed_criteria": disputed},
    )
