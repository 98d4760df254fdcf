"""A run's first and last lines in the terminal: who answers, and where to look next."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import ErrorKind, Exit
from evalkit._util.phrases import counted
from evalkit.core.error_kinds import PERMANENT
from evalkit.core.transcript import MISSING_STUB, UNSTUBBABLE_CALL
from evalkit.reports import sections
from evalkit.reports.scoreboard import describe_answers, describe_stubbed, describe_usage
from evalkit.reports.stored import HTML_REPORT
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import Manifest, ModelInUse, Selection
from evalkit.store.run_ref import DEFAULT_UI_PORT, RunRef, is_served

SIMULATED = "simulated: a rule-based stand-in, whose scores say nothing about a real model"


def show_header(manifest: Manifest, models: Sequence[ModelInUse]) -> None:
    terminal.say(manifest.name, "bold")
    show_models(models)


def show_models(models: Sequence[ModelInUse]) -> None:
    roles: dict[str, list[str]] = {}
    for model in models:
        where = f" at {model.address}" if model.address else ""
        key = f", credentials: {model.credentials}" if model.credentials else ""
        line = SIMULATED if model.simulated else f"{model.name}{where}{key}"
        roles.setdefault(line, []).append(model.role)
    for line, names in roles.items():
        terminal.say(f"Model ({', '.join(names)}): {line}", "yellow" if line == SIMULATED else "")


def show_footer(folder: RunFolder, history: History, mlflow_problem: str | None) -> None:
    here = shlex.quote(str(shortest(folder.path)))
    sections.show(history)
    if selection := history.read(Selection):
        terminal.say(selection.describe(), "yellow")
    terminal.say()
    totals = list(map(history.totals, history.exams.values()))
    if stubbed := describe_stubbed(sum((each.sources for each in totals), Counter())):
        terminal.say(stubbed)
    for role, usage in history.usage.items():
        terminal.say(f"Usage ({role}): {describe_usage(usage)}", "dim")
        named = [model.name for model in history.manifest.models if model.role == role]
        if usage.answered_by and (len(named) > 1 or list(usage.answered_by) != named):
            terminal.say(f"Answered by ({role}): {describe_answers(usage)}")
    page = folder.path / HTML_REPORT
    terminal.say(f"Report: {shortest(page if page.exists() else folder.path)}")
    if mlflow_problem:
        terminal.warn(f"MLflow was not updated: {mlflow_problem}")
        terminal.warn(f"Nothing is lost. Upload it later: python -m evalkit task=sync run={here}")
    elif ref := RunRef.read(folder):
        hint = "" if is_served(ref.tracking_uri) else _ui_hint(folder, ref)
        terminal.say(f"MLflow: {ref.url}{hint}")
        if ref.remark:
            terminal.say(ref.remark)
    if end := history.end:
        if end.message:
            terminal.complain(end.message)
        elif end.code == Exit.INCOMPLETE:
            _explain_errors(sum((each.error_causes for each in totals), Counter()))
        # A resume refuses other stubs or code, since its attempts would not be comparable.
        crashes = {kind for each in totals for kind in each.crash_types}
        if end.code == Exit.INCOMPLETE and MISSING_STUB in crashes:
            terminal.warn("Add the missing stubs, then run the exam again.")
        elif end.code == Exit.INCOMPLETE and UNSTUBBABLE_CALL in crashes:
            terminal.warn("Mend the call that no stub can answer, then run the exam again.")
        elif end.code not in (Exit.DONE, Exit.NO) and _can_resume(history):
            kinds = {kind for each in totals for kind in each.error_kinds}
            terminal.warn(_advise(set() if end.message else kinds, here))


def _can_resume(history: History) -> bool:
    return all(section.can_resume() for section in sections.list_bundled(history))


def _advise(kinds: set[ErrorKind | None], here: str) -> str:
    if kinds == {"refused"}:
        return "The same requests would be refused again. Mend or remove those cases."
    if kinds and kinds <= PERMANENT:
        return f"These errors came again. Mend their cause, then: python -m evalkit resume={here}"
    return f"To finish it: python -m evalkit resume={here}"


def shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _explain_errors(causes: Counter[str]) -> None:
    """A gate, a loop or a calibration prints no table of attempts in which the cause would show."""
    for cause, _ in causes.most_common(1):
        which = "The commonest cause" if len(causes) > 1 else "The cause"
        terminal.warn(f"{counted(causes.total(), 'attempt')} ended in error. {which}: {cause}")


def name_ui_port(ref: RunRef | None) -> str:
    """What `task=ui` needs in order to serve this run's links."""
    return f" ui.port={ref.ui_port}" if ref and ref.ui_port != DEFAULT_UI_PORT else ""


def _ui_hint(folder: RunFolder, ref: RunRef) -> str:
    runs_dir = str(shortest(folder.path.parent))
    elsewhere = "" if runs_dir == "runs" else f" {shlex.quote(f'runs_dir={runs_dir}')}"
    return (
        f"\n        once you start the UI: python -m evalkit task=ui{elsewhere}{name_ui_port(ref)}"
    )
