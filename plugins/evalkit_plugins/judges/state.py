"""The judge of the state that an attempt leaves: in its backend, and in its session."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from evalkit import (
    BadInput,
    Case,
    Details,
    ExpectedCall,
    Grade,
    Judge,
    Models,
    Skip,
    ToolCall,
    Transcript,
    World,
)
from evalkit.grading import (
    CallRule,
    Change,
    Effects,
    Expectation,
    align,
    compare_snapshots,
    differences,
    same,
    signature,
)
from evalkit.plugin import Names
from evalkit_plugins.judges import refusals
from evalkit_plugins.judges.end_state import Comparison, Difference, mend
from evalkit_plugins.judges.pointers import Misfit, apply_patch, apply_stated
from evalkit_plugins.judges.unfinished import is_on_the_way, list_begun

Patch = list[Change]

WRONG_CHANGES = "wrong_changes"

_NO_BACKEND = "There is no tools.backend with a snapshot, in which a change could be seen."


class UnknownState(Exception):
    """What was changed, or should have been, cannot be told. That says nothing about the agent."""


class _Finding(NamedTuple):
    expected: Patch
    wrong: list[str]
    gaps: Sequence[Difference] = ()
    notes: Sequence[str] = ()
    calls: Sequence[ExpectedCall] | None = None
    """Those that gave the expected state, if any did."""


class State(Judge):
    """What the attempt changed in its backend, and the state that its session ends in."""

    name = "state"
    checks = ("calls", "changes", "final_state")

    class Options(Judge.Options):
        ignore: Names = Field(default_factory=list)
        unordered: Names = Field(default_factory=list)

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self.guarded = (WRONG_CHANGES,) if world.backend and world.backend.has_snapshot else ()

    @classmethod
    async def verify_case(cls, options: Options, world: World, case: Case) -> Sequence[str]:
        if not _expects_state(case, world):
            return []
        try:
            await _Goal(options, world, case).verify()
        except UnknownState as problem:
            return [str(problem)]
        return []

    def reads(self, case: Case) -> Sequence[Expectation]:
        read: list[Expectation] = ["final_state"]
        if self.world.backend:
            read.append("changes")
        if can_make_calls(case, self.world) and not list_unanswered(case, self.world):
            read.append("calls")
        return read

    def skips(self, case: Case) -> str | None:
        if case.final_state or case.changes is not None or can_make_calls(case, self.world):
            return None
        if case.expected_calls is None:
            return "The case states no calls, changes or final_session_state."
        return _NO_BACKEND

    def check_case(self, case: Case) -> None:
        has_snapshot = self.world.backend and self.world.backend.has_snapshot
        if case.changes is not None and not has_snapshot:
            raise BadInput(
                f"The case {case.id!r} states changes, which only a backend can show. Set "
                "tools.backend=FILE.py:CLASS, to a class with a snapshot method."
            )

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        session = compare_state(case, transcript) if case.final_state else Grade(score=1)
        if not _expects_state(case, self.world):
            if not case.final_state:  # under `adk eval`, or as a scorer of MLflow's
                raise Skip(_NO_BACKEND)
            return session
        if transcript.changes is None:
            raise UnknownState("the attempt had no backend, so what it changed was not seen")
        goal = _Goal(self.options, self.world, case)
        found = await goal.compare(transcript)
        expected, wrong, notes = found.expected, found.wrong, found.notes
        harms = tuple(map(str, await goal.list_harms(found, transcript)))
        right = "The changes are as expected." if expected else "Nothing changed, as expected."
        return Grade(
            score=0 if wrong else session.score,
            reasons=[*wrong, *session.reasons, *([] if wrong else [right]), *notes],
            # Once for an attempt, since one wrong call may change any number of fields.
            counts={WRONG_CHANGES: int(bool(harms))},
            details=Details(expected_changes=expected, harms=harms),
        )


class _Goal:
    """The state that a case expects of the backend."""

    def __init__(self, options: State.Options, world: World, case: Case) -> None:
        assert world.backend
        self._backend = backend = world.backend
        self._case = case
        self._compare = Comparison(options.ignore, options.unordered).compare
        self._calls = case.expected_calls
        self._named = [c for c in self._calls or () if c.any_args and backend.answers(case, c.name)]
        """The calls to the backend whose arguments are the agent's to choose."""

    async def verify(self) -> None:
        called = None
        if self._calls is not None:
            # A later call may need the effect of one that only the agent can fill in.
            calls = [each for each in self._calls if each.any_args or not self._named]
            effects = await self._make(calls)
            called = None if self._named else effects.changes
        if self._case.changes is not None:
            start = await self._backend.read_start(self._case)
            self._check_agreement(start, called)
            _state(start, self._case.changes, _apply(start, called or []))

    async def compare(self, transcript: Transcript) -> _Finding:
        """The agent's own calls give the arguments of those that the case only names."""
        assert transcript.changes is not None
        calls, spare = list(self._calls or ()), _list_spare(self._calls or (), transcript)
        chosen: dict[int, ToolCall] = {}
        for n, call in enumerate(calls):
            fitting = (each for each in spare if call.any_args and each.name == call.name)
            for each in fitting:
                if each.stubbed == "backend" or call in self._named:
                    chosen[n] = each
                    spare.remove(each)
                    break
        best = await self._compare_with(chosen, transcript)
        for n in chosen if self._case.changes is None else ():
            for k, other in enumerate(spare):  # as when its first try was refused
                if best.wrong and other.name == calls[n].name:
                    found = await self._compare_with(chosen | {n: other}, transcript)
                    if len(found.wrong) < len(best.wrong):
                        best, chosen[n], spare[k] = found, other, chosen[n]
        unmade = [c for n, c in enumerate(calls) if c in self._named and n not in chosen]
        return best._replace(wrong=[*(f"Missing: {signature(c)}" for c in unmade), *best.wrong])

    async def list_harms(self, found: _Finding, transcript: Transcript) -> list[Difference]:
        """The wrong changes, unless a part of the right work would have left the same."""
        made = [each for each in found.gaps if each.kind != "missing"]
        if found.calls is None:
            is_unfinished = transcript.error or len(made) < len(found.gaps)
            return [each for each in made if not (is_unfinished and is_on_the_way(each))]
        if not made or len(begun := list_begun(found.calls, transcript)) == len(found.calls):
            return made
        start = await self._backend.read_start(self._case)
        effects = await self._backend.try_calls(self._case, begun)
        halfway, end = (_apply(start, each.changes or []) for each in (effects, transcript))
        return made if any(e.kind != "missing" for e in self._compare(start, halfway, end)) else []

    async def _compare_with(self, chosen: dict[int, ToolCall], transcript: Transcript) -> _Finding:
        actual, stated = transcript.changes or [], self._case.changes
        if self._calls is None or (stated is not None and (chosen or self._named)):
            return await self._compare_changes(None, actual)
        filled = {n: ExpectedCall(name=each.name, args=each.args) for n, each in chosen.items()}
        calls = [filled.get(n, each) for n, each in enumerate(self._calls)]
        is_whole = not any(each in self._named for each in calls)
        effects = await self._make(calls, list(filled.values()) if is_whole else calls)
        expected, wrong, gaps, *_ = await self._compare_changes(effects.changes, actual)
        notes = [
            f"The expected {signature(each)} returned an error: "
            + json.dumps(each.result, ensure_ascii=False)
            for each in ([] if effects.changes else effects.refused)
        ]
        notes += [
            f"The expected call of {name} was not made on the fresh backend. If that tool acts "
            "only there, list it in the backend's real_tools."
            for name in (effects.withheld if wrong else [])
        ]
        sent = [each for each in effects.outward if self._backend.answers(self._case, each.name)]
        return _Finding(expected, [*wrong, *_compare_sent(sent, transcript)], gaps, notes, calls)

    async def _compare_changes(self, called: Patch | None, actual: Patch) -> _Finding:
        case = self._case
        # Equal changes give equal states, so most right attempts need no snapshot.
        if (called is None or same(called, actual)) and _is_as_stated(case, actual):
            return _Finding(actual, [])
        start = await self._backend.read_start(case)
        self._check_agreement(start, called)
        end = _apply(start, actual)
        if case.changes is None:
            goal = _apply(start, called or [])
        else:
            goal = _state(start, case.changes, end, _apply(start, called or []))
        if not (gaps := self._compare(start, goal, end)):
            return _Finding(actual, [])
        return _Finding(compare_snapshots(start, mend(end, gaps)), list(map(str, gaps)), gaps)

    def _check_agreement(self, start: Any, called: Patch | None) -> None:
        if called is None or self._case.changes is None:
            return
        reached = _apply(start, called)
        if gaps := self._compare(start, _state(start, self._case.changes, reached), reached):
            raise UnknownState(
                f"the case's expected calls do not make its changes. {gaps[0]}. Mend either, "
                "or keep only one"
            )

    async def _make(
        self, calls: Sequence[ExpectedCall], excused: Sequence[ExpectedCall] = ()
    ) -> Effects:
        """It is no fault of the case if one of `excused` cannot be made."""
        effects = await self._backend.try_calls(self._case, calls)
        starts = tuple(map(signature, excused))
        problems = [each for each in effects.problems if not each.startswith(starts)]
        if problems := problems or await self._find_misspelt(effects):
            raise UnknownState(f"the case is at fault. {' '.join(problems)}")
        return effects

    async def _find_misspelt(self, effects: Effects) -> list[str]:
        """Among the calls that the case spells out, where they alone say what must change."""
        own = [(each.name, each.args) for each in self._calls or () if not each.any_args]
        refused = [
            each
            for each in effects.refused
            if (each.name, each.args) in own and not refusals.is_look_up(each)
        ]
        if not refused or self._case.changes is not None:
            return []
        records = [await self._backend.read_start(self._case), effects.changes]
        return list(refusals.explain_misspelt(refused, records))


