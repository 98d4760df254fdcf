"""A run in one line: what tells it from the others, and how it ended."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from evalkit._util.errors import Exit
from evalkit._util.phrases import counted, percent
from evalkit.parts.registry import installed
from evalkit.reports.stored import JSON_REPORT
from evalkit.store.folder import RunFolder
from evalkit.store.records import Manifest
from evalkit.store.result import RunResult, measure_results
from evalkit.tasks.calibrate.teaching_display import FINDINGS
from evalkit_plugins.workbench.costs import spell_amount
from evalkit_plugins.workbench.unsealed import is_gated

_TONES = {"ship": "passed", "better": "passed", "reject": "failed", "worse": "failed"}
_FOUND = {
    "better": "better",
    "worse": "worse",
    "same": "no difference that matters",
    "too_few": "too few cases to tell",
}


class _Report(BaseModel):
    """Of `report.json`, without its cases. A run that was killed has none."""

    exit_code: int | None = None
    stopped: str | None = None
    pass_rate: float | None = None
    counts: dict[str, int] = {}
    unfinished: int = 0
    model: dict[str, Any] = {}
    gate: dict[str, Any] | None = None
    teaching: dict[str, Any] | None = None


@dataclass(frozen=True)
class RunRow:
    folder: RunFolder
    is_try: bool
    subject: str
    """A try's question, or an exam's split and size."""
    is_exam: bool
    """Whether it has answers to review and compare, which are not the gate's."""
    _report: _Report

    @staticmethod
    def read(folder: RunFolder) -> "RunRow":
        report = folder.path / JSON_REPORT
        written = report.stat().st_mtime_ns if report.exists() else 0
        return _read(folder.path, (measure_results(folder), written))

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def manifest(self) -> Manifest:
        return self.folder.manifest

    @property
    def when(self) -> str:
        return self.manifest.created.astimezone().strftime("%d %b %Y, %H:%M")

    @property
    def answers(self) -> int:
        return sum(n for status, n in self._report.counts.items() if status != "skipped")

    @property
    def cost(self) -> str:
        amount = self._report.model.get("cost")
        return spell_amount(amount, self._report.model.get("currency")) if amount else ""

    @property
    def state(self) -> Literal["finished", "running", "stopped", "errors"]:
        report = self._report
        if report.exit_code in (Exit.DONE, Exit.NO):
            return "finished"
        if self.folder.is_live():
            return "running"
        return "errors" if report.exit_code == Exit.INCOMPLETE and not report.stopped else "stopped"

    def describe_result(self) -> tuple[str, str]:
        """A style and words. A run that is not whole has no pass rate here."""
        report = self._report
        match self.state:
            case "running":
                return "hold", "running"
            case "stopped" if report.unfinished and not is_gated(self.folder):
                return "skipped", f"stopped at {self.answers:,} of {self._planned:,}"
            case "stopped":
                return "skipped", "stopped"
            case "errors":
                return "error", "ended with errors"
        if report.gate:
            decision, finding = report.gate["decision"], _FOUND.get(report.gate.get("finding", ""))
            return _TONES.get(decision, "hold"), f"{finding}: {decision}" if finding else decision
        if report.teaching:
            finding = report.teaching["finding"]
            return _TONES.get(finding, "hold"), f"new rubric: {FINDINGS[finding]}"
        if report.pass_rate is None:
            return "skipped", "not graded"
        if self.answers == 1:
            return ("passed", "passed") if report.pass_rate else ("failed", "failed")
        return "", f"{percent(report.pass_rate)} pass"

    def matches(self, query: str) -> bool:
        """Whether each word of the query is somewhere in the row."""
        manifest = self.manifest
        shown = [manifest.name, manifest.job or "", self.subject, self.when]
        shown += ["simulated"] if manifest.simulated else []
        text = " ".join([*shown, self.describe_result()[1]]).casefold()
        return all(word in text for word in query.casefold().split())

    @property
    def _planned(self) -> int:
        return self.answers + self._report.unfinished


@lru_cache(maxsize=4096)
def _read(path: Path, version: tuple[int, int]) -> RunRow:
    """`version` is only for the cache."""
    folder, report = RunFolder(path), _Report()
    with suppress(OSError, ValueError):
        report = _Report.model_validate_json((path / JSON_REPORT).read_bytes())
    if installed().find_task(folder.manifest.task).converses:
        return RunRow(folder, True, _read_question(folder), False, report)
    result, config = RunResult.read(folder), folder.manifest.config
    split = result.split if result else config.get("split")
    words = [split] if split else []
    if result and result.finished and result.outcomes:
        words.append(counted(len(result.outcomes), "case"))
    if (repeats := config.get("repeats", 1)) > 1:
        words.append(f"{repeats} times each")
    real = (each for each in folder.manifest.models if not each.simulated)
    words += dict.fromkeys(each.name for each in real if each.role == "agent")
    is_exam = bool(result and report.counts) and split != "test" and not is_gated(folder)
    return RunRow(folder, False, ", ".join(words), is_exam, report)


def _read_question(folder: RunFolder) -> str:
    """The last message, since a reply plays the same opening again."""
    history = folder.history()
    if not (attempt := next(history.stream(history.main), None)):
        return ""
    case = attempt.case
    return " ".join((case.turns[-1].user if case.turns else case.opening).split())
