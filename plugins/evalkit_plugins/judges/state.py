"""The judge of the state that an attempt leaves: in its backend, and in its session."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from evalkit import BadInput, Case, Details, Grade, Judge, Models, Skip, Transcript, World
from evalkit.grading import Change, Expectation, compare_snapshots, differences, same
from evalkit.plugin import Names
from evalkit_plugins.judges.end_state import Comparison
from evalkit_plugins.judges.pointers import Misfit, apply_patch, apply_stated

Patch = list[Change]

_NO_BACKEND = "There is no tools.backend with a snapshot, in which a change could be seen."


class UnknownState(Exception):
    """What was changed, or should have been, cannot be told. That says nothing about the agent."""


class State(Judge):
    """What the attempt changed in its backend, and the state that its session ends in."""

    name = "state"
    checks = ("calls", "changes", "final_state")

    class Options(Judge.Options):
        ignore: Names = Field(default_factory=list)
        unordered: Names = Field(default_factory=list)

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self._comparison = Comparison(options.ignore, options.unordered)

    def reads(self, case: Case) -> Sequence[Expectation]:
        read: list[Expectation] = ["final_state"]
        if self.world.backend:
            read.append("changes")
        if self.makes_calls(case) and not list_unanswered(case, self.world):
            read.append("calls")
        return read

    def makes_calls(self, case: Case) -> bool:
        return can_make_calls(case, self.world)

    def skips(self, case: Case) -> str | None:
        if case.final_state or case.changes is not None or self.makes_calls(case):
            return None
        if case.expected_calls is None:
            return "The case states no calls, changes or final_session_state."
        if self.world.backend and self.world.backend.has_snapshot:
            return "The case gives no arguments for an expected call, so its effect is unknown."
        return _NO_BACKEND

    def check_case(self, case: Case) -> None:
        backend = self.world.backend
        if case.changes is not None and not (backend and backend.has_snapshot):
            raise BadInput(
                f"The case {case.id!r} states changes, which only a backend can show. Set "
                "tools.backend=FILE.py:CLASS, to a class with a snapshot method."
            )

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        session = compare_state(case, transcript) if case.final_state else Grade(score=1)
        if not (self.makes_calls(case) or (self.world.backend and case.changes is not None)):
            if not case.final_state:  # under `adk eval`, or as a scorer of MLflow's
                raise Skip(_NO_BACKEND)
            return session
        if transcript.changes is None:
            raise UnknownState("the attempt had no backend, so what it changed was not seen")
        expected, wrong = await self._compare(case, transcript.changes)
        right = "The changes are as expected." if expected else "Nothing changed, as expected."
        return Grade(
            score=0 if wrong else session.score,
            reasons=[*wrong, *session.reasons] if wrong else [*session.reasons, right],
            details=Details(expected_changes=expected),
        )

    async def _compare(self, case: Case, actual: Patch) -> tuple[Patch, list[str]]:
        """The expected changes, and how the actual ones differ from them."""
        assert self.world.backend
        called = await self._make_calls(case) if self.makes_calls(case) else None
        # Equal changes give equal states, so most right attempts need no snapshot.
        if (called is None or same(called, actual)) and _is_as_stated(case, actual):
            return actual, []
        start, compare = await self.world.backend.read_start(case), self._comparison.compare
        end = _apply(start, actual)
        if case.changes is None:
            assert called is not None
            return called, list(map(str, compare(start, _apply(start, called), end)))
        if called is not None:
            reached = _apply(start, called)
            if gaps := compare(start, _state(start, case.changes, reached), reached):
                raise UnknownState(
                    f"the case's expected calls do not make its changes. {gaps[0]}. Mend either, "
                    "or keep only one"
                )
        goal = _state(start, case.changes, end)
        return compare_snapshots(start, goal), list(map(str, compare(start, goal, end)))

    async def _make_calls(self, case: Case) -> Patch:
        assert self.world.backend
        calls = [call for call in case.expected_calls or () if not call.any_args]
        effects = await self.world.backend.try_calls(case, calls)
        if effects.problems:
            raise UnknownState(f"the case is at fault. {' '.join(effects.problems)}")
        assert effects.changes is not None
        return effects.changes


def can_make_calls(case: Case, world: World) -> bool:
    """Whether a backend can show what the case's expected calls change."""
    calls, backend = case.expected_calls, world.backend
    if calls is None or not (backend and backend.has_snapshot):
        return False
    return not any(call.any_args and backend.answers(case, call.name) for call in calls)


def list_unanswered(case: Case, world: World) -> list[str]:
    """The tools of the expected calls that would leave no trace in the backend."""
    names = dict.fromkeys(call.name for call in case.expected_calls or ())
    return [name for name in names if not (world.backend and world.backend.answers(case, name))]


def _is_as_stated(case: Case, actual: Patch) -> bool:
    if case.changes is None:
        return True
    # After an insertion into a list, the paths are no longer those of the first snapshot.
    values = {each["path"]: each["value"] for each in actual if each["op"] == "replace"}
    return len(values) == len(actual) and same(case.changes, values)


def _apply(start: Any, patch: Patch) -> Any:
    try:
        return apply_patch(start, patch)
    except Misfit as place:
        raise UnknownState(
            f"a fresh backend has no place for the change at {place}. Have it start from the same "
            "records each time"
        ) from None


def _state(start: Any, stated: dict[str, Any], end: Any) -> Any:
    try:
        return apply_stated(start, stated, end)
    except Misfit as place:
        raise UnknownState(
            f"the case's changes name {place}, which has no place in the backend's snapshot"
        ) from None


def lacks_state(case: Case) -> str | None:
    return None if case.final_state else "The case states no final_session_state."


def compare_state(case: Case, transcript: Transcript) -> Grade:
    """The share of the stated keys that end with the stated value."""
    assert case.final_state
    wrong = differences(case.final_state, transcript.state)
    return Grade(
        score=1 - len(wrong) / len(case.final_state),
        reasons=[f"Final state: {each}" for each in wrong] or ["The final state is as stated."],
    )
