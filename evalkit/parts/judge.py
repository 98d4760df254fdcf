"""A judge: a function of a case and a stored transcript."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from evalkit._util.errors import BadInput
from evalkit._util.options import Fraction
from evalkit.core.case import Case
from evalkit.core.expectations import Expectation, list_expectations
from evalkit.core.transcript import Transcript
from evalkit.core.unseen import Aspect
from evalkit.core.verdict import Grade
from evalkit.parts.models import Models
from evalkit.parts.part import Part
from evalkit.parts.world import Measure, World


class Skip(Exception):
    """There is nothing to grade here. The message says why."""


class Judge(Part, ABC):
    class Options(Part.Options):
        threshold: Fraction | None = 1.0

    guarded: Sequence[str] = ()
    """Counts that must not rise if a new instruction is to ship."""

    checks: Sequence[Expectation] = ()
    """What it reads of a case's expectations. The run reports those that no judge reads."""

    members: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """The judges that it chooses among, with any defaults that it gives their options."""

    calls_service: bool = False
    """It may call a model other than through `models.grader`. `task=verify` then tries it only
    where it is asked to try the graders."""

    measure: Measure | None = None
    """The world's measure that this judge applies, if it applies one."""

    notes: Sequence[str] = ()
    """What the user should be told before the run, such as a setting that has no effect."""

    sources: Sequence[Path | str] = ()
    """Files, and functions as `load_object` takes them, that it uses and no option names."""

    forbidden_tools: Sequence[str] = ()
    """Tools that it forbids in every case, besides those of `World.forbidden_in`."""

    criteria: Mapping[str, str] = {}
    """The rubric that it applies to every case, by id, if `calibrate.teach` may rewrite one."""

    chosen_for: Callable[[Case], bool] | None = None
    """Set on a member by the judge that chose it. Other cases get no verdict from it at all."""

    def __init__(self, options: Any, world: World, models: Models) -> None:
        """Reads and checks all that the judge needs. Raises `BadInput` before anything is spent."""
        self.options = options
        self.world = world
        self.label: str = self.name
        """The name on its verdicts."""
        self.threshold: float = 1.0 if options.threshold is None else options.threshold

    @classmethod
    def misfit(cls, options: Any, world: World) -> str | None:
        """Why this judge cannot work in this world, if it cannot."""
        return None

    @classmethod
    def verify(cls, options: Any, world: World) -> None:
        """For `task=verify`, which has no model or agent: raises `BadInput` for a bad file."""

    @classmethod
    async def verify_case(cls, options: Any, world: World, case: Case) -> Sequence[str]:
        """For `task=verify`: what is wrong with the case, whatever an agent might do."""
        return []

    def choose(self, member: type[Judge], options: Any, models: Models) -> Sequence[Judge]:
        """For a judge with `members`: builds one of them, or none if no case needs it."""
        return member(options, self.world, models).delegates()

    def delegates(self) -> Sequence[Judge]:
        """The judges that grade in its place, for one that gives several verdicts."""
        return [self]

    def is_chosen_for(self, case: Case) -> bool:
        return self.chosen_for is None or self.chosen_for(case)

    def skips(self, case: Case) -> str | None:
        """What the case lacks, if this judge cannot grade it. Asked before the agent runs."""
        return None

    def reads(self, case: Case) -> Sequence[Expectation]:
        """`checks`, for a judge whose answer depends on the case."""
        return self.checks

    def needs(self, case: Case) -> set[Aspect]:
        """What it must see of an attempt, which a remote agent's protocol may not show."""
        read, found = self.reads(case), set[Aspect]()
        stated = set(read).intersection(list_expectations(case))
        if "calls" in stated or self.measure or not read:  # the last may look at anything
            found.add("calls")
        if self.forbidden_tools or ("forbidden" in read and self.world.forbidden_in(case)):
            found |= {"calls", "inner_calls"}
        if "final_state" in stated:
            found.add("state")
        return found

    def check_case(self, case: Case) -> None:
        """Raises `BadInput` for a case that it could not grade, before anything is spent."""

    def count_grader_calls(self, case: Case) -> int | None:
        """For a dry run: those of one attempt, if every reply can be read. `None` if unknown."""
        return None

    def user_config(self, case: Case) -> dict[str, Any] | None:
        """ADK's `user_simulator_config`, if it says how the user of this scenario is played."""
        return None

    def parse_criteria(self, text: str) -> dict[str, str]:
        """For a judge with `criteria`. Raises `BadInput` for a text that is no rubric."""
        raise BadInput(f"The judge {self.name} has no rubric.")

    @abstractmethod
    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        """May raise `Skip`. Any other exception makes the verdict an error."""
