"""`task=compare`: two stored runs, case by case. No model is called."""

from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, Halt
from evalkit._util.files import check_writable, write_text
from evalkit._util.redaction import redact
from evalkit.config.settings import Settings
from evalkit.job.selection import check_comparable
from evalkit.parts.registry import installed
from evalkit.reports.console import shortest
from evalkit.reports.word_diff import find_changes
from evalkit.store.earlier import EarlierRun
from evalkit.store.locate import LAST
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import keep_ui_port
from evalkit.tasks.compare import display
from evalkit.tasks.compare.markdown import markdown
from evalkit.tasks.compare.options import CompareOptions
from evalkit.tasks.compare.page import page
from evalkit.tasks.compare.pairing import compare
from evalkit.tasks.compare.record import Comparison


async def perform(settings: Settings, asked: CompareOptions) -> Outcome:
    keep_ui_port(settings.runs_dir, settings.ui.port)  # for the links to the two runs
    if asked.markdown:
        check_writable(asked.markdown, "compare.markdown")
    if asked.html:
        check_writable(asked.html, "compare.html")
    baseline = EarlierRun.open(settings.baseline, settings.runs_dir, "baseline", settings.task.name)
    run = EarlierRun.open(settings.run, settings.runs_dir, "run", settings.task.name)
    if settings.baseline == LAST and baseline.folder.path == run.folder.path:
        raise BadInput(f"baseline={LAST} is the same run as run=. Name the earlier one's folder.")
    check_comparable(baseline, run)
    comparison = compare(
        baseline,
        run,
        guarded=list_guarded(settings),
        only=settings.cases if "cases" in settings.given else None,
        margin=settings.margin,
        seed=settings.seed,
    )
    changes = find_changes(baseline.exam.instructions, run.exam.instructions)
    display.show(comparison, changes, run, _write_page(comparison, baseline, run, asked.html))
    if asked.markdown:
        _write(asked.markdown, markdown(comparison, changes))
        terminal.say(f"Markdown: {shortest(asked.markdown)}")
    code = Exit.DONE
    if asked.fail_on_regression and comparison.regression:
        code = Exit.NO
    elif asked.fail_on_regression and comparison.incomplete:
        code = Exit.INCOMPLETE  # the regression may be in what was not graded
    elif asked.fail_on_regression and comparison.no_worse is False:
        code = Exit.NO
    report = {
        "model": {"simulated": comparison.simulated, "calls": 0},
        "compare": comparison.model_dump(mode="json"),
    }
    return Outcome(code, report)


def _write_page(
    comparison: Comparison, baseline: EarlierRun, run: EarlierRun, path: Path | None
) -> Path | None:
    html = redact(page(comparison, baseline, run))
    if path:
        _write(path, html)
        return path
    try:
        return run.folder.write(f"compare-{baseline.folder.manifest.id[:6]}.html", html)
    except Halt as halt:  # runs that can only be read can still be compared
        terminal.warn(f"{halt} For the page, set compare.html=FILE.")
        return None


def _write(path: Path, text: str) -> None:
    try:
        write_text(path, text)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def list_guarded(settings: Settings) -> set[str]:
    """From the classes, since building a judge could need a key."""
    world = settings.world.part
    judges = [offer.part for offer in installed().offers["judge"].values()]
    return {
        name for each in (*judges, world.checker, world.rating) if each for name in each.guarded
    }
