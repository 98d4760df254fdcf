"""A run's metrics and its table of scores, as MLflow is given them."""

from collections.abc import Iterable, Sequence
from typing import Any

from evalkit.core.verdict import Attempt
from evalkit.store.history import History, summarise_exam
from evalkit.store.records import Exam


def exam_metrics(exam: Exam, attempts: Sequence[Attempt]) -> dict[str, float | None]:
    summary = summarise_exam(exam, attempts)
    low, high = summary.interval or (None, None)
    metrics: dict[str, float | None] = {
        "pass_rate": summary.pass_rate,
        "pass_rate_low": low,
        "pass_rate_high": high,
        "score": summary.score,
    }
    metrics |= {str(status): n for status, n in summary.counts.items()}
    metrics |= {f"pass_hat_{k}": p for k, p in summary.pass_hat_k.items() if k > 1}
    for label, judge in summary.judges.items():
        figures = {"score": judge.score, "pass_rate": judge.pass_rate, **judge.counts}
        metrics |= {f"{label}/{name}": value for name, value in figures.items()}
    return metrics


def usage_metrics(history: History) -> dict[str, float | None]:
    return {
        f"usage/{role}/{name}": n
        for role, usage in history.usage.items()
        for name, n in usage.model_dump(exclude={"answered_by", "cost_by_model"}).items()
    }


def score_rows(history: History, exams: Iterable[Exam]) -> list[dict[str, Any]]:
    """A row for every verdict."""
    return [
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
        for attempt in history.attempts(exam)
        for label, verdict in attempt.every_verdict.items()
    ]
