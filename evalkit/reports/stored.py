"""The reports kept in a run folder. They derive from its history alone."""

import json
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import describe
from evalkit.core.tags import list_critical_failures, summarise_tags
from evalkit.core.verdict import Attempt
from evalkit.reports import latency
from evalkit.store.folder import RunFolder
from evalkit.store.history import History, summarise_exam
from evalkit.store.records import FORMAT, Exam
from evalkit.store.result import RunResult
from evalkit.store.run_ref import RunRef
from evalkit.store.sweep import SweepJob

JSON_REPORT = "report.json"
HTML_REPORT = "report.html"

_VERDICTS = {"__all__": {"status", "score", "reasons", "counts"}}


def write_pages(folder: RunFolder, history: History) -> None:
    """The reports that MLflow keeps a copy of."""
    # Not at the top: commands that write no page need not wait for Jinja.
    from evalkit.reports.html.page import page

    result = RunResult.of(folder, history, history.main) if history.main else None
    if result:
        result.write(folder)
    try:
        html = page(folder, history, result)
    except Exception as error:  # a plugin's note may be of any shape, and the run must still close
        terminal.warn(f"{HTML_REPORT} could not be made: {describe(error)}")
    else:
        folder.write(HTML_REPORT, html)


def write_json_report(folder: RunFolder, report: dict[str, Any]) -> None:
    folder.write(JSON_REPORT, json.dumps(report, ensure_ascii=False) + "\n")


def json_report(folder: RunFolder, history: History) -> dict[str, Any]:
    manifest, exam, ref = history.manifest, history.main, RunRef.read(folder)
    attempts = history.attempts(exam)
    kept = RunResult.read(folder)  # as a rule just written, and slow to work out for a large exam
    summary = kept.summary if kept else summarise_exam(exam, attempts)
    jobs = [each.row.model_dump(mode="json") for each in history.read_all(SweepJob)]
    for status in summary.counts:
        summary.counts[status] += sum(job[status] or 0 for job in jobs)
    critical = list_critical_failures(attempts)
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
        "tags": {tag: s.model_dump(mode="json") for tag, s in summarise_tags(attempts).items()},
        "critical_failures": critical,
        "latency": latency.measure(attempts).model_dump(),
        "unfinished": len(exam.cases) * exam.repeats - len(attempts) if exam else 0,
        "cases": [*map(_case, attempts), *(_skipped(exam) if exam else [])],
        **history.sections,
        **({"jobs": jobs} if manifest.task == "sweep" else {}),
    }


def _case(attempt: Attempt) -> dict[str, Any]:
    transcript = attempt.transcript
    return {
        "id": attempt.case.id,
        "repeat": attempt.repeat,
        "status": attempt.status,
        **attempt.case.model_dump(include={"tags", "critical"}, exclude_defaults=True),
        "response": transcript.response,
        "tool_calls": [
            {"name": call.name, "args": call.args}
            | ({"stubbed": call.stubbed} if call.stubbed else {})
            for call in transcript.tool_calls
        ],
        "seconds": round(transcript.agent_seconds, 3),
        "wall_seconds": round(transcript.latency, 3),
        **attempt.model_dump(include={"verdicts": _VERDICTS, "audit": _VERDICTS}),
    }


def _skipped(exam: Exam) -> list[dict[str, Any]]:
    return [
        {"id": case, "repeat": n, "status": "skipped", "response": "", "tool_calls": []}
        | {"seconds": 0, "wall_seconds": 0}
        | {"verdicts": {}, "audit": {}, "reasons": exam.skipped[case]}
        for case, n in exam.skipped_attempts
    ]
