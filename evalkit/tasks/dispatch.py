"""Does the chosen task, and writes the reports that were asked for."""

from importlib import import_module
from typing import Any
from xml.etree.ElementTree import Element

from evalkit._util import interrupts, terminal
from evalkit._util.errors import BadInput, Halt
from evalkit._util.files import check_writable, write_text
from evalkit._util.redaction import dumps
from evalkit.adk.models import credentials
from evalkit.config.project.file import NAME
from evalkit.config.project.nearby import find_unread_file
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

_CHOOSE_A_WORLD = {"world", "experiment", "run", "resume"}
_CHOOSE_NO_EXAM = {"config", "report", "mlflow", "runs_dir", "fail_under"}
_START = """\
To start:
  python -m evalkit task=init agent.path=my_agent   # set up an exam of your own agent
  python -m evalkit judge=checker world=dinner      # try the bundled example, which needs no key
  python -m evalkit --help"""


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
        _check_chosen(settings)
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


def _check_dry_run(settings: Settings) -> Settings:
    if settings.task not in ("run", "gate"):
        raise BadInput(
            f"task={settings.task} has no dry run, so nothing was done. "
            "dry_run=true is for exams, loops, gates and sweeps of them."
        )
    # No case is examined, so a JUnit file or a result for `adk web` would be a false one.
    report = settings.report.model_copy(update={"junit": None, "adk_web": False})
    return settings.model_copy(update={"report": report})


def _check_chosen(settings: Settings) -> None:
    """The default world is a demo. Nobody is given it in place of their own cases, or of none."""
    chosen = {key.partition(".")[0] for key in settings.given | settings.project.sections}
    if settings.task == "run" and chosen <= _CHOOSE_NO_EXAM:
        unread = find_unread_file(settings)
        advice = f"To use the one nearby, add {f'config={unread}'!r}.\n" if unread else ""
        raise BadInput(
            f"No {NAME} in this folder names an exam, so nothing was run.\n{advice}{_START}"
        )
    examines = settings.task in ("run", "gate", "calibrate")
    if examines and settings.agent.kind != "default" and not chosen & _CHOOSE_A_WORLD:
        raise BadInput(
            "No cases were named for your agent. Add world=evalset world.path=FILE, or have "
            "task=init find them. To give it the cases of the bundled example, add "
            f"world={settings.world.name}."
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
