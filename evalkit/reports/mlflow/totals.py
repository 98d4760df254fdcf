"""What a whole run amounts to in MLflow: its decision, totals, description and tables."""

from collections.abc import Iterable
from typing import Any

from evalkit.reports import teaching
from evalkit.reports.gate_wording import order_reasons
from evalkit.reports.loop_wording import describe_divergence
from evalkit.reports.mlflow import description, figures, lineage
from evalkit.reports.mlflow.target import Target, label_run
from evalkit.reports.sections import list_contents
from evalkit.store.calibration import Calibration
from evalkit.store.gate import Decision
from evalkit.store.history import History
from evalkit.store.lineage import LoopReport
from evalkit.store.selection import Selection
from evalkit.store.sweep import SweepJob
from evalkit.store.teaching import Teaching


def log_totals(target: Target, history: History, at_ms: int) -> None:
    metrics = figures.usage_metrics(history)
    if decision := Decision.of(history):
        metrics |= figures.gate_metrics(decision)
    if calibration := history.read(Calibration):
        metrics |= figures.calibration_metrics(calibration)
    if taught := history.read(Teaching):
        metrics |= teaching.list_metrics(taught)
    if loop := history.read(LoopReport):
        totals = loop.model_dump(include={"metric_calls", "tried", "kept", "refused"})
        metrics |= {f"loop/{name}": n for name, n in totals.items()}
    for content in list_contents(history):
        metrics |= {f"{content.name}/{key}": n for key, n in content.metrics.items()}
    metrics |= figures.sweep_metrics([each.row for each in history.read_all(SweepJob)])
    target.parts.send("the totals", target.store.measure, target.run_id, metrics, at_ms)
    target.parts.send("the tags", target.store.replace_tags, target.run_id, _list_tags(history))


def log_details(target: Target, history: History, result: str) -> None:
    """`result` is that of the main exam, in words."""
    target.parts.send("the description", _describe, target, history, result)
    tables: dict[str, Iterable[dict[str, Any]]] = {
        "scores.json": figures.score_rows(history, history.exams.values()),
        "tags.json": figures.tag_rows(history.totals(history.main)),
        "jobs.json": [each.row.model_dump() for each in history.read_all(SweepJob)],
        "lineage.json": lineage.rows(history),
    }
    target.parts.send("the tables", target.store.tables, target.run_id, tables)


def _list_tags(history: History) -> dict[str, object]:
    """Each is `None` where it does not hold, as it may have before the run was resumed."""
    decision, loop = Decision.of(history), history.read(LoopReport)
    calibration, selection = history.read(Calibration), history.read(Selection)
    taught = history.read(Teaching)
    findings = calibration.judges.items() if calibration else ()
    return {
        "evalkit.simulated": description.is_simulated(history),
        "evalkit.gate": decision and decision.decision,
        "evalkit.gate.reasons": decision
        and " ".join(order_reasons(decision.decision, decision.reasons)),
        **{f"evalkit.calibration.{label}": agreement.finding for label, agreement in findings},
        "evalkit.teaching": taught and taught.finding,
        "evalkit.loop.stopped": loop and loop.stopped,
        "evalkit.loop.winner": loop and loop.winner_number,
        "evalkit.loop.parting": loop and loop.parting and describe_divergence(loop.parting),
        "evalkit.selection": selection and selection.describe(),
        "evalkit.stopped": history.end and history.end.message,
    }


def _describe(target: Target, history: History, result: str) -> None:
    store, manifest = target.store, history.manifest
    # A sweep learns only from its jobs that it was simulated.
    unlabelled = manifest.task == "sweep" and description.is_simulated(history)
    if unlabelled and store.client.get_run(target.run_id).info.run_name == manifest.name:
        store.client.update_run(target.run_id, name=label_run(manifest.name, simulated=True))
    page = f"#/experiments/{target.experiment_id}/runs/{target.run_id}"
    store.set_description(target.run_id, description.describe_run(history, result, page))
