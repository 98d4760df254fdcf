"""A comparison in the terminal."""

from pathlib import Path

from evalkit._util import terminal
from evalkit.reports import diff, usage_change
from evalkit.reports.console import shortest
from evalkit.reports.word_diff import Changes
from evalkit.store.run_ref import LOCAL_UI
from evalkit.tasks.comparison import wording
from evalkit.tasks.comparison.record import Comparison


def show(comparison: Comparison, changes: Changes) -> None:
    terminal.say(f"Baseline: {shortest(Path(comparison.baseline.run_dir))}")
    terminal.say(f"Run:      {shortest(Path(comparison.run.run_dir))}")
    terminal.say()
    terminal.say(wording.headline(comparison), "bold red" if comparison.regression else "bold")
    for line in wording.breakage(comparison, str):
        terminal.say(line, "red")
    for caveat in wording.caveats(comparison, str):
        terminal.say(caveat, "yellow")
    terminal.say()
    terminal.table(wording.FIGURES, wording.figures(comparison, str))
    terminal.say()
    terminal.table(usage_change.list_headers("run"), usage_change.list_rows(comparison.usage))
    terminal.say()
    terminal.say(f"Fixed ({len(comparison.fixed)}): {wording.listed(comparison.fixed, str)}")
    terminal.say(f"Broken ({len(comparison.broken)}): {wording.listed(comparison.broken, str)}")
    for name in comparison.broken[: wording.MOST_LISTED]:
        terminal.say(
            " ".join(f"{name}: {wording.clipped(comparison.reasons[name])}".split()), "dim"
        )
    terminal.say()
    if changes:
        diff.show(changes, lambda: "the JSON report, which report.json=FILE writes")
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
    if url := comparison.mlflow_url:
        terminal.say(f"MLflow: {url}")
        if url.startswith(LOCAL_UI):
            terminal.say("        once you start the UI with task=ui")
    else:
        terminal.say("No MLflow link: the runs are not in one experiment. task=sync uploads a run.")