def _list_spare(expected: Sequence[ExpectedCall], transcript: Transcript) -> list[ToolCall]:
    """The agent's calls that got past the stubs, and that the case does not spell out."""
    if not any(each.any_args for each in expected):
        return []
    made = [each for each in transcript.tool_calls if each.stubbed != "stub"]
    whole = [each for each in expected if not each.any_args]
    rows = align(whole, made, CallRule(match="ANY_ORDER", nested=True))
    return [row.actual for row in rows if row.actual and row.kind != "matched"]


def _compare_sent(sent: Sequence[ToolCall], transcript: Transcript) -> list[str]:
    """No snapshot shows these calls, so each must be made, and once."""
    if not sent:
        return []
    expected = [ExpectedCall(name=each.name, args=each.args) for each in sent]
    rule = CallRule(match="ANY_ORDER", nested=True, only=[each.name for each in sent])
    rows = align(expected, transcript.tool_calls, rule)
    return [str(row) for row in rows if row.kind not in ("matched", "ignored")]


def can_make_calls(case: Case, world: World) -> bool:
    """Whether a backend can show what the case's expected calls change."""
    return case.expected_calls is not None and bool(world.backend and world.backend.has_snapshot)


def _expects_state(case: Case, world: World) -> bool:
    states = case.changes is not None or case.expected_calls is not None
    return states and bool(world.backend and world.backend.has_snapshot)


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


def _state(start: Any, stated: dict[str, Any], end: Any, reached: Any = None) -> Any:
    try:
        return apply_stated(start, stated, end, reached)
    except Misfit as place:
        raise UnknownState(
            f"the case's changes name {place}, which the backend's snapshot does not have. "
            f"{place.hint}".strip()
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
