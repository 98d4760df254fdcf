"""A loop in the reports."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalkit.gate.finding import find_gaming
from evalkit.gate.record import Decision
from evalkit.loop import tracking
from evalkit.loop.record import Candidate, LoopReport, candidates, find_divergence
from evalkit.parts.hooks import hookimpl
from evalkit.reports.sections import BundledSection
from evalkit.store.records import Note
from evalkit.store.run_ref import RunRef


class LoopSection(BundledSection):
    """A loop's candidates, and how it ended."""

    name = "loop"
    topics = (LoopReport.topic,)
    leads = True

    @property
    def report(self) -> LoopReport | None:
        return self.history.read(LoopReport)

    def render(self, ref: RunRef | None) -> str:
        if not (found := candidates(self.history)):
            return ""
        from evalkit.loop.page import render_lineage

        return render_lineage(Path(__file__).with_name("loop.html"), found, self.report)

    def write_warning(self) -> str:
        gate, found = Decision.of(self.history), find_divergence(candidates(self.history))
        if not found or (gate and find_gaming(gate)):  # whose first sentence says so already
            return ""
        return found.describe()

    def can_resume(self) -> bool:
        return not ((report := self.report) and report.was_futile)

    def list_metrics(self) -> dict[str, float | None]:
        if not (report := self.report):
            return {}
        totals = report.model_dump(include={"metric_calls", "tried", "kept", "refused"})
        return {f"loop/{name}": n for name, n in totals.items()}

    def list_tags(self) -> dict[str, object]:
        loop = self.report
        return {
            "evalkit.loop.stopped": loop and loop.stopped,
            "evalkit.loop.winner": loop and loop.winner_number,
            "evalkit.loop.parting": loop and loop.parting and loop.parting.describe(),
        }

    def list_tables(self) -> dict[str, list[dict[str, Any]]]:
        tables = {"lineage.json": tracking.rows(self.history)}
        if (report := self.report) and report.pruning:
            tables["edits.json"] = tracking.list_edits([*report.edits, *report.pruning.undone])
        return tables

    def write_details(self, page: str) -> Iterable[str]:
        report = self.report
        return tracking.describe_loop(report, candidates(self.history), page) if report else ()

    def log_step(self, target: Any, note: Note) -> dict[str, dict[str, str]] | None:
        if note.topic != Candidate.topic:
            return None
        candidate = Candidate.model_validate(note.data)
        tracking.log_step(target, candidate, self.history)
        if candidate.fate != "kept":
            return {}
        return {candidate.exam or "": tracking.log_kept(target, candidate, self.history)}


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [LoopSection]
