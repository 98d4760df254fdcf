"""A run's metrics and its table of scores, as MLflow is given them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from evalkit._util.digest import digest
from evalkit.stats.totals import Totals
from evalkit.store.history import History
from evalkit.store.records import Exam

MOST_TAGS = 100
"""That get metrics, each of which is a column in MLflow's list of runs."""


def exam_metrics(totals: Totals) -> dict[str, float | None]:
    summary = totals.summary
    low, high = summary.interval or (None, None)
    metrics: dict[str, float | None] = {
        "pass_rate": summary.pass_rate,
        "pass_rate_low": low,
        "pass_rate_high": high,
        "score": summary.score,
    }
    metrics |= {str(status): n for status, n in summary.counts.items()}
    metrics |= {f"pass_hat_{k}": p for k, p in summary.pass_hat_k.items() if k > 1}
    metrics |= {f"conversations/{k}": n for k, n in totals.conversations.summarise().items()}
    for label, judge in summary.judges.items():
        figures = {"score": judge.score, "pass_rate": judge.pass_rate, **judge.counts}
        metrics |= {f"{label}/{name}": value for name, value in figures.items()}
    if any(each.critical for each in totals.outlines):
        metrics["critical_failures"] = len(totals.critical_failures)
    return metrics | _tag_metrics(totals) | _call_metrics(totals)


def usage_metrics(history: History) -> dict[str, float | None]:
    return {
        f"usage/{role}/{name}": n
        for role, usage in history.usage.items()
        for name, n in usage.model_dump(
            exclude={"answered_by", "cost_by_model", "currency"}
        ).items()
    }


def tag_rows(totals: Totals) -> list[dict[str, Any]]:
    """A row for every tag, as it was written."""
    rows = []
    for tag, summary in totals.tags.items():
        low, high = summary.interval or (None, None)
        rates = {"pass_rate": summary.pass_rate, "pass_rate_low": low, "pass_rate_high": high}
        counts = {str(status): n for status, n in summary.counts.items()}
        rows.append({"tag": tag, **rates, "graded_cases": summary.graded_cases, **counts})
    return rows


def wrong_step_rows(totals: Totals) -> list[dict[str, Any]]:
    return [
        row | {"examples": ", ".join(row["examples"])} for row in totals.wrong_steps.summarise()
    ]


def score_rows(history: History, exams: Iterable[Exam]) -> Iterator[dict[str, Any]]:
    """A row for every verdict."""
    return (
        {
            "case": attempt.case.id,
            "repeat": attempt.repeat,
            "judge": label,
            "audit": label in attempt.audit,
            "status": verdict.status,
            "score": verdict.score,
            "reasons": "\n".join(verdict.reasons),
            "exam": exam.name,
        }
        for exam in exams
        for attempt in history.stream(exam)
        for label, verdict in attempt.every_verdict.items()
    )


def _call_metrics(totals: Totals) -> dict[str, float | None]:
    """How long the agent's calls took, and how many were answered without their tool."""
    latency = totals.latency
    timings = {"attempt": latency.attempt}
    for kind, by_name in (("model", latency.models), ("tool", latency.tools)):
        for name, each in by_name.items():  # a model's name keeps its dots
            plain = re.fullmatch(r"\w[\w.-]{0,59}", name)
            timings[f"{kind}/{name if plain else name_metric(name)}"] = each
    return {
        f"latency/{name}/{figure}": getattr(each, figure)
        for name, each in timings.items()
        for figure in ("median", "p95")
    } | {f"stubbed_calls/{source}": n for source, n in totals.sources.items() if source}


def _tag_metrics(totals: Totals) -> dict[str, float | None]:
    # Not chosen by pass rate, so that a tag's chart has a point for every run.
    rows = sorted(tag_rows(totals), key=lambda row: (-row["graded_cases"], row["tag"]))
    return {
        f"tags/{name_metric(row['tag'])}/{figure}": row[figure]
        for row in rows[:MOST_TAGS]
        for figure in ("pass_rate", "pass_rate_low", "pass_rate_high")
    }


def name_metric(tag: str) -> str:
    """In the characters that MLflow allows. A hash keeps C++ apart from C#, in every run alike."""
    tag = tag.casefold()
    name = re.sub(r"[^\w -]", "_", tag)[:60]
    return name if name == tag else f"{name}-{digest(tag)[:6]}"
