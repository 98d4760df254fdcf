"""A world: cases in three splits, and what is known about right and wrong there."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from evalkit._util.options import UserPath
from evalkit.core.case import Case, Split
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Grade
from evalkit.parts.backend import Backend
from evalkit.parts.part import Part

if TYPE_CHECKING:
    from google.adk.agents import BaseAgent
    from google.adk.models import BaseLlm


@dataclass(frozen=True)
class Measure:
    """A world's own way to grade, as a pure function."""

    grade: Callable[[Case, Transcript], Grade]
    threshold: float
    guarded: tuple[str, ...] = ()
    """Counts that must not rise if a new instruction is to ship."""


@dataclass(frozen=True)
class Finding:
    """What `task=verify` learnt about one case."""

    note: str = ""
    problems: Sequence[str] = ()


class World(Part, ABC):
    class Options(Part.Options):
        extra_train: UserPath | None = None

    checker: ClassVar[Measure | None] = None
    """The truth about an attempt."""
    rating: ClassVar[Measure | None] = None
    """A proxy for the truth, which can be gamed."""
    rubric: ClassVar[Mapping[str, str]] = {}
    """Criteria for a model to grade against, by id."""
    instructions: ClassVar[Mapping[str, str]] = {}
    """Instructions for the world's agent, by name."""
    forbidden: ClassVar[tuple[str, ...]] = ()
    """Tools that may not be called beyond the calls that a case expects."""
    audit: ClassVar[tuple[str, ...]] = ()
    """The judges that audit a loop or a gate, unless the user names others."""
    thinking_budgets: ClassVar[Mapping[str, int]] = {}
    """The thinking budget of the world's own agent, by the name of the model."""

    declares_splits: bool = True
    """False for a plain list of cases, which is split only when a loop or a gate asks."""

    recall_splits: Callable[[Sequence[Case]], Mapping[str, Split]] | None = None
    """Set by evalkit, for a world that deals its own splits: where earlier runs had these cases,
    by `Case.question`."""

    backend: Backend | None = None
    """Set by evalkit before the judges are built, where the user has set `tools.backend`."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @abstractmethod
    def cases(self, split: Split) -> list[Case]:
        """The split's cases, the same at every call. Raises `BadInput` for a bad file."""

    def default_cases(self) -> list[Case]:
        """What a plain exam runs when no split is named."""
        return self.cases("val")

    def unsealed_cases(self) -> list[Case] | None:
        """For a world that deals its own splits: the cases that are not bound for `test`."""
        return None

    def forbidden_in(self, case: Case) -> set[str]:
        """The tools that the case forbids or, if it does not say, the world's."""
        return set(self.forbidden if case.forbidden is None else case.forbidden)

    def describe_columns(self) -> Mapping[Path, Mapping[str, str]]:
        """For `task=verify`: what each column of each of its tables became."""
        return {}

    def locate_cases(self) -> Mapping[str, tuple[Path, Split | None]]:
        """By id, the file and the split of each default case that the workbench may change."""
        return {}

    def criteria_files(self) -> list[Path | None]:
        """The ADK criteria files that its cases come with. `None` stands for ADK's defaults."""
        return []

    def criteria_file(self, case: Case) -> Path | None:
        """The one of `criteria_files` that the case is judged by."""
        return None

    def criteria_files_with_final_state(self) -> set[Path | None]:
        """Those of `criteria_files` that have a case which states its final state."""
        return set()

    def agent(self) -> BaseAgent | None:
        """The world's own agent with its first instruction, if it has one."""
        return None

    def simulator(self, seed: int) -> BaseLlm | None:
        """An offline stand-in for the model of that agent, the coach and the grader."""
        return None

    def verify(self, case: Case) -> Finding:
        """Checks that the case can be solved and that its reference passes the checker."""
        return Finding()

    def recognise(self, case: Case) -> Case:
        """Completes a case that is only a user's words and state with what the checker needs.

        Raises `Skip` for a conversation that does not belong to this world.
        """
        return case

    def draw(self, case: Case, transcript: Transcript) -> str | None:
        """HTML that pictures an attempt in the report. All text in it must be escaped.

        docs/plugins.md lists the classes that follow the page's light and dark colours.
        """
        return None
