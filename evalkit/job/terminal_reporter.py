"""Shows a run in the terminal as it goes."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from evalkit._util import terminal
from evalkit._util.phrases import counted
from evalkit.core.expectations import MEND, describe_unchecked
from evalkit.reports import console
from evalkit.runner.context import RunContext
from evalkit.store.folder import RunFolder
from evalkit.store.history import History


class TerminalReporter:
    def introduce(self, folder: RunFolder, context: RunContext, tool_notice: Sequence[str]) -> None:
        console.show_header(folder.manifest, context.models.in_use)
        for line in tool_notice:
            terminal.say(line, "yellow")
        _introduce_judges(context)
        if context.resets_data:
            terminal.say("Attempts run one at a time, because reset_data() resets what they share.")

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        return terminal.progress(title, total)

    def warn(self, text: str) -> None:
        terminal.warn(text)

    def closed(
        self, folder: RunFolder, history: History, mlflow_problem: str | None, *, syncing: bool
    ) -> None:
        if syncing:
            terminal.say("MLflow is being brought up to date in the background.")
        console.show_footer(folder, history, mlflow_problem)

    def describe_forced_end(self, folder: RunFolder, cause: str) -> str:
        here = shlex.quote(str(console.shortest(folder.path)))
        return terminal.plain(
            f"{cause}\nIt did not close in time, so its reports may be missing. "
            f"Finished attempts are stored.\nTo finish it: python -m evalkit resume={here}"
        ).plain


def _introduce_judges(context: RunContext) -> None:
    judge_set, cases = context.judge_set, list({each.id: each for each in context.cases}.values())
    if cases and any(judge.chosen_for for judge in judge_set.judges):
        given = Counter(judge.label for case in cases for judge in judge_set.assign(case))
        listing = ", ".join(f"{label} ({counted(n, 'case')})" for label, n in given.items())
        terminal.say(f"Judges: {listing}")
    for note in dict.fromkeys(note for judge in judge_set.judges for note in judge.notes):
        terminal.warn(note)
    if unchecked := judge_set.count_unchecked(cases):
        # A world's own rules check its cases with no model, where `auto` would need a grader.
        has_rules = context.world.checker and all(e.name != "checker" for e in judge_set.judges)
        mend = "To check by this world's rules, add the judge checker." if has_rules else MEND
        terminal.warn(f"{describe_unchecked(unchecked)} {mend}")
