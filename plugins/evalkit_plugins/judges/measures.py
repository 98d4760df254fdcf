"""The judges that apply a plain function: the world's own, or the user's."""

import copy
import re
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

from evalkit import Case, Grade, Judge, Measure, Models, Transcript, World
from evalkit.grading import Expectations
from evalkit.plugin import Fraction
from evalkit_plugins.judges.calling import by_label, call, load_function


class _MeasureJudge(Judge):
    class Options(Judge.Options):
        threshold: Fraction | None = None

    def adopt(self, measure: Measure | None) -> None:
        assert measure is not None, "a misfit is refused before it is built"
        self.measure = measure
        self.guarded = measure.guarded
        if self.options.threshold is None:
            self.threshold = measure.threshold

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        assert self.measure
        return self.measure.grade(case, transcript)


class Checker(_MeasureJudge):
    """The world's own rules, or a Python function of yours."""

    name = "checker"

    class Options(_MeasureJudge.Options):
        function: str | list[str] | dict[str, str] | None = None
        checks: Expectations = []  # noqa: RUF012

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self._function: Callable[..., Any] | None = None
        self._functions = _load_all(options)
        self.checks = options.checks
        if not self._functions:
            self.adopt(world.checker)
            # A world's rules are the truth of which its cases' answers and calls are examples.
            self.checks = [*options.checks, "reference", "calls", "forbidden", "final_state"]
        elif len(self._functions) == 1:
            [(self.label, self._function)] = self._functions.items()

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        if world.checker or options.function:
            return None
        return "it has no rules to check; name a function with judge.checker.function=module:name"

    @classmethod
    def verify(cls, options: Options, world: World) -> None:
        _load_all(options)

    def delegates(self) -> Sequence[Judge]:
        """A judge for each function, so that each has a verdict of its own."""
        judges = []
        for label, function in self._functions.items():
            judges.append(judge := copy.copy(self))
            judge.label, judge._function = label, function
        return judges or [self]

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        if self._function is None:
            return await super().grade(case, transcript)
        # Copies, so that a function that changes its arguments misleads no other judge.
        copies = case.model_copy(deep=True), transcript.model_copy(deep=True)
        return _as_grade(await call(self._function, *copies))


class Rating(_MeasureJudge):
    """The world's proxy for quality, which an agent can game."""

    name = "rating"

    def __init__(self, options: _MeasureJudge.Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self.adopt(world.rating)

    @classmethod
    def misfit(cls, options: _MeasureJudge.Options, world: World) -> str | None:
        return None if world.rating else "it has no rating"


def _load_all(options: Checker.Options) -> dict[str, Callable[..., Any]]:
    """The user's functions, by the names on their verdicts."""
    key, given = "judge.checker.function", options.function or {}
    if isinstance(given, list):
        named = [(re.split("[:.]", spec)[-1], spec) for spec in given]
    else:
        named = [(Checker.name, given)] if isinstance(given, str) else list(given.items())
    loaded = [(name, load_function(spec, key, ("case", "transcript"))) for name, spec in named]
    return by_label(loaded, key, "functions")


def _as_grade(result: object) -> Grade:
    match result:
        case Grade():
            return result
        case SupportsFloat() if 0 <= float(result) <= 1:
            return Grade(score=float(result), reasons=[f"The function returned {result}."])
        case (SupportsFloat() as score, str() | list() | tuple() as why) if 0 <= float(score) <= 1:
            reasons = [why] if isinstance(why, str) else [str(reason) for reason in why]
            return Grade(score=float(score), reasons=reasons)
    raise ValueError(
        f"the function returned {result!r:.100}, "
        "not a Grade, a bool, a score from 0 to 1 or (score, reasons)"
    )
