"""A run in a few sentences, as the Markdown of its description and the note on its prompts."""

import re
from collections.abc import Iterator, Sequence

from evalkit._util.phrases import counted, listed, percent, points
from evalkit.core.paired import Difference
from evalkit.core.stats import Summary
from evalkit.reports import gate_wording, teaching
from evalkit.reports.calibration import describe_finding
from evalkit.reports.loop_wording import describe_divergence
from evalkit.reports.scoreboard import describe_critical, rate
from evalkit.reports.stored import HTML_REPORT
from evalkit.store.calibration import Calibration
from evalkit.store.gate import Decision
from evalkit.store.history import History
from evalkit.store.lineage import Candidate, LoopReport, candidates
from evalkit.store.records import Exam
from evalkit.store.selection import Selection
from evalkit.store.sweep import JobSummary, SweepJob
from evalkit.store.teaching import Teaching

MOST_ITEMS = 10
MOST_REASONS = 3
LONGEST_LINE = 400
SIMULATED = "Simulated: these scores say nothing about a real model."

_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|^[-+#>]")


def is_simulated(history: History) -> bool:
    jobs = history.read_all(SweepJob)
    return history.manifest.simulated or any(job.row.simulated for job in jobs)


def name_diff(candidate: Candidate) -> str:
    """Its path among the artifacts, without the suffix."""
    return f"lineage/{candidate.number:03}-{candidate.fate}"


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
        blocks.append(_escape(selection.describe()))
    if loop := history.read(LoopReport):
        blocks += _describe_loop(loop, candidates(history), page)
    return "\n\n".join(filter(None, blocks))


def describe_exam(exam: Exam, summary: Summary) -> str:
    cases = counted(summary.graded_cases, "case") + (f" in {exam.split}" if exam.split else "")
    counts = ", ".join(f"{n:,} {status}" for status, n in summary.counts.items() if n)
    if summary.pass_rate is None:
        return f"No case was graded{counts and f': {counts}'}."
    return f"Pass rate {rate(summary.pass_rate, summary.interval)} on {cases}: {counts}."


def note_exam(history: History, result: str) -> str:
    return f"From {_name_run(history)}. {result}"


def note_candidate(history: History, candidate: Candidate) -> str:
    lines = [f"Candidate {candidate.number} of {_name_run(history)}."]
    if candidate.score is not None:
        lines.append(f"It {_describe_scores(candidate)}.")
    if candidate.parent is None:
        return " ".join([*lines, "The loop began with it."])
    parent = history.read(Candidate, str(candidate.parent))
    scored = f", which {_describe_scores(parent)}" if parent and parent.score is not None else ""
    lines.append(f"Its parent is candidate {candidate.parent}{scored}.")
    if reasons := [f'"{_shorten(each)}"' for each in candidate.reasons]:
        lines.append(f"It was proposed to mend {listed(reasons, MOST_REASONS)}.")
    return " ".join(lines)


def _name_run(history: History) -> str:
    manifest = history.manifest
    return f'the {"simulated " if manifest.simulated else ""}run "{manifest.name}"'


def _describe_outcome(history: History, result: str) -> Iterator[str]:
    if history.end is None or history.end.message:
        yield f"**{_escape(history.end.message if history.end else 'The run was killed.')}**"
    if decision := Decision.of(history):
        yield f"**Gate: {_escape(gate_wording.headline(decision))}**"
        yield _make_list([_escape(each) for each in _list_grounds(decision)])
    elif calibration := history.read(Calibration):
        if taught := history.read(Teaching):
            yield f"**{_escape(teaching.write_headline(taught))}**"
            yield _escape(" ".join(teaching.list_grounds(taught)))
        for label, agreement in calibration.judges.items():
            yield f"**{_escape(label)}** {_escape(describe_finding(calibration, agreement))}"
    elif jobs := history.read_all(SweepJob):
        yield f"**A sweep of {counted(len(jobs), 'job')}.**"
        yield _make_list([_describe_job(job.row) for job in jobs])
    elif result:
        yield f"**{_escape(result)}**"
        if critical := history.totals(history.main).critical_failures:
            yield _escape(describe_critical(critical))


def _list_grounds(decision: Decision) -> Iterator[str]:
    """All but the headline's."""
    if decision.pass_rate:
        yield f"Pass rate {_describe_change(decision.pass_rate, decision.margin)}."
    for label, judge in decision.judges.items():
        if judge.audit and judge.pass_rate:
            yield f"By {label} (audit), {_describe_change(judge.pass_rate)}."
    yield from gate_wording.order_reasons(decision.decision, decision.reasons)[1:]
    if decision.worn_out:
        yield gate_wording.overused(decision.consulted)
    if decision.shown:
        yield gate_wording.shown(decision.shown)


def _describe_change(change: Difference, margin: float | None = None) -> str:
    return (
        f"{gate_wording.rates(change)}, {points(change.difference)} points "
        f"({change.confidence:.0%} interval {gate_wording.interval(change, margin)}): "
        f"{len(change.rose)} fixed, {len(change.fell)} broken"
    )


def _describe_loop(loop: LoopReport, lineage: Sequence[Candidate], page: str) -> Iterator[str]:
    yield f"The loop tried {counted(loop.tried, 'proposal')} and kept {loop.kept}."
    items = []
    for each in (each for each in lineage if each.fate == "kept" and each.score is not None):
        name = f"Candidate {each.number}"
        if each.diff:
            name = f"[{name}]({page}/artifacts/{name_diff(each)}.html)"
        winner = ", the winner," if each.number == loop.winner_number else ""
        items.append(f"{name}{winner} {_escape(_describe_scores(each))}.")
    yield _make_list(items[-MOST_ITEMS:])
    if loop.parting:
        yield _escape(describe_divergence(loop.parting))


def _describe_scores(candidate: Candidate) -> str:
    audit = "".join(f", {label} (audit) {score:.2f}" for label, score in candidate.audit.items())
    return (
        f"passes {percent(candidate.pass_rate or 0)} of {counted(len(candidate.cases), 'case')} "
        f"in {candidate.split}, with score {candidate.score:.2f}{audit}"
    )


def _describe_job(job: JobSummary) -> str:
    facts = [
        f"gate: {job.gate}" if job.gate else "",
        f"pass rate {rate(job.pass_rate, job.interval)}",
    ]
    return _escape(f"{job.job}: {'; '.join(filter(None, [*facts, job.stopped]))}")


def _make_list(items: Sequence[str]) -> str:
    more = [f"{len(items) - MOST_ITEMS} more are in the report."] if items[MOST_ITEMS:] else []
    return "\n".join(f"- {item}" for item in [*items[:MOST_ITEMS], *more])


def _escape(text: str) -> str:
    return escape(_shorten(text))


def _shorten(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]} ..."
