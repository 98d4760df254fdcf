"""A comparison in the terminal."""

from pathlib import Path

from evalkit._util import terminal
from evalkit.gate.finding import STYLES
from evalkit.reports import diff, scoreboard, usage_change
from evalkit.reports.causes import Causes
from evalkit.reports.console import name_ui_port, shortest
from evalkit.reports.flips import Side, list_flips, read_broken
from evalkit.reports.word_diff import Changes
from evalkit.store.earlier import EarlierRun
from evalkit.store.run_ref import LOCAL_UI, RunRef
from evalkit.tasks.compare import wording
from evalkit.tasks.compare.record import Comparison


def show(comparison: Comparison, changes: Changes, run: EarlierRun, page: Path | None) -> None:
    terminal.say(f"Baseline: {shortest(Path(comparison.baseline.run_dir))}")
    terminal.say(f"Run:      {shortest(Path(comparison.run.run_dir))}")
    terminal.say()
    terminal.say(comparison.headline, STYLES[comparison.finding])
    for line in wording.list_reasons(comparison, str):
        terminal.say(f"  {line}")
    for caveat in wording.caveats(comparison, str):
        terminal.say(caveat, "yellow")
    terminal.say()
    terminal.say(f"Fixed ({len(comparison.fixed)}): {wording.listed(comparison.fixed, str)}")
    terminal.say(f"Broken ({len(comparison.broken)}): {wording.listed(comparison.broken, str)}")
    for name in comparison.broken[: wording.MOST_LISTED]:
        terminal.say(
            " ".join(f"{name}: {wording.clipped(comparison.reasons[name])}".split()), "dim"
        )
    for line in wording.describe_audit(comparison, str):
        terminal.say(line)
    flips = list_flips(wording.list_judge_flips(comparison))
    if (causes := Causes(read_broken(flips, Side("Run", run.history, run.exam)))).failures > 1:
        terminal.say()
        scoreboard.show_causes(causes, "why cases broke")
    terminal.say()
    terminal.table(wording.FIGURES, wording.figures(comparison, str))
    terminal.say()
    terminal.table(usage_change.list_headers("run"), usage_change.list_rows(comparison.usage))
    terminal.say()
    if changes:
        diff.show(changes, lambda: shortest(page) if page else "the JSON report")
    else:
        terminal.say("The instructions are the same.")
    terminal.say()
    if comparison.config:
        terminal.table(["config", "baseline", "run"], wording.config(comparison, str))
    else:
        terminal.say("The configs are the same.")
    terminal.say()
    terminal.table(["usage", "baseline", "run"], wording.cost(comparison))
    terminal.say()
    if page:
        terminal.say(f"Report: {shortest(page)}")
    if url := comparison.mlflow_url:
        terminal.say(f"MLflow: {url}")
        terminal.say(f"        {wording.IN_MLFLOW}")
        if url.startswith(LOCAL_UI):
            port = name_ui_port(RunRef.read(run.folder))
            terminal.say(f"        Start the UI first: python -m evalkit task=ui{port}")
    else:
        terminal.say("No MLflow link: the runs are not in one experiment. task=sync uploads a run.")
