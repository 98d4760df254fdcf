"""Does the chosen task, and writes the reports that were asked for."""

from importlib import import_module
from typing import Any
from xml.etree.ElementTree import Element

from evalkit._util import interrupts, terminal
from evalkit._util.errors import BadInput, Halt
from evalkit._util.files import check_writable, write_text
from evalkit._util.redaction import dumps
from evalkit.adk.models import credentials
from evalkit.config.project.nearby import check_unread_files
from evalkit.config.settings import ProjectUse, ReportOptions, Settings
from evalkit.core.crashes import explain_exit
from evalkit.core.functions import make_importable
from evalkit.reports import junit, stale
from evalkit.reports.console import shortest
from evalkit.reports.stored import load_cases
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.records import FORMAT
from evalkit.store.run_ref import keep_ui_port
from evalkit.tasks import selection


async def perform(settings: Settings, **given: Any) -> Outcome:
    own = settings.task_values if settings.task == "compare" else {}
    with stale.removed_on_failure(
        lambda: [
            settings.report.json_path,
            settings.report.junit,
            own.get("markdown"),
            own.get("html"),
        ]
    ):
        if settings.dry_run:
            settings = _check_dry_run(settings)
        check_reports(settings.report)
        selection.check_keys(settings)
        _enter_project(settings.project)
        own_agent = bool(given or settings.agent.path)
        if settings.task == "traffic" or (own_agent and _calls_agent(settings)):
            check_unread_files(settings)
        _warn_of_default_world(settings, own_agent=own_agent)
        credentials.forget_dotenv()
        if settings.task in ("compare", "sync"):  # they give links to runs that are there already
            keep_ui_port(settings.runs_dir, settings.ui.port)
        web = None
        if settings.report.adk_web and settings.task != "export":  # which saves run= by itself
            from evalkit.tasks.export import prepare_web_report

            web = prepare_web_report(settings, **given)
        with interrupts.at_once():  # it imports ADK, which takes seconds
            task = import_module(f"evalkit.tasks.{settings.task}")
        try:
            outcome: Outcome = await task.perform(settings, **given)
        except Interrupted as stop:
            write_reports(settings.report, stop.outcome)
            raise
        except SystemExit as error:  # it would end the program that called `evaluate`
            raise Halt(explain_exit(error)) from error
        write_reports(settings.report, outcome)
    if web:
        await web.write(outcome.history)
    return outcome


def _enter_project(project: ProjectUse) -> None:
    if project.path:
        terminal.say(f"Config: {shortest(project.path)}")
        make_importable(project.path.parent)  # for what it names as module:attribute
    for note in project.notes:
        terminal.warn(note)


def _calls_agent(settings: Settings) -> bool:
    return settings.task in ("run", "gate") or (settings.task == "calibrate" and not settings.run)


def _check_dry_run(settings: Settings) -> Settings:
    if settings.task not in ("run", "gate"):
        raise BadInput(
            f"task={settings.task} has no dry run, so nothing was done. "
            "dry_run=true is for exams, loops, gates and sweeps of them."
        )
    # No case is examined, so a JUnit file or a result for `adk web` would be a false one.
    report = settings.report.model_copy(update={"junit": None, "adk_web": False})
    return settings.model_copy(update={"report": report})


def _warn_of_default_world(settings: Settings, *, own_agent: bool) -> None:
    choosers = {"world", "experiment", "run", "resume"}
    keys = settings.given | settings.project.sections
    chosen = any(key.partition(".")[0] in choosers for key in keys)
    if own_agent and not chosen and settings.task in ("run", "gate"):
        terminal.warn(
            f"No cases were named, so your agent gets those of the bundled {settings.world.name} "
            "example, and its scores say little. Name your own with world=evalset "
            f"world.path=FILE, or add world={settings.world.name} if you meant this."
        )


def check_reports(options: ReportOptions) -> None:
    for key, path in (("report.json", options.json_path), ("report.junit", options.junit)):
        if path:
            check_writable(path, key)


def write_reports(
    options: ReportOptions, outcome: Outcome, suites: list[Element] | None = None
) -> None:
    """A sweep gives the JUnit `suites` of its jobs."""
    try:
        if options.json_path:
            text = dumps({"format": FORMAT} | load_cases(outcome.report), indent=2)
            write_text(options.json_path, text + "\n")
        if options.junit:
            write_text(options.junit, junit.document(suites or [junit.suite_of(outcome)]))
    except OSError as error:
        raise BadInput(f"Cannot write the report {error.filename}: {error.strerror}.") from None
