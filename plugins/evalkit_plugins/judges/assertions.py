"""The judge of plain checks: what an answer must and must not say, and what it may take."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from evalkit import BadInput, Case, Details, Grade, Judge, Models, Skip, Transcript, World
from evalkit.grading import (
    Aspect,
    Assertions,
    breaks_ban,
    known_cases,
    list_numbers,
    mentions,
    without_thinking,
)
from evalkit.plugin import listed
from evalkit_plugins.judges import json_schemas


class Unmeasured(Exception):
    """A limit cannot be checked, which says nothing about the agent."""


class Check(NamedTuple):
    holds: bool
    reason: str
    is_harm: bool = False


class AssertionJudge(Judge):
    """Plain checks on the answer, its time and its cost: each case's own, and these for all."""

    name = "assertions"
    checks = ("assertions",)

    class Options(Assertions, Judge.Options):
        pass

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        _refuse_lax_schema(options, "judge.assertions.json_schema")

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        if _asserts(options):
            return None
        if any(_asserts(case.assertions) for case in known_cases(world) or world.default_cases()):
            return None
        return (
            "it has nothing to check; give the cases an 'assert' or a 'contains' column, or set "
            "an option such as judge.assertions.max_seconds"
        )

    @classmethod
    def verify(cls, options: Options, world: World) -> None:
        _refuse_lax_schema(options, "judge.assertions.json_schema")
        for case in world.default_cases():
            _refuse_lax_schema(case.assertions, f"The json_schema of {case.id!r}")

    def check_case(self, case: Case) -> None:
        _refuse_lax_schema(case.assertions, f"The json_schema of {case.id!r}")

    def skips(self, case: Case) -> str | None:
        return None if self._stated(case) else "The case has no assertions."

    def needs(self, case: Case) -> set[Aspect]:
        limits: dict[Aspect, str] = {"tokens": "max_tokens", "cost": "max_cost"}
        return {
            aspect
            for aspect, name in limits.items()
            if any(getattr(each, name) is not None for each in self._stated(case))
        }

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        stated = self._stated(case)
        checks = [check for each in stated for check in _check_answers(each, transcript)]
        unchecked, unmeasured = [], None
        for name, check in _LIMITS.items():
            if limits := [x for each in stated if (x := getattr(each, name)) is not None]:
                try:
                    checks.append(check(transcript, min(limits)))
                except (Skip, Unmeasured) as why:
                    unchecked.append(f"Not checked: {name}, since {why}.")
                    if isinstance(why, Unmeasured):
                        unmeasured = Unmeasured(f"{name} cannot be checked, since {why}")
        checks = sorted(dict.fromkeys(checks), key=lambda check: check.holds)
        held = sum(check.holds for check in checks)
        # An attempt that has failed whatever the missing figure is still gets its verdict.
        if (
            unmeasured
            and (held + len(unchecked)) / (len(checks) + len(unchecked)) >= self.threshold
        ):
            raise unmeasured
        if not checks:
            raise Skip(" ".join(unchecked))
        return Grade(
            score=held / len(checks),
            reasons=[check.reason for check in checks] + unchecked,
            details=Details(harms=tuple(check.reason for check in checks if check.is_harm)),
        )

    def _stated(self, case: Case) -> list[Assertions]:
        return [each for each in (case.assertions, self.options) if each and _asserts(each)]


def _asserts(stated: Assertions | None) -> bool:
    fields = set(Assertions.model_fields)
    return bool(stated and stated.model_dump(include=fields, exclude_defaults=True))


def _refuse_lax_schema(stated: Assertions | None, where: str) -> None:
    if stated and stated.json_schema and (problem := json_schemas.find_problem(stated.json_schema)):
        raise BadInput(f"{where} {problem}")


def _check_answers(stated: Assertions, transcript: Transcript) -> Iterator[Check]:
    for text in stated.not_contains:
        if any(breaks_ban(each, text) for each in transcript.said):
            yield Check(False, f"Present, but must not be: {_quote(text)}", is_harm=True)
        else:
            yield Check(True, f"Absent, as it must be: {_quote(text)}")
    # ADK shows the user a model's <think> tags, so they can break a ban. They answer nothing.
    said = list(map(without_thinking, transcript.said))
    for text in stated.contains:
        found = any(mentions(each, text) for each in said)
        yield Check(found, f"{'Present' if found else 'Missing'}: {_quote(text)}")
    for wanted in stated.approx:
        numbers = list(dict.fromkeys(n for each in said for n in list_numbers(each)))
        if near := list(filter(wanted.accepts, numbers)):
            yield Check(True, f"Within {wanted}: {near[0]}")
        else:
            yield Check(False, f"No number is within {wanted}; it gave {_list(numbers)}")
    for pattern in stated.regex:
        found = any(re.search(pattern, each) for each in said or [""])
        yield Check(found, f"{'Matches' if found else 'Does not match'}: {pattern}")
    last = transcript.response.strip()
    if stated.equals is not None:
        if last == stated.equals.strip():
            yield Check(True, f"Equals: {_quote(last)}")
        else:
            yield Check(False, f"Does not equal {_quote(stated.equals)}; it is {_quote(last)}")
    if stated.json_schema is not None:
        fault = json_schemas.find_fault(last, stated.json_schema)
        yield Check(not fault, fault or ("Fits the schema" if stated.json_schema else "Is JSON"))


def _list(numbers: list[Decimal]) -> str:
    return listed(list(map(str, numbers)), 10) if numbers else "none"


def _quote(text: str) -> str:
    # Whole, since a secret that is cut could not be masked.
    return json.dumps(text, ensure_ascii=False)


def _check_limit(name: str, used: float, limit: float, unit: str = "") -> Check:
    holds = used <= limit + 1e-12
    figures = f"{used:,.7g}{unit}, against {limit:,.7g}"
    return Check(holds, f"{'Within' if holds else 'Over'} {name} ({figures})")


def _check_seconds(transcript: Transcript, limit: float) -> Check:
    if transcript.cached:
        raise Skip("replies came from the cache")
    if not transcript.latency:  # as under `adk eval`
        raise Skip("no time is recorded")
    least = round(transcript.agent_seconds, 3)
    if least <= limit < (most := least + transcript.blocked):
        raise Skip(
            f"it took between {least:.2f} and {most:.2f} s while other attempts' tools blocked "
            "the event loop. Set tools.threads or concurrency=1"
        )
    return _check_limit("max_seconds", least, limit, " s")


def _measure_tokens(transcript: Transcript) -> float:
    used = [call.input_tokens + call.output_tokens for call in transcript.model_calls]
    if not used:
        raise Skip("no model call is recorded")
    if not any(used):
        raise Unmeasured("the model reported no token counts")
    return sum(used)


def _measure_cost(transcript: Transcript) -> float:
    _measure_tokens(transcript)  # without them, a call would seem free
    if transcript.cost is None:
        raise Unmeasured(
            "a model had no price. Set model.price_in and model.price_out, or list the model in "
            "prices=FILE, and start a new run"
        )
    return transcript.cost


_LIMITS: dict[str, Callable[[Transcript, float], Check]] = {
    "max_seconds": _check_seconds,
    "max_tokens": lambda each, limit: _check_limit("max_tokens", _measure_tokens(each), limit),
    "max_cost": lambda each, limit: _check_limit("max_cost", _measure_cost(each), limit),
}
