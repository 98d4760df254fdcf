"""A run in a few sentences, as the Markdown of its description and the note on its prompts."""

import re
from collections.abc import Iterator, Sequence

from evalkit._util.phrases import counted
from evalkit.reports.scoreboard import describe_critical, rate
from evalkit.reports.sections import list_bundled, list_warnings
from evalkit.reports.stored import HTML_REPORT
from evalkit.stats.summary import Summary
from evalkit.store.history import History
from evalkit.store.records import Exam, Selection
from evalkit.store.sweep import SweepJob

MOST_ITEMS = 10
LONGEST_LINE = 400
SIMULATED = "Simulated: these scores say nothing about a real model."

_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|^[-+#>]")


def is_simulated(history: History) -> bool:
    jobs = history.read_all(SweepJob)
    return history.manifest.simulated or any(job.row.simulated for job in jobs)


def escape(text: str) -> str:
    """One line of Markdown in which nothing is markup."""
    line = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"<(?! )", "&lt;", line.replace("&", "&amp;"))


def describe_run(history: History, result: str, page: str) -> str:
    """`page` is the run's place in the UI with no server's name, so that links hold on any."""
    lead, *rest = list(_describe_outcome(history, result)) or [""]
    # The link comes early, since MLflow folds all but the first lines.
    blocks = [f"{lead} [Open the report]({page}/artifacts/{HTML_REPORT}).".strip()]
    blocks += [SIMULATED, *rest] if is_simulated(history) else rest
    if selection := history.read(Selection):
        blocks.append(quote(selection.describe()))
    blocks += [line for section in list_bundled(history) for line in section.write_details(page)]
    return "\n\n".join(filter(None, blocks))


def describe_exam(exam: Exam, summary: Summary) -> str:
    cases = counted(summary.graded_cases, "case") + (f" in {exam.split}" if exam.split else "")
    counts = ", ".join(f"{n:,} {status}" for status, n in summary.counts.items() if n)
    if summary.pass_rate is None:
        return f"No case was graded{counts and f': {counts}'}."
    return f"Pass rate {rate(summary.pass_rate, summary.interval)} on {cases}: {counts}."


def note_exam(history: History, result: str) -> str:
    return f"From {name_run(history)}. {result}"


def name_run(history: History) -> str:
    manifest = history.manifest
    return f'the {"simulated " if manifest.simulated else ""}run "{manifest.name}"'


def _describe_outcome(history: History, result: str) -> Iterator[str]:
    if history.end is None or history.end.message:
        yield f"**{quote(history.end.message if history.end else 'The run was killed.')}**"
    yield from (f"**{quote(each)}**" for each in list_warnings(history))
    if lead := [line for section in list_bundled(history) for line in section.write_lead()]:
        yield from lead
    elif result:
        yield f"**{quote(result)}**"
        if critical := history.totals(history.main).critical_failures:
            yield quote(describe_critical(critical))


def make_list(items: Sequence[str]) -> str:
    more = [f"{len(items) - MOST_ITEMS} more are in the report."] if items[MOST_ITEMS:] else []
    return "\n".join(f"- {item}" for item in [*items[:MOST_ITEMS], *more])


def quote(text: str) -> str:
    """Escaped, and cut to the length of a line."""
    return escape(shorten(text))


def shorten(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]} ..."
