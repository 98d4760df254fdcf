"""Builds a case's wrong attempts. Each is wrong in one way, and otherwise as right as it can be."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal

from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.core.alignment import signature
from evalkit.core.case import Case, ExpectedCall
from evalkit.core.changes import Change
from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript
from evalkit.parts.backend import Effects
from evalkit.tasks.verify import answers
from evalkit.tasks.verify.calls import WrongCalls

Kind = Literal["does_nothing", "refuses", "other_answer", "wrong_argument", "extra_change"]

MOST_RUNS = 3
"""On a fresh backend, for each kind of wrong attempt at a case."""

_SAY = "Add what the agent must say: a 'must mention', a reference or a rubric."
_SAY_MORE = "Add what only the right answer says. If that is a refusal, tag the case 'refusal'."
_NARROW = "Narrow judge.state.ignore, which hides this change."

_fresh_sessions = map(str, count())


@dataclass(frozen=True)
class WrongAttempt:
    kind: Kind
    transcript: Transcript
    how: str
    advice: str
    by_changes: bool = False
    """It is wrong only if it leaves the backend otherwise than the expected calls do."""


class CaseAttempts:
    def __init__(self, case: Case, backend: FreshBackend | None) -> None:
        """`backend` has a snapshot."""
        self.case = case
        self._backend = backend
        by_turn = [(n, call) for n, turn in enumerate(case.turns) for call in turn.calls or ()]
        self._calls = [call for _, call in by_turn] or list(case.calls or ())
        self._turns = [n for n, _ in by_turn]
        self._answers = answers.list_answers(case)
        self._effects = Effects()
        self._is_replayed = case.expected_calls is not None and not self._list_named()
        self.unconfined: set[str] = set()
        """The real tools that were not called with wrong arguments, since they might act."""

    async def do_right(self, stated: list[Change] | None) -> Transcript | None:
        """`stated` is what the case's `changes` amount to. Call it before the lists."""
        if not all(self._may_invent(each.name) for each in self._list_named()):
            return None  # a judge would make such a call with the attempt's own arguments
        if self._backend:
            self._effects = await self._backend.try_calls(self.case, self._calls)
            if stated is not None and not self._is_replayed:
                self._effects.changes = stated
        return self._write(self._calls, self._effects)

    def list_idle(self) -> Iterator[WrongAttempt]:
        """A refusal is wrong only where the case shows work to do. Look-ups may precede one."""
        case, changes = self.case, self._effects.changes or self.case.changes
        advice = _NARROW if changes else _SAY
        yield WrongAttempt("does_nothing", self.only_say(""), "says and calls nothing", advice)
        calls_out = any(not self._is_answered(each.name) for each in self._calls)
        explains = answers.expects_words(case) and (self._calls or not case.forbidden)
        if (changes or case.final_state or calls_out or explains) and not answers.may_refuse(case):
            how, advice = f'only says "{answers.REFUSAL}"', _NARROW if changes else _SAY_MORE
            yield WrongAttempt("refuses", self.only_say(answers.REFUSAL), how, advice)

    async def list_others(
        self, others: answers.OtherAnswers, wrong: WrongCalls, place: int
    ) -> AsyncIterator[WrongAttempt]:
        """Those that differ from the right attempt in one thing. `place` is the case's number."""
        for other in others.list_for(self.case):
            said = [*self._answers[:-1], answers.list_answers(other)[-1]]
            yield WrongAttempt(
                "other_answer",
                self._write(self._calls, self._effects, said),
                f"gives the answer of {other.id}",
                "Add a 'must mention' with a fact that only this case's answer has.",
            )
        # What the tools would write to the session's state with other arguments is not known.
        if not self.case.final_state:
            async for attempt in self._spoil_arguments(wrong):
                yield attempt
        async for attempt in self._add_changes(wrong, place):
            yield attempt

    async def confirm(self, attempt: WrongAttempt) -> bool:
        """Whether it differs by more than new ids and times, which differ on every run."""
        if not (attempt.by_changes and self._is_replayed and self._backend):
            return True
        again = self.case.model_copy(update={"session_id": next(_fresh_sessions)})  # not cached
        second = (await self._backend.try_calls(again, self._calls)).changes
        right, other, wrong = (
            Counter(_list_leaves(each))
            for each in (self._effects.changes, second, attempt.transcript.changes)
        )
        return not (right & other) <= wrong or wrong.total() != right.total()

    async def _spoil_arguments(self, wrong: WrongCalls) -> AsyncIterator[WrongAttempt]:
        runs = 0
        for n, call in reversed(list(enumerate(self._calls))):
            on_backend = self._is_answered(call.name)
            # Any route to the right state is right, so a look-up there cannot be wrong.
            if on_backend and (call.name in wrong.look_ups or not self._may_invent(call.name)):
                continue
            for spoilt in wrong.spoil(call):
                calls, effects = [*self._calls[:n], spoilt, *self._calls[n + 1 :]], self._effects
                advice = f"Have judge.trajectory compare the arguments of {call.name}."
                if on_backend:
                    runs += 1
                    if runs > MOST_RUNS or not (made := await self._make(calls)):
                        continue
                    if made.changes == effects.changes and not call.any_args:
                        continue
                    effects, advice = made, _NARROW
                if call.any_args:
                    advice = f"Give the expected call of {call.name} its arguments."
                transcript, how = self._write(calls, effects), f"calls {signature(spoilt)}"
                yield WrongAttempt("wrong_argument", transcript, how, advice, on_backend)

    async def _add_changes(self, wrong: WrongCalls, place: int) -> AsyncIterator[WrongAttempt]:
        case, expected = self.case, {each.name: each for each in self._calls}
        for name in wrong.changing:
            extra = wrong.invent(name)
            if self._is_answered(name):
                self._may_invent(name)
            elif extra.args or (case.expected_calls is not None and name not in expected):
                advice = f"Expect its calls with match EXACT, or add {name} to 'forbidden'."
                yield self._add(extra, self._effects, advice, by_changes=False)
        # A call that the case gives by its name alone would pass for the expected one.
        named = {each.name for each in self._list_named()}
        unasked = (
            next((each for each in calls if each not in self._calls), None)
            for name, calls in wrong.writes.items()
            if name not in named and self._backend and self._backend.confines(case, name)
        )
        extras = list(filter(None, unasked))
        start = place % (len(extras) or 1)  # with many tools, the cases take turns
        for extra in islice([*extras[start:], *extras[:start]], MOST_RUNS):
            if effects := await self._make_besides(extra):
                is_stated = case.changes is not None or case.expected_calls is not None
                advice = _NARROW if is_stated else "State its 'changes', or {} for none."
                yield self._add(extra, effects, advice, by_changes=True)

    def _add(
        self, extra: ExpectedCall, effects: Effects, advice: str, *, by_changes: bool
    ) -> WrongAttempt:
        transcript, how = self._write([*self._calls, extra], effects), signature(extra)
        return WrongAttempt("extra_change", transcript, f"also calls {how}", advice, by_changes)

    async def _make_besides(self, extra: ExpectedCall) -> Effects | None:
        """`None` unless it changes something more."""
        right = self._effects.changes or []
        if self._is_replayed:
            made = await self._make([*self._calls, extra])
            return made if made and made.changes != right else None
        if not ((made := await self._make([extra])) and made.changes):
            return None
        old, new = ([f"{each['path']}/" for each in patch] for patch in (right, made.changes))
        if any(a.startswith(b) or b.startswith(a) for a in old for b in new):
            return None  # it may be the very change that the case states
        return made.model_copy(update={"changes": [*right, *made.changes]})

    async def _make(self, calls: Sequence[ExpectedCall]) -> Effects | None:
        """`None` if a call raises, which would fail the attempt whatever the case states."""
        assert self._backend
        if not all(self._may_invent(each.name) for each in calls if self._is_answered(each.name)):
            return None
        effects = await self._backend.try_calls(self.case, calls)
        return None if effects.problems else effects

    def _is_answered(self, tool: str) -> bool:
        return bool(self._backend and self._backend.answers(self.case, tool))

    def _may_invent(self, tool: str) -> bool:
        if not (is_safe := bool(self._backend and self._backend.confines(self.case, tool))):
            self.unconfined.add(tool)
        return is_safe

    def _list_named(self) -> list[ExpectedCall]:
        return [each for each in self._calls if each.any_args and self._is_answered(each.name)]

    def only_say(self, text: str) -> Transcript:
        effects = Effects(changes=[] if self._backend else None)
        transcript = self._write([], effects, [text] * len(self._answers))
        return transcript.model_copy(update={"state": dict(self.case.state)})

    def _write(
        self, calls: Sequence[ExpectedCall], effects: Effects, said: Sequence[str] = ()
    ) -> Transcript:
        """It is quick and cheap, so that no limit fails it."""
        case, made = self.case, list(effects.calls)
        asked = [turn.user for turn in case.turns] or [case.opening]
        reply = ModelCall(model="none", input_tokens=1, cost=0)
        turns = [
            Exchange(user=user, response=answer, model_calls=[reply])
            for user, answer in zip(asked, said or self._answers, strict=True)
        ]
        for n, call in enumerate(calls):
            record = ToolCall(name=call.name, args=call.args, result={})
            if found := next((e for e in made if (e.name, e.args) == (call.name, call.args)), None):
                made.remove(record := found)
            turns[self._turns[n] if n < len(self._turns) else -1].tool_calls.append(record)
        state = case.state | (case.final_state or {})
        return Transcript(turns=turns, state=state, changes=effects.changes, latency=0.001)


def _list_leaves(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _list_leaves(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _list_leaves(each, key)
    else:
        yield f"{key}={value!r}"
