"""A loop: a way to find a better instruction, and the sealed view of a run that it works through.

A loop only searches. The core refuses bad candidates, records the lineage, prints each round,
prunes the winner, writes its files and runs the gate.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from pydantic import Field, PositiveInt

from evalkit._util.options import Names, TextOrFile, TextsOrFiles
from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.parts.part import Part

if TYPE_CHECKING:
    from google.adk.models import BaseLlm


@dataclass(frozen=True)
class Proposal:
    """A candidate, as a loop holds it."""

    number: int
    instructions: Mapping[str, str]
    """Those of the agents being rewritten, by name."""


@dataclass(frozen=True)
class Trial:
    """How a candidate did on some cases. It holds no error and nothing that the audit said."""

    candidate: Proposal
    attempts: Sequence[Attempt]
    """One for each case, in the order asked for."""

    @property
    def score(self) -> float:
        """The judges' mean score. Attempts that every judge skipped are left out."""
        return fmean([each.score for each in self.attempts if each.score is not None] or [0])

    @property
    def failures(self) -> list[Attempt]:
        return [each for each in self.attempts if each.status == "failed"]


@dataclass(frozen=True)
class Ending:
    winner: Proposal
    stopped: str
    """Why, in one word for the report, such as `budget`."""
    explanation: str = ""
    """The same for people, to follow "The loop stopped because"."""


@dataclass(frozen=True)
class Syllabus:
    """What a loop has to work with. Cases that no judge can grade are left out."""

    train: Sequence[Case]
    """The cases to learn from: the `train` split, or those that `loop.cases` names."""
    val: Sequence[Case]
    """The cases to choose a winner on, which the coach is never shown."""
    start: Proposal
    """Candidate 0: the instructions as they are."""
    seed: int


class Coach(Protocol):
    """The model that rewrites. Its replies are kept, so that a resumed loop asks nothing twice."""

    async def rewrite(self, trial: Trial, unattempted: Sequence[Case] = ()) -> dict[str, str]:
        """New instructions in the light of a trial on `train`, one request for each chosen text.

        The coach also reads the reference answers of `unattempted`, which are more of `train`.
        """

    # The steps of `rewrite`, for a loop that makes the coach an ADK agent of its own.

    @property
    def model(self) -> BaseLlm: ...

    @property
    def instruction(self) -> str:
        """The coach's system instruction. It has braces, so it is no ADK template."""

    def brief(self, trial: Trial, agent: str) -> str:
        """The message that asks for one agent's new instruction."""

    def read(self, reply: str) -> str:
        """The instruction in a reply, which stands between its tags. Without them, nothing."""


class Study(Protocol):
    """A run as a loop sees it. There is no way from here to `test` or to the audit."""

    @property
    def syllabus(self) -> Syllabus: ...

    @property
    def coach(self) -> Coach: ...

    @property
    def metric_calls(self) -> int:
        """The agent's attempts so far."""

    async def examine(self, candidate: Proposal, cases: Sequence[Case]) -> Trial:
        """Runs the agent on cases of `train`, or of `val`.

        A case runs once for the same instructions, so asking again is free. An error stops the run
        as incomplete, with an exception that the loop must let through.
        """

    def choose_texts(self, trial: Trial) -> list[str]:
        """The names of the texts to rewrite after this trial, as `coach.rewrite` chooses them.

        With `loop.agents=auto` they are those that its failures point to, and otherwise all.
        """

    def propose(
        self,
        after: Trial,
        instructions: Mapping[str, str],
        *,
        remarks: Sequence[str] = (),
        objection: str = "",
    ) -> Proposal | None:
        """A child of the trial's candidate, or `None` if it is refused.

        `remarks` are shown with it. An `objection` is the loop's own reason to refuse it.
        """

    def keep(self, trial: Trial) -> None:
        """Records the candidate as a step of the climb, with this trial's scores.

        Keep the start first, and keep every candidate on the same cases.
        """

    def drop(self, trial: Trial, why: str) -> None:
        """Records the candidate as tried and found wanting."""


class Loop(Part, ABC):
    """A resumed loop is run again from its start, on stored attempts and replies.

    So it must decide only from what its study tells it, and draw chance from `syllabus.seed`.
    """

    class Options(Part.Options):
        agents: Literal["auto"] | Names | None = Field(None, union_mode="left_to_right")
        cases: Names | None = None
        brief_chars: int = Field(8000, ge=1000)
        advice: TextOrFile | None = None
        keep: TextsOrFiles | None = None
        tools: Names | None = None
        prune_budget: PositiveInt | None = None

    coached: ClassVar[bool] = True
    """False for a loop that never asks the coach, which then needs no model."""

    def __init__(self, options: Any) -> None:
        self.options = options

    def plan(self, syllabus: Syllabus) -> str:
        """Says what the loop may spend, or raises `BadInput`. Called before any model call."""
        return ""

    def total_budget(self) -> int | None:
        """The cap on all attempts, if the loop has one. Pruning gets what the search leaves."""
        budget = getattr(self.options, "budget", None)
        return budget if isinstance(budget, int) else None

    def bound_work(self, syllabus: Syllabus) -> tuple[int, int, int] | None:
        """For a dry run: the search's fewest and most attempts, and about its most proposals."""
        return None

    @abstractmethod
    async def improve(self, study: Study) -> Ending:
        """Searches, and names the winner: a kept candidate, or the start."""
