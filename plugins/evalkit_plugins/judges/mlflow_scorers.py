"""The judge that applies MLflow's scorers. It imports MLflow only once it is chosen."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evalkit import BadInput, Case, Grade, Judge, Models, Skip, Transcript, World
from evalkit.grading import Expectations, load_object, to_scorer_arguments
from evalkit_plugins.judges.calling import by_label, call
from evalkit_plugins.judges.turns import mean

if TYPE_CHECKING:
    from mlflow.entities import Feedback
    from mlflow.genai.scorers import Scorer

KEY = "judge.mlflow.scorer"


class ScorerError(Exception):
    """A scorer gave no usable value, which says nothing about the agent."""


class MlflowJudge(Judge):
    """MLflow scorers, yours or built in, with a verdict for each."""

    name = "mlflow"
    calls_service = True

    class Options(Judge.Options):
        scorer: str | list[str] | dict[str, str] | None = None
        input_key: str = "question"
        checks: Expectations = []  # noqa: RUF012

    _scorer: Scorer

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self.checks = options.checks
        self._scorers = _load_all(options)

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        return None if options.scorer else f"it has no scorer; name one with {KEY}=file.py:name"

    @classmethod
    def verify(cls, options: Options, world: World) -> None:
        _load_all(options)

    def delegates(self) -> Sequence[Judge]:
        judges = []
        for label, scorer in self._scorers.items():
            judges.append(judge := copy.copy(self))
            judge.label, judge._scorer = label, scorer
            if hasattr(scorer, "model"):
                judge.notes = [
                    f"If the scorer {label} calls a model, it does so through MLflow: those calls "
                    "are not counted, capped, paced or cached."
                ]
        return judges

    def skips(self, case: Case) -> str | None:
        """A built-in scorer says which expectations it needs."""
        from mlflow.exceptions import MlflowException

        if not (validate := getattr(self._scorer, "validate_columns", None)):
            return None
        given = to_scorer_arguments(case, Transcript())
        try:
            validate({*given, *(f"expectations/{name}" for name in given["expectations"])})
        except MlflowException as lack:
            return str(lack)
        return None

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        feedbacks = [
            each
            for each in await call(self._run, case, transcript)
            if each.value is not None or each.error
        ]
        if not feedbacks:
            raise Skip("The scorer gave no value.")
        scored = sorted(((self._score(each), each) for each in feedbacks), key=lambda x: x[0])
        reasons = [_explain(each, named=len(scored) > 1) for _, each in scored]
        return Grade(score=mean([score for score, _ in scored]), reasons=reasons)

    def _run(self, case: Case, transcript: Transcript) -> list[Feedback]:
        from mlflow.entities import Feedback

        # A copy, so that a scorer that changes its arguments misleads no other judge.
        own = case.model_copy(deep=True)
        given = to_scorer_arguments(own, transcript, self.options.input_key)
        if not self._scorer.is_session_level_scorer:
            del given["session"]
        else:  # as in `mlflow.genai.evaluate`
            given = {name: given[name] for name in ("session", "expectations")}
        result = self._scorer.run(**given)  # type: ignore[no-untyped-call]
        return [
            each if isinstance(each, Feedback) else Feedback(value=getattr(each, "value", each))
            for each in (result if isinstance(result, list) else [result])
        ]

    def _score(self, feedback: Feedback) -> float:
        if feedback.error:
            raise ScorerError(feedback.error_message or feedback.error_code)
        value: Any = feedback.value
        if self._scorer.pass_if and value == value:  # NaN is no value to compare
            return float(bool(self._scorer.pass_if(value)))
        if isinstance(value, str) and (rating := value.strip().lower()) in ("yes", "no"):
            return float(rating == "yes")
        if isinstance(value, int | float) and 0 <= value <= 1:
            return float(value)
        raise ScorerError(
            f"{self.label} gave {value!r:.100}, not a bool, yes, no or a score from 0 to 1. Say "
            "which values pass with @scorer(pass_if=...)."
        )


def _explain(feedback: Feedback, *, named: bool) -> str:
    value = getattr(feedback.value, "value", feedback.value)  # MLflow's yes and no are an enum
    if named:
        return f"{feedback.name} is {value}. {feedback.rationale or ''}".rstrip()
    return feedback.rationale or f"The scorer gave {value}."


def _load_all(options: MlflowJudge.Options) -> dict[str, Scorer]:
    """By the names on their verdicts: those that the user gives, or else the scorers' own."""
    given = options.scorer or []
    if isinstance(given, dict):
        named = [(name, scorer) for name, spec in given.items() for scorer in _load(spec)]
    else:
        specs = [given] if isinstance(given, str) else given
        named = [(re.sub(r"[^\w-]", "_", each.name), each) for s in specs for each in _load(s)]
    return by_label(named, KEY, "scorers")


def _load(spec: str) -> list[Scorer]:
    from mlflow.genai.scorers import Scorer

    found = load_object(spec, KEY)
    if isinstance(found, type) and issubclass(found, Scorer):
        try:
            found = found()  # type: ignore[call-arg]  # a built-in scorer has a name of its own
        except Exception:
            raise BadInput(
                f"{KEY}: {spec} needs arguments. Make the scorer in a file, and name that."
            ) from None
    scorers = list(found) if isinstance(found, list | tuple) else [found]
    if not scorers or not all(isinstance(each, Scorer) for each in scorers):
        raise BadInput(
            f"{KEY}: {spec} is no MLflow scorer, nor a list of them. Put "
            "@mlflow.genai.scorer above a plain function."
        )
    return scorers
