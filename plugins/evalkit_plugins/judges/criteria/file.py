"""Reading an ADK criteria file, without importing ADK and without passing over a misspelt key."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from evalkit import Case
from evalkit.evalsets import Record, Shape
from evalkit.grading import Expectation, Match
from evalkit.plugin import is_comment, read_data, suggest
from evalkit_plugins.judges.criteria.catalogue import (
    BUILTINS,
    FINAL_STATE_NAME,
    INFORMATIONAL,
    RESPONSE_MATCH,
    TRAJECTORY,
)

_NOT_APPLIED = {
    "multi_run_config": "use repeats=N, which reports pass^k",
    "parallelism": "use concurrency=N",
    "live_model_config": "agents are not run in live mode",
}
_COMMON = ("threshold", "include_intermediate_responses_in_final")

FILE = Shape(
    ("criteria", "custom_metrics", "user_simulator_config", *_NOT_APPLIED),
    unused=("name", "description"),
)
CUSTOM = Shape(("code_config", "metric_info"), unused=("description",))
CODE = Shape(("name",), unused=("args",))
INFO = Shape(("metric_value_info",), unused=("metric_name", "description", "requires_threshold"))
VALUES = Shape(("interval",))
INTERVAL = Shape(("min_value", "max_value"), unused=("open_at_min", "open_at_max"))
MODEL = Shape(("judge_model", "judge_model_config", "num_samples", "parallelism_limit"))
SIMULATOR = Shape(
    (
        "type",
        "model",
        "model_configuration",
        "max_allowed_invocations",
        "custom_instructions",
        "include_function_calls",
    )
)


@dataclass(frozen=True)
class Metric:
    name: str
    threshold: float
    options: dict[str, Any] = field(default_factory=dict)
    """The rest of ADK's criterion."""
    function: str | None = None
    """Where a custom metric is to be found."""
    interval: tuple[float, float] = (0, 1)

    def scaled(self, value: float) -> float:
        """A score or the threshold, moved from the metric's own interval to that from 0 to 1."""
        low, high = self.interval
        return min(1.0, max(0.0, (value - low) / (high - low)))


@dataclass(frozen=True)
class CriteriaFile:
    metrics: list[Metric]
    user_simulator: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


DEFAULT = CriteriaFile([Metric(TRAJECTORY, 1.0), Metric(RESPONSE_MATCH, 0.8)])


def read_criteria(path: Path) -> CriteriaFile:
    file = Record(read_data(path, "the criteria"), FILE, str(path))
    if isinstance(file.values.get("criteria"), list):
        raise file.error(
            'expected ADK\'s metrics with their thresholds, as {"response_match_score": 0.8}, '
            "found a list. Criteria in words go to judge=rubric judge.rubric.file=FILE.",
            "criteria",
        )
    criteria = _uncommented(file.need("criteria", dict))
    if not criteria:
        raise file.error("expected at least one metric.", "criteria")
    custom = _uncommented(file.get("custom_metrics", dict) or {})
    simulator = _uncommented(file.child("user_simulator_config", SIMULATOR).values)
    return CriteriaFile(
        metrics=[_metric(file, str(name), value, custom) for name, value in criteria.items()],
        user_simulator=simulator or None,
        notes=tuple(
            f"{path}: {key} is not applied; {why}."
            for key, why in _NOT_APPLIED.items()
            if key in file
        ),
    )


def list_covered(metrics: Sequence[Metric], case: Case) -> list[Expectation]:
    """What the metrics check. A custom one covers none, as nothing says what its function reads."""
    names = {metric.name for metric in metrics if not metric.function}
    groups = [case.facts.get("rubrics") or [], *(case.facts.get("turn_rubrics") or [])]
    applied = {BUILTINS[name].rubric_type for name in names & BUILTINS.keys()} - {None}
    covered: dict[Expectation, object] = {
        "reference": names & {RESPONSE_MATCH, "final_response_match_v2"},
        # The metric knows nothing of a case's own rule, or of a whole conversation's calls.
        "calls": TRAJECTORY in names and case.match is None and case.calls is None,
        "rubrics": all(rubric.get("type") in applied for group in groups for rubric in group),
        "final_state": any(metric.name == FINAL_STATE_NAME for metric in metrics),
    }
    return [kind for kind, holds in covered.items() if holds]


def _metric(file: Record, name: str, value: object, custom: dict[str, Any]) -> Metric:
    given = value if isinstance(value, dict) else {"threshold": value}
    place = f"criteria.{name}"
    if name in custom:
        criterion = Record(given, Shape(_COMMON, open=True), file.file, place)
        config = Record(custom[name], CUSTOM, file.file, f"custom_metrics.{name}")
        threshold = criterion.number("threshold")
        metric = Metric(
            name,
            threshold,
            # A function may read keys of its own from the criterion, so they stay as written.
            options={key: each for key, each in given.items() if key.lower() != "threshold"},
            function=config.child("code_config", CODE).need("name", str),
            interval=_interval(config, threshold),
        )
    elif builtin := BUILTINS.get(name):
        criterion = Record(given, Shape((*_COMMON, *builtin.options)), file.file, place)
        threshold = criterion.number("threshold")
        metric = Metric(name, threshold, _options(criterion), interval=builtin.interval)
    elif name in INFORMATIONAL:
        raise file.error(f"{name} never passes or fails, in ADK either. Remove it.", "criteria")
    else:
        near = suggest(name, [*custom, *BUILTINS]).partition("Choose from")[0]
        mend = near or "Use one of ADK's, or define it under 'custom_metrics'."
        raise file.error(f"unknown metric {name!r}. {mend}".rstrip(), "criteria")
    low, high = metric.interval
    if not min(low, 0) <= threshold <= high:
        raise criterion.error(
            f"expected a threshold from {low:g} to {high:g}, found {threshold:g}."
        )
    return metric


def _options(criterion: Record) -> dict[str, Any]:
    options = {key: value for key, value in criterion.values.items() if key != "threshold"}
    criterion.get("ignore_args", bool)
    if "match_type" in criterion:
        options["match_type"] = _match_type(criterion)
    if "judge_model_options" in criterion:
        options["judge_model_options"] = criterion.child("judge_model_options", MODEL).values
    return options


def _match_type(criterion: Record) -> str:
    given = criterion.values["match_type"]
    names: tuple[str, ...] = get_args(Match)  # in the order of ADK's enum, whose numbers it reads
    if type(given) is int and given in range(len(names)):
        return names[given]
    name = str(given).strip().upper().replace("-", "_").replace(" ", "_")
    if name not in names:
        raise criterion.error(f"unknown type {given!r}. {suggest(name, names)}", "match_type")
    return name


def _interval(config: Record, threshold: float) -> tuple[float, float]:
    values = config.child("metric_info", INFO).child("metric_value_info", VALUES)
    if "interval" not in values:
        # ADK does not hold a function to 0..1, and then only the threshold hints at its scale.
        return min(0, 2 * threshold), max(1, threshold)
    interval = values.child("interval", INTERVAL)
    low, high = interval.number("min_value"), interval.number("max_value")
    if low >= high:
        raise interval.error("expected 'min_value' to be less than 'max_value'.")
    return low, high


def _uncommented(value: Any) -> Any:
    if isinstance(value, list):
        return [_uncommented(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        str(key): _uncommented(item)
        for key, item in value.items()
        # Under `per_arg_matchers` a key is an argument's name, even if it is "comment" or "_id".
        if not is_comment(str(key)) or (isinstance(item, dict) and "type" in item)
    }
