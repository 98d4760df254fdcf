"""Gives each case the judges for what it states."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

from evalkit import BadInput, Case, Grade, Judge, Models, Transcript, World
from evalkit.grading import CallRule, Expectation, known_cases, list_expectations
from evalkit_plugins.judges.criteria import Criteria
from evalkit_plugins.judges.criteria.file import CriteriaFile, list_covered, read_criteria
from evalkit_plugins.judges.state import State, can_make_calls, list_unanswered
from evalkit_plugins.judges.trajectory import Trajectory, expects_calls_by_turn

Covered = Callable[[Case], Sequence[Expectation]]
"""What the criteria file beside a case checks of it."""


class Auto(Judge):
    """For each case, the judges for what it states."""

    name = "auto"
    members: ClassVar[dict[str, dict[str, Any]]] = {
        "assertions": {},
        "reference": {},
        "trajectory": {"args": "exact"},
        "state": {},
        "rubric": {},
        "criteria": {},
    }

    class Options(Judge.Options):
        threshold: None = None  # each member has its own

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self._read = cache(read_criteria)

    def delegates(self) -> Sequence[Judge]:
        return []

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        raise TypeError("The auto judge gives its verdicts through the judges that it chooses.")

    def choose(self, member: type[Judge], options: Any, models: Models) -> Sequence[Judge]:
        world, covered = self.world, self._list_covered
        if member is Criteria:
            return _choose_metrics(_CriteriaFiles(options, world, models, self._read))
        for_all = _has_work_in_every_case(member.name, options, world)

        def needs(case: Case) -> bool:
            stated = set(member.checks).intersection(list_expectations(case))
            if "calls" in stated and not _takes_calls(member, options, case, world):
                stated.remove("calls")
            if member is State and "calls" in stated:  # no metric sees what else was changed
                return True
            return for_all or bool(stated and stated.difference(covered(case)))

        cases = self._cases
        if cases is not None and not any(map(needs, cases)):
            _refuse_idle_options(member, options, cases, covered)
            return []
        if member is Trajectory:
            judge: Judge = _ExactTrajectory(options, world, models, covered)
        else:
            judge = member(options, world, models)
        return [_limit(judge, needs)]

    @cached_property
    def _cases(self) -> list[Case] | None:
        return known_cases(self.world)

    @cached_property
    def _files_with_final_state(self) -> set[Path | None]:
        return self.world.criteria_files_with_final_state()

    def _list_covered(self, case: Case) -> Sequence[Expectation]:
        if not (path := self.world.criteria_file(case)):
            return ()
        # The criteria judge adds a metric of its own for the final state.
        stated: list[Expectation] = ["final_state"] if path in self._files_with_final_state else []
        return [*list_covered(self._read(path).metrics, case), *stated]


def _has_work_in_every_case(name: str, options: Any, world: World) -> bool:
    match name:
        case "assertions":
            return bool(options.model_dump(exclude={"threshold"}, exclude_defaults=True))
        case "trajectory":
            return bool(options.forbidden or world.forbidden)
        case "rubric":
            return bool(options.file or world.rubric)
    return False


def _takes_calls(member: type[Judge], options: Any, case: Case, world: World) -> bool:
    if member is State:
        return can_make_calls(case, world)
    return _list_compared(options, case, world) != []


def _list_compared(options: Any, case: Case, world: World) -> list[str] | None:
    """The tools whose calls the end state cannot vouch for. `None` stands for all."""
    has_route = options.match or options.only or case.match
    if has_route or (case.calls is not None and expects_calls_by_turn(case)):
        return None
    return list_unanswered(case, world) if can_make_calls(case, world) else None


class _ExactTrajectory(Trajectory):
    default_match = "EXACT"

    def __init__(self, options: Any, world: World, models: Models, covered: Covered) -> None:
        super().__init__(options, world, models)
        self._covered = covered

    def rule_for(self, case: Case) -> CallRule:
        """Calls that the criteria or the end state vouch for can only be forbidden."""
        rule = super().rule_for(case)
        only = (
            [] if "calls" in self._covered(case) else _list_compared(self.options, case, self.world)
        )
        return rule if only is None else rule.model_copy(update={"only": only})


class _CriteriaFiles(Criteria):
    def __init__(
        self, options: Any, world: World, models: Models, read: Callable[[Path], CriteriaFile]
    ) -> None:
        self._read = read
        super().__init__(options, world, models)

    def read(self, path: Path | None) -> CriteriaFile:
        """Without ADK's default metrics, and with graders that see all that the user was told."""
        criteria = self._read(path) if path else CriteriaFile([])
        shown = {"include_intermediate_responses_in_final": True}
        metrics = [
            each if each.function else replace(each, options=shown | each.options)
            for each in criteria.metrics
        ]
        return replace(criteria, metrics=metrics)


def _choose_metrics(criteria: Criteria) -> Sequence[Judge]:
    judges = criteria.delegates()
    if not judges and criteria.options.threshold is not None:
        raise BadInput(
            "judge.criteria.threshold is set, but no criteria file lies beside the cases. "
            "Drop it, or add judge=criteria to judge by ADK's default metrics."
        )
    return [_limit(judge, lambda case: True) for judge in judges]


def _limit(judge: Judge, needs: Callable[[Case], bool]) -> Judge:
    judge.chosen_for = lambda case: needs(case) and not judge.skips(case)
    return judge


def _refuse_idle_options(
    member: type[Judge], options: Any, cases: Sequence[Case], covered: Covered
) -> None:
    """Where a criteria file does a judge's work, that judge's options would change nothing."""
    defaults = member.Options.model_validate(Auto.members[member.name])
    changed = [key for key, value in options if value != getattr(defaults, key)]
    replaced = (set(member.checks).intersection(list_expectations(c), covered(c)) for c in cases)
    if changed and any(replaced):
        raise BadInput(
            f"judge.{member.name}.{changed[0]} would have no effect, since the criteria file "
            f"beside the cases does the work of {member.name}. Change that file, or name the "
            f"judges yourself, as in judge={member.name}."
        )
