"""What a whole run amounts to in MLflow: its totals, tags, description and tables."""

from collections.abc import Iterable
from typing import Any

from evalkit.mlflow import description, figures
from evalkit.mlflow.target import Target, label_run
from evalkit.reports.coverage import list_coverage_rows
from evalkit.reports.sections import list_bundled, list_contents
from evalkit.store.history import History
from evalkit.store.records import Selection


def log_totals(target: Target, history: History, at_ms: int) -> None:
    metrics = figures.usage_metrics(history)
    for section in list_bundled(history):
        metrics |= section.list_metrics()
    for content in list_contents(history):
        metrics |= {f"{content.name}/{key}": n for key, n in content.metrics.items()}
    target.parts.send("the totals", target.store.measure, target.run_id, metrics, at_ms)
    target.parts.send("the tags", target.store.replace_tags, target.run_id, _list_tags(history))


def log_details(target: Target, history: History, result: str) -> None:
    """`result` is that of the main exam, in words."""
    target.parts.send("the description", _describe, target, history, result)
    tables: dict[str, Iterable[dict[str, Any]]] = {
        "scores.json": figures.score_rows(history, history.exams.values()),
        "tags.json": figures.tag_rows(history.totals(history.main)),
        "wrong_steps.json": figures.wrong_step_rows(history.totals(history.main)),
        "coverage.json": list_coverage_rows(history.totals(history.main).coverage),
    }
    for section in list_bundled(history):
        tables.update(section.list_tables())
    target.parts.send("the tables", target.store.tables, target.run_id, tables)


def _list_tags(history: History) -> dict[str, object]:
    """Each is `None` where it does not hold, as it may have before the run was resumed."""
    selection = history.read(Selection)
    return {
        "evalkit.simulated": description.is_simulated(history),
        **{key: tag for each in list_bundled(history) for key, tag in each.list_tags().items()},
        "evalkit.selection": selection and selection.describe(),
        "evalkit.stopped": history.end and history.end.message,
    }


def _describe(target: Target, history: History, result: str) -> None:
    store, manifest = target.store, history.manifest
    # A sweep learns only from its jobs that it was simulated.
    unlabelled = manifest.is_sweep and description.is_simulated(history)
    if unlabelled and store.client.get_run(target.run_id).info.run_name == manifest.name:
        store.client.update_run(target.run_id, name=label_run(manifest.name, simulated=True))
    page = f"#/experiments/{target.experiment_id}/runs/{target.run_id}"
    store.set_description(target.run_id, description.describe_run(history, result, page))
