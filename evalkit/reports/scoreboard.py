"""An exam in the terminal: each case, each verdict and why, then the totals."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from rich.text import Text

from evalkit._util import terminal
from evalkit._util.phrases import copies, counted, listed, money, percent
from evalkit.core.expectations import describe_unchecked
from evalkit.core.transcript import Stubbed
from evalkit.core.usage import Usage
from evalkit.core.verdict import Attempt, Status, Verdict
from evalkit.reports import latency
from evalkit.reports.causes import Causes
from evalkit.reports.coverage import describe_gaps
from evalkit.reports.flips import JudgeFlips, Side, list_flips, read_broken
from evalkit.reports.wrong_steps import show_wrong_steps
from evalkit.stats.summary import JudgeSummary, Summary
from evalkit.stats.tags import TagSummary
from evalkit.stats.totals import Conversations
from evalkit.store.history import History
from evalkit.store.records import Exam
from evalkit.store.sweep import JobSummary

MOST_ROWS = 40
MOST_REASONS = 6
MOST_CASES = 8

_SOURCES = {
    "stub": "stubbed",
    "recording": "from recordings",
    "backend": "by the backend",
    "cache": "from the cache",
}
_CELLS = {
    "passed": ("pass", "green"),
    "failed": ("FAIL", "red"),
    "error": ("ERROR", "yellow"),
    "skipped": ("skip", "dim"),
}


def show(history: History, exam: Exam) -> None:
    totals = history.totals(exam)
    attempts, summary = totals.outlines, totals.summary
    if attempts:
        terminal.say()
        _show_cases(history, exam)
        terminal.say()
    if (causes := Causes.of(history, exam)).failures > 1:
        show_causes(causes, "cause of failure")
        terminal.say()
    show_wrong_steps(totals.wrong_steps)
    if tags := totals.tags:
        _show_tags(tags)
        terminal.say()
    if not history.manifest.simulated:
        latency.show(totals.latency)
    for case_id, reasons in list(exam.skipped.items())[:MOST_REASONS]:
        terminal.say(f"Skipped {case_id}: {'; '.join(reasons)}", "dim")
    held = describe_conversations(totals.conversations, history.total_usage.currency)
    show_totals(summary, simulated=history.manifest.simulated, conversations=held)
    if summary.graded_cases and (gaps := describe_gaps(totals.coverage)):
        terminal.say(gaps)
    if exam.unchecked:
        terminal.say(describe_unchecked(exam.unchecked), "yellow")
    if unfinished := len(exam.cases) * exam.repeats - len(attempts):
        terminal.say(f"{counted(unfinished, 'attempt')} not finished.", "yellow")
    if failures := totals.critical_failures:
        terminal.say(f"{describe_critical(failures)}.", "bold red")


def show_causes(causes: Causes, title: str) -> None:
    rows = [
        [
            f"{cause.attempts:,}",
            cause.title,
            "; ".join(filter(None, [cause.source, causes.describe_tag(cause)])),
            _shorten(cause.illustration),
        ]
        for cause in causes.list_commonest()
    ]
    terminal.table(["attempts", title, "judge", "for example"], rows)
    if rest := causes.count_rest():
        terminal.say(f"{rest:,} of {causes.failures:,} failures have only rarer causes.", "dim")


def show_flips(judges: Sequence[JudgeFlips], after: Side) -> None:
    """What each judge found fixed and broken between two exams, and why cases broke."""
    for each in judges:
        parts = (
            f"{verb} {len(ids):,}" + (f": {listed(ids, MOST_CASES)}" if ids else "")
            for verb, ids in (("fixed", each.change.rose), ("broken", each.change.fell))
        )
        terminal.say(f"  By {each.source}: {'; '.join(parts)}")
    if (causes := Causes(read_broken(list_flips(judges), after))).failures:
        terminal.say()
        show_causes(causes, "why cases broke")


def show_jobs(jobs: Sequence[JobSummary]) -> None:
    rows = [
        [
            each.job,
            rate(each.pass_rate, each.interval),
            *("" if n is None else n for n in (each.passed, each.failed, each.error)),
            each.exit_code,
            _remarks(each),
        ]
        for each in jobs
    ]
    terminal.say()
    terminal.table(["job", "pass rate", "passed", "failed", "error", "exit", ""], rows)


def rate(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None or interval is None:
        return "none graded"
    return f"{percent(value)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def describe_critical(failures: Sequence[str]) -> str:
    return f"{counted(len(failures), 'critical case')} failed: {listed(failures, MOST_ROWS)}"


def describe_answers(usage: Usage) -> str:
    return ", ".join(f"{name} ({n:,})" for name, n in usage.answered_by.items())


def describe_usage(usage: Usage) -> str:
    parts = [counted(usage.calls, "model call")]
    if usage.reused:
        parts.append(f"{usage.reused:,} replies reused from the cache")
    if usage.retries:
        parts.append(f"{usage.retries:,} retries")
    if usage.input_tokens or usage.output_tokens:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        parts.append(f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out")
    if usage.cost is not None or usage.cost_by_model:
        parts.append(f"cost {describe_cost(usage)}")
    return ", ".join(parts)


def describe_cost(usage: Usage) -> str:
    if usage.cost is not None:
        return money(usage.cost, usage.currency)
    known = sum(filter(None, usage.cost_by_model.values()))
    unknown = [model for model, cost in usage.cost_by_model.items() if cost is None]
    words = [f"at least {money(known, usage.currency)}"] if known else []
    words += [f"unknown for {listed(unknown, 3)}"] if unknown else []
    return " and ".join(words) or "unknown"


def _remarks(job: JobSummary) -> str:
    critical = describe_critical(job.critical_failures) if job.critical_failures else ""
    audit = (f"{label} (audit) passes {percent(share)}" for label, share in job.audit.items())
    remarks = ["simulated" * job.simulated, critical, *audit, job.gate, job.stopped]
    return "; ".join(filter(None, remarks))


def _shorten(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 80 else f"{line[:80]}…"


def _show_tags(tags: Mapping[str, TagSummary]) -> None:
    statuses: list[Status] = ["passed", "failed", "error"]
    rows = [
        [tag, rate(each.pass_rate, each.interval), *(each.counts[status] for status in statuses)]
        for tag, each in tags.items()
    ]
    terminal.table(["tag", "pass rate", *statuses], rows[:MOST_ROWS])
    if hidden := len(rows[MOST_ROWS:]):
        terminal.say(f"The JSON report has {counted(hidden, 'more tag')}.", "dim")


def _show_cases(history: History, exam: Exam) -> None:
    totals, repeated = history.totals(exam), exam.repeats > 1
    attempts, summary = totals.outlines, totals.summary
    chosen = attempts
    if len(attempts) > MOST_ROWS:
        chosen = [each for each in attempts if each.status != "passed" or each.disputed]
        chosen = sorted(chosen, key=lambda each: not each.is_critical_failure)[:MOST_ROWS]
    labels = list(summary.judges)
    rows = [
        [
            (f"{each.case.id} #{each.repeat + 1}" if repeated else each.case.id)
            + " (critical)" * each.case.critical,
            *(_cell(each.every_verdict.get(label)) for label in labels),
            _why(each),
        ]
        for each in history.expand(exam, chosen)
    ]
    headers = [f"{name} (audit)" if summary.judges[name].audit else name for name in labels]
    if rows:
        terminal.table(["case", *headers, "why"], rows)
    if hidden := len(attempts) - len(chosen):
        terminal.say(f"The report has the other {hidden:,}.", "dim")


def _cell(verdict: Verdict | None) -> Text:
    if verdict is None:
        return Text()
    word, style = _CELLS[verdict.status]
    return Text(
        word if verdict.score is None else f"{word}\N{NO-BREAK SPACE}{verdict.score:.2f}", style
    )


def _why(attempt: Attempt) -> Text:
    lines = [Text("The judges disagree.", "magenta")] if attempt.disputed else []
    several, seen = len(attempt.every_verdict) > 1, set()
    for label, verdict in attempt.every_verdict.items():
        if verdict.status in ("failed", "error"):
            for why in verdict.reasons[:MOST_REASONS]:
                if why not in seen:
                    seen.add(why)
                    short = textwrap.shorten(why, 400, placeholder=" ...")
                    lines.append(terminal.plain(f"{label}: {short}" if several else short))
    return Text("\n").join(lines)


def describe_conversations(conversations: Conversations, currency: str | None) -> str:
    """Empty where there were none."""
    if not (means := conversations.summarise()):
        return ""
    amount = means["cost"]
    cost = "" if amount is None else f", and the agent's model costs {money(amount, currency)}"
    return f"On average a conversation has {means['turns']:.1f} turns{cost}."


def show_totals(summary: Summary, *, simulated: bool, conversations: str = "") -> None:
    counts = ", ".join(
        f"{n} {status}" for status, n in summary.counts.items() if n or status == "passed"
    )
    title = "Pass rate (simulated)" if simulated else "Pass rate"
    if conversations and (k := max(summary.pass_hat_k, default=1)) > 1:
        counts = f"pass^{k} {percent(summary.pass_hat_k[k])}; {counts}"
    terminal.say(f"{title}: {rate(summary.pass_rate, summary.interval)}; {counts}", "bold")
    if conversations:
        terminal.say(conversations)
    if summary.folded:
        terminal.say(copies(summary.folded))
    if len(summary.pass_hat_k) > 1:
        chances = ", ".join(f"pass^{k} {percent(p)}" for k, p in summary.pass_hat_k.items())
        terminal.say(f"The chance that k tries at a case all pass: {chances}")
    for label, judge in summary.judges.items():
        score = "" if judge.score is None else f"mean score {judge.score:.2f}"
        passes = (
            f"passes {rate(judge.pass_rate, judge.interval)}" if len(summary.judges) > 1 else ""
        )
        if facts := "; ".join(filter(None, [passes, score, *_counted(judge)])):
            terminal.say(f"  {label}{' (audit)' if judge.audit else ''}: {facts}")


def _counted(judge: JudgeSummary) -> list[str]:
    """As in "hungry seats: 9 (budget 5, timing 4)"."""
    lines = []
    for name, total in judge.counts.items():
        if "/" not in name:
            parts = ", ".join(
                f"{key.partition('/')[2]} {n}"
                for key, n in judge.counts.items()
                if n and key.startswith(f"{name}/")
            )
            lines.append(f"{name.replace('_', ' ')}: {total}" + (f" ({parts})" if parts else ""))
    return lines


def describe_stubbed(sources: Counter[Stubbed | None]) -> str:
    """Empty where no call was."""
    parts = [f"{n:,} {_SOURCES[source]}" for source, n in sources.most_common() if source]
    share = f"{sources.total() - sources[None]:,} of {sources.total():,}"
    return f"Calls answered without their tool: {share} ({', '.join(parts)})." if parts else ""
