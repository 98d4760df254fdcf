"""The reports kept in a run folder. They derive from its history alone."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import Halt, describe
from evalkit.core.blame import find_blame
from evalkit.core.route import Team
from evalkit.core.verdict import Attempt
from evalkit.reports.sections import list_contents
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import FORMAT, Exam
from evalkit.store.result import RunResult
from evalkit.store.run_ref import RunRef
from evalkit.store.sweep import SweepJob

JSON_REPORT = "report.json"
HTML_REPORT = "report.html"

_VERDICTS = {"__all__": {"status", "score", "reasons", "counts"}}


@dataclass(frozen=True)
class _Cases:
    """The JSON report's `cases`, which are read from the run folder each time they are wanted."""

    history: History

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if exam := self.history.main:
            team = self.history.totals(exam).wrong_steps.team
            yield from (_case(attempt, team) for attempt in self.history.stream(exam))
            yield from _skipped(exam)


def write_pages(folder: RunFolder, history: History) -> None:
    """The reports that MLflow keeps a copy of."""
    # Not at the top: commands that write no page need not wait for Jinja.
    from evalkit.reports.html.page import list_pieces

    result = RunResult.of(folder, history, history.main) if history.main else None
    if result:
        result.write(folder)
    try:
        folder.write(HTML_REPORT, list_pieces(folder, history, result))
    except Halt:
        raise
    except Exception as error:  # a plugin's note may be of any shape, and the run must still close
        terminal.warn(f"{HTML_REPORT} could not be made: {describe(error)}")


def write_json_report(folder: RunFolder, report: dict[str, Any]) -> None:
    folder.write(JSON_REPORT, _spell(report))


def load_cases(report: dict[str, Any]) -> dict[str, Any]:
    """Any task's report as plain data, which no longer needs its run folder."""
    return {key: list(each) if isinstance(each, _Cases) else each for key, each in report.items()}


def json_report(folder: RunFolder, history: History) -> dict[str, Any]:
    """Its cases stay on disk until `write_json_report` or `load_cases` reads them."""
    manifest, exam, ref = history.manifest, history.main, RunRef.read(folder)
    totals = history.totals(exam)
    summary = totals.summary.model_copy(deep=True)
    jobs = [each.row.model_dump(mode="json") for each in history.read_all(SweepJob)]
    for status in summary.counts:
        summary.counts[status] += sum(job[status] or 0 for job in jobs)
    critical = list(totals.critical_failures)
    critical += dict.fromkeys(case for job in jobs for case in job["critical_failures"])
    return {
        "format": FORMAT,
        "run_dir": str(folder.path),
        "name": manifest.name,
        "exit_code": int(history.end.code) if history.end else None,
        "stopped": (history.end.message or None) if history.end else None,
        "model": {
            "name": manifest.models[0].name if manifest.models else None,
            "simulated": manifest.simulated or any(job["simulated"] for job in jobs),
            **history.total_usage.model_dump(),
            "roles": {role: usage.model_dump() for role, usage in history.usage.items()},
        },
        "mlflow": {
            "tracking_uri": ref.tracking_uri if ref else None,
            "run_id": ref.run_id if ref else None,
        },
        **summary.model_dump(mode="json"),
        "tags": {tag: s.model_dump(mode="json") for tag, s in totals.tags.items()},
        "critical_failures": critical,
        "unchecked": exam.unchecked if exam else {},
        **({"conversations": held} if (held := totals.conversations.summarise()) else {}),
        **({"coverage": totals.coverage.summarise()} if exam else {}),
        "wrong_steps": totals.wrong_steps.summarise(),
        "latency": totals.latency.model_dump(),
        "unfinished": len(exam.cases) * exam.repeats - len(totals.outlines) if exam else 0,
        "cases": _Cases(history),
        **history.sections,
        **{each.name: each.fields for each in list_contents(history)},
        **({"jobs": jobs} if manifest.is_sweep else {}),
    }


def _spell(report: dict[str, Any]) -> Iterator[str]:
    """The report as JSON, a case at a time."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    yield "{"
    for n, (key, value) in enumerate(report.items()):
        yield f"{', ' if n else ''}{encode(key)}: "
        if isinstance(value, _Cases):
            yield "["
            yield from ((", " if m else "") + encode(case) for m, case in enumerate(value))
            yield "]"
        else:
            yield encode(value)
    yield "}\n"


def _case(attempt: Attempt, team: Team) -> dict[str, Any]:
    transcript, goal = attempt.transcript, attempt.case.goal
    blame = find_blame(attempt, team) if attempt.status == "failed" else None
    return {
        "id": attempt.case.id,
        "repeat": attempt.repeat,
        "status": attempt.status,
        **attempt.case.model_dump(include={"tags", "critical"}, exclude_defaults=True),
        **({"goal": goal, "asked": [turn.user for turn in transcript.turns]} if goal else {}),
        "response": transcript.response,
        **({"said": transcript.said} if any(turn.messages for turn in transcript.turns) else {}),
        "tool_calls": [
            {"name": call.name, "args": call.args}
            | ({"stubbed": call.stubbed} if call.stubbed else {})
            for call in transcript.tool_calls
        ],
        "changes": transcript.changes,
        **({"wrong_step": blame.as_json()} if blame else {}),
        "seconds": round(transcript.agent_seconds, 3),
        "wall_seconds": round(transcript.latency, 3),
        **attempt.model_dump(include={"verdicts": _VERDICTS, "audit": _VERDICTS}),
    }


def _skipped(exam: Exam) -> list[dict[str, Any]]:
    return [
        {"id": case, "repeat": n, "status": "skipped", "response": "", "tool_calls": []}
        | {"changes": None, "seconds": 0, "wall_seconds": 0}
        | {"verdicts": {}, "audit": {}, "reasons": exam.skipped[case]}
        for case, n in exam.skipped_attempts
    ]
