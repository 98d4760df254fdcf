"""What `task=` chooses. Each is a module with `async def perform(settings) -> Outcome`."""

import json
from importlib import import_module
from typing import Any

from evalkit.config.settings import ReportOptions, Settings
from evalkit.errors import BadInput
from evalkit.files import check_writable, write_text
from evalkit.models import credentials
from evalkit.outcome import Interrupted, Outcome
from evalkit.records import FORMAT
from evalkit.redaction import dumps
from evalkit.reports.junit import junit


async def perform(settings: Settings, **given: Any) -> Outcome:
    """Does the task, and writes the reports that were asked for."""
    check_reports(settings.report)
    credentials.forget_dotenv()
    web = None
    if settings.report.adk_web and settings.task != "export":  # which saves run= by itself
        from evalkit.export.web import WebReport

        web = WebReport.prepare(settings, **given)
    task = import_module(f"{__name__}.{settings.task}")
    try:
        outcome: Outcome = await task.perform(settings, **given)
    except Interrupted as stop:
        write_reports(settings.report, stop.outcome.report, [stop.outcome.report])
        raise
    write_reports(settings.report, outcome.report, [outcome.report])
    if web:
        await web.write(outcome.history)
    return outcome


def check_reports(options: ReportOptions) -> None:
    for key, path in (("report.json", options.json_path), ("report.junit", options.junit)):
        if path:
            check_writable(path, key)


def write_reports(
    options: ReportOptions, report: dict[str, Any], suites: list[dict[str, Any]]
) -> None:
    try:
        if options.json_path:
            text = dumps({"format": FORMAT} | report, indent=2)
            write_text(options.json_path, text + "\n")
        if options.junit:
            write_text(options.junit, junit(suites))
    except OSError as error:
        raise BadInput(f"Cannot write the report {error.filename}: {error.strerror}.") from None
