"""Does the chosen task, and writes the reports that were asked for."""

from importlib import import_module
from xml.etree.ElementTree import Element

from evalkit._util import interrupts, terminal
from evalkit._util.errors import BadInput, Exit, Halt, describe
from evalkit._util.files import check_writable, write_text
from evalkit._util.redaction import dumps
from evalkit.config.settings import ProjectUse, ReportOptions, Settings
from evalkit.core.crashes import explain_exit
from evalkit.job.job import Job
from evalkit.job.keys import check_keys
from evalkit.parts.functions import make_importable
from evalkit.parts.registry import installed
from evalkit.reports import junit, stale
from evalkit.reports.console import shortest
from evalkit.reports.stored import load_cases
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.records import FORMAT

_CHOOSE_A_WORLD = {"world", "experiment", "run", "resume"}


async def perform(settings: Settings, agent: object = None) -> Outcome:
    """`agent` is an object that takes the place of `agent.path`."""
    task = settings.task.part(settings.task.options)
    job = Job(_without_false_reports(settings), agent)
    report = job.settings.report
    outputs = (getattr(task.options, option) for option in task.outputs)
    stale.remove([report.json_path, report.junit, *outputs])
    check_reports(report)
    check_keys(settings)
    _enter_project(settings.project)
    task.check(job)
    _check_needs(job)
    with interrupts.at_once():
        if task.loads_adk:
            import_module("evalkit.job.prepare")
        afterwards = installed().announce(job)
    try:
        outcome = await task.perform(job)
    except Interrupted as stop:
        write_reports(report, stop.outcome)
        raise
    except SystemExit as error:  # it would end the program that called `evaluate`
        raise Halt(explain_exit(error)) from error
    if not isinstance(outcome, Outcome):
        raise TypeError(f"task={task.name} returned {outcome!r:.60}, not an evalkit.Outcome")
    write_reports(report, outcome)
    try:
        for finish in afterwards:
            await finish(outcome)
    except BaseException as error:  # the command fails after all, so no report may stay green
        stopped = outcome.report | {"stopped": describe(error)}
        write_reports(report, Outcome(Exit.INCOMPLETE, stopped, outcome.history))
        raise
    return outcome


def _enter_project(project: ProjectUse) -> None:
    if project.path:
        terminal.say(f"Config: {shortest(project.path)}")
        make_importable(project.path.parent)  # for what it names as module:attribute
    for note in project.notes:
        terminal.warn(note)


def _without_false_reports(settings: Settings) -> Settings:
    """A dry run examines no case, so it writes no JUnit file and no result for `adk web`."""
    if not settings.dry_run:
        return settings
    report = settings.report.model_copy(update={"junit": None, "adk_web": False})
    return settings.model_copy(update={"report": report})


def _check_needs(job: Job) -> None:
    settings, task = job.settings, job.settings.task.part
    if job.agent is not None and not task.takes_agent:
        raise BadInput(f"task={task.name} takes no agent object. Give its path, or None.")
    if settings.agent.url and (task.needs_code or (task.examines and settings.report.adk_web)):
        asked = f"task={task.name}" if task.needs_code else "report.adk_web"
        raise BadInput(
            f"{asked} needs the agent's code, which agent.url does not give. "
            "Name its folder with agent.path."
        )
    for key in ("app", "headers", "auth") if task.examines and not settings.agent.url else ():
        if f"agent.{key}" in settings.given and getattr(settings.agent, key):
            raise BadInput(f"agent.{key} is for an agent at agent.url. Set that too, or drop it.")
    # The default world is a demo. Nobody is given it in place of their own cases.
    if task.examines and settings.agent.kind != "default" and not settings.chosen & _CHOOSE_A_WORLD:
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
