"""The run behind the tests that `@pytest.mark.evalkit(...)` makes."""

from pathlib import Path

import pytest
from filelock import FileLock
from pydantic import BaseModel

from evalkit._util import terminal
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact_json
from evalkit.cli import api
from evalkit.config.settings import Settings
from evalkit.core.verdict import Attempt, Status, worst
from evalkit.job.keys import check_keys
from evalkit.job.selection import build_world, select
from evalkit.stats.tags import is_critical_failure
from evalkit.tasks.run import RunTask


class ExamResults(BaseModel):
    """What a run found, by case."""

    run: str = ""
    repeats: int = 1
    attempts: dict[str, list[Attempt]] = {}
    skipped: dict[str, list[str]] = {}
    stopped: str = ""
    """Why some cases have fewer attempts than `repeats`."""

    def outcome(self, case_id: str) -> tuple[Status, str]:
        """The worst of a case's attempts, with the reasons."""
        attempts = self.attempts.get(case_id, [])
        if case_id in self.skipped:
            return "skipped", _text(self.skipped[case_id])
        critical = any(map(is_critical_failure, attempts))
        if len(attempts) < self.repeats and not critical:
            return "error", _text([self.stopped or "The run ended before this case."])
        status: Status = "failed" if critical else worst(attempt.status for attempt in attempts)
        reasons = [
            (f"attempt {attempt.repeat + 1}, " if self.repeats > 1 else "") + f"{label}: {why}"
            for attempt in attempts
            for label, verdict in attempt.verdicts.items()
            if verdict.status == status
            for why in verdict.reasons or [f"scored {verdict.score}"]
        ]
        return status, _text(["Critical case.", *reasons] if critical else reasons)


def case_ids(mark: pytest.Mark) -> list[str]:
    """Needs neither the agent nor a key."""
    settings = _settings(mark)
    if settings.task.part is not RunTask or settings.loop or settings.dry_run:
        raise BadInput("The marker runs a plain exam. For the rest, call evalkit.evaluate.")
    world = build_world(settings)
    check_keys(settings)
    cases, _ = select(settings, world)
    return [case.id for case in cases]


def examine(mark: pytest.Mark, ids: list[str]) -> ExamResults:
    """One run of the cases that pytest selected."""
    from evalkit.runner.context import NothingToGrade

    selection = {} if set(ids) == set(case_ids(mark)) else {"cases": ids}
    try:
        result = api.evaluate(*mark.args, **{**mark.kwargs, **selection})
    except BadInput as error:
        # An exam that can grade nothing is a mistake; a selection from a sound one is not.
        if selection and isinstance(error, NothingToGrade) and all(error.skipped.values()):
            return ExamResults(skipped=error.skipped)
        return ExamResults(stopped=str(error))
    report = result.report
    results = ExamResults(
        run=f"{result.run_dir}{' (simulated)' if result.simulated else ''}",
        repeats=_settings(mark).repeats,
        skipped={each["id"]: each["reasons"] for each in report["cases"] if "reasons" in each},
        stopped=report["stopped"] or "",
    )
    for attempt in result.attempts:
        results.attempts.setdefault(attempt.case.id, []).append(attempt)
    return results


def examine_once(mark: pytest.Mark, ids: list[str], shared: Path, name: str) -> ExamResults:
    """For xdist, whose every worker knows all the tests: the first to get here runs them all."""
    path = shared / f"evalkit-{digest(name)}.json"
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return ExamResults.model_validate_json(path.read_bytes())
        results = examine(mark, ids)
        path.write_text(redact_json(results.model_dump_json()), "utf-8")
        return results


def _settings(mark: pytest.Mark) -> Settings:
    config = {key: value for key, value in mark.kwargs.items() if key != "verbose"}
    return api.settings_for(*mark.args, **config)


def _text(reasons: list[str]) -> str:
    return terminal.plain("\n".join(reasons)).plain
