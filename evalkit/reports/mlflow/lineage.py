"""A loop's lineage in MLflow: a chart, a table of all proposals, and a run for each kept one."""

from typing import Any

from evalkit.reports.loop import describe_divergence
from evalkit.reports.mlflow import figures
from evalkit.store.history import History
from evalkit.store.lineage import Candidate, LoopReport, candidates
from evalkit.store.mlflow_store import Store


def log_step(store: Store, run_id: str, candidate: Candidate, at_ms: int) -> None:
    """Its scores as a step of the loop's run, and its diff as a file."""
    # A dropped candidate may have run on other cases, so it stays off the kept ones' line.
    line = "loop" if candidate.fate == "kept" else "loop/dropped"
    metrics = {
        "score": candidate.score,
        "pass_rate": candidate.pass_rate,
        **{f"judge/{label}": score for label, score in candidate.judges.items()},
        **{f"audit/{label}": score for label, score in candidate.audit.items()},
        **{f"count/{name}": total for name, total in candidate.counts.items()},
    }
    named = {f"{line}/{name}": value for name, value in metrics.items()}
    store.measure(run_id, named, at_ms, step=candidate.number)
    if candidate.diff:
        name = f"lineage/{candidate.number:03}-{candidate.fate}.diff"
        store.client.log_text(run_id, candidate.diff + "\n", name)


def log_candidate(
    store: Store, run_id: str, candidate: Candidate, history: History, at_ms: int
) -> None:
    """Makes a child run show a kept candidate, and registers its instructions."""
    tags: dict[str, object] = {"evalkit.candidate": candidate.number}
    if candidate.parent is not None:
        tags["evalkit.candidate.parent"] = candidate.parent
        store.client.log_text(run_id, candidate.diff + "\n", "change.diff")
    if exam := history.exams.get(candidate.exam or ""):
        tags |= {"evalkit.cases": exam.fingerprint, "evalkit.split": exam.split}
        attempts = [each for each in history.attempts(exam) if each.case.id in candidate.cases]
        changes = {"fixed": len(candidate.fixed), "broken": len(candidate.broken)}
        store.measure(run_id, figures.exam_metrics(exam, attempts) | changes, at_ms)
        store.tables(run_id, {"scores.json": figures.score_rows(history, [exam])})
    store.describe(run_id, tags=tags)
    store.link_prompts(run_id, history.manifest.agent, candidate.instructions)
    store.client.set_terminated(run_id, "FINISHED", at_ms)


def log_totals(store: Store, run_id: str, history: History, at_ms: int) -> None:
    if report := history.read(LoopReport):
        totals = report.model_dump(include={"metric_calls", "tried", "kept", "refused"})
        store.measure(run_id, {f"loop/{name}": n for name, n in totals.items()}, at_ms)
        tags = {
            "evalkit.loop.stopped": report.stopped,
            "evalkit.loop.winner": report.winner_number,
            "evalkit.loop.parting": report.parting and describe_divergence(report.parting),
        }
        store.describe(run_id, tags={key: each for key, each in tags.items() if each is not None})


def rows(history: History) -> list[dict[str, Any]]:
    """A row for every proposal, kept or not."""
    return [
        {
            "candidate": each.number,
            **each.model_dump(include={"parent", "fate", "why", "split", "score", "pass_rate"}),
            "cases": len(each.cases),
            "judges": ", ".join(f"{label} {n:.3f}" for label, n in each.judges.items()),
            "audit": ", ".join(f"{label} {n:.3f}" for label, n in each.audit.items()),
            "fixed": ", ".join(each.fixed),
            "broken": ", ".join(each.broken),
            "reasons": "\n".join(each.reasons),
            "remarks": "\n".join(each.remarks),
            "diff": each.diff,
        }
        for each in candidates(history)
    ]
