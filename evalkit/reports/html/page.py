"""The whole page: the answer first, then the cases, then how they were run."""

from collections.abc import Iterator
from itertools import chain, pairwise

from markupsafe import Markup

from evalkit._util.options import flattened
from evalkit.core.expectations import describe_unchecked
from evalkit.core.verdict import Attempt
from evalkit.parts.section import RESERVED_NAMES
from evalkit.reports import latency
from evalkit.reports.causes import Causes
from evalkit.reports.coverage import tabulate_coverage
from evalkit.reports.html import cases
from evalkit.reports.html.attempt import AttemptView
from evalkit.reports.html.markup import Wrap, document, link_case, link_report, render
from evalkit.reports.scoreboard import (
    describe_answers,
    describe_conversations,
    describe_stubbed,
    describe_usage,
)
from evalkit.reports.sections import Content, list_bundled, list_contents, list_warnings
from evalkit.reports.trend import find_trend, list_flipping
from evalkit.reports.wrong_steps import tabulate_wrong_steps
from evalkit.stats.latency import Latency
from evalkit.stats.summary import Summary
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import Exam, Selection
from evalkit.store.result import RunResult
from evalkit.store.run_ref import RunRef
from evalkit.store.sweep import SweepJob

_SLOT = Markup("<!-- cases -->")

MOST_FLIPPING = 30


def page(
    folder: RunFolder, history: History, result: RunResult | None, wrap: Wrap = document
) -> str:
    """`result` is that of the run's main exam, if it has one."""
    return "".join(list_pieces(folder, history, result, wrap))


def list_pieces(
    folder: RunFolder, history: History, result: RunResult | None, wrap: Wrap = document
) -> Iterator[str]:
    """The page, in pieces that can be written one by one."""
    manifest, exam, ref = history.manifest, history.main, RunRef.read(folder)
    if exam and result and (exam.cases or exam.skipped):
        answer, listing, appendix = _exam(history, exam, result.summary, ref)
    else:
        answer, listing, appendix = Markup(), _sample(history, ref), Markup()
    bundled = list_bundled(history)
    leads = list(filter(None, (each.render(ref) for each in bundled if each.leads)))
    body = render(
        "page.html",
        stopped=history.end.message if history.end else "The run did not reach its end.",
        warnings=list_warnings(history),
        sections=[
            _selection(history),
            *leads[:1],
            _unchecked(exam),
            *leads[1:],
            answer,
            _plain_sections(history, {topic for each in bundled for topic in each.topics}),
            *(each.render(ref) for each in bundled if not each.leads),
        ],
        appendix=[_render_trend(folder, result) if result else Markup(), appendix],
        listing=listing,
        slot=_SLOT,
        instructions=exam.instructions if exam else {},
        facts=_facts(history),
        mlflow_url=ref.url if ref else None,
        page=cases.PAGE,
        config=flattened(manifest.config),
    )
    simulated = manifest.simulated or any(job.row.simulated for job in history.read_all(SweepJob))
    frame = wrap(manifest.name, body, simulated=simulated, created=manifest.created)
    # The rows can be megabytes, so they are not copied through each template.
    before, _, after = frame.partition(_SLOT)
    return chain([before], listing.rows, [after])


def _render_trend(folder: RunFolder, own: RunResult) -> Markup:
    """Each run's pass rate and cost, and the cases that flip."""
    if not own.is_whole or len(runs := find_trend(folder, own)) < 2:
        return Markup()
    changed = [run.list_changes(before) for before, run in pairwise(runs)]
    flipping = list_flipping(runs)
    return render(
        "trend.html",
        runs=runs,
        changed=[[], *changed],
        places=[f"{(n + 0.5) / len(runs):.2%}" for n in range(len(runs))],
        flipping=flipping[:MOST_FLIPPING],
        flipped=len(flipping),
        simulated=folder.manifest.simulated,
        link_case=link_case,
        link_report=link_report,
    )


def _unchecked(exam: Exam | None) -> Markup:
    if not (exam and exam.unchecked):
        return Markup()
    return render("unchecked.html", notice=describe_unchecked(exam.unchecked))


def _selection(history: History) -> Markup:
    if not (found := history.read(Selection)):
        return Markup()
    return Markup('<p class="notice"><b>A selection.</b> {}</p>').format(found.describe())


def _plain_sections(history: History, shown: set[str]) -> Markup:
    """Those with no HTML of their own, and the notes of any whose plugin is gone."""
    contents = {
        topic: Content(topic, note, [], {})
        for topic, note in history.sections.items()
        if topic not in shown and topic not in RESERVED_NAMES
    }
    contents |= {each.name: each for each in list_contents(history)}
    return render("notes.html", contents=contents.values()) if contents else Markup()


def _exam(
    history: History, exam: Exam, summary: Summary, ref: RunRef | None
) -> tuple[Markup, cases.Listing, Markup]:
    """What comes before its cases, the cases, and what comes after them."""
    totals, causes = history.totals(exam), Causes.of(history, exam)
    numbers = {cause: str(n) for n, cause in enumerate(causes.list_commonest())}
    answer = render(
        "answer.html",
        exam=exam,
        summary=summary,
        simulated=history.manifest.simulated,
        causes=causes,
        numbers=numbers,
        errors=totals.error_causes.most_common(3),
        conversations=describe_conversations(totals.conversations, history.total_usage.currency),
        stubbed=describe_stubbed(totals.sources),
        unfinished=len(exam.cases) * exam.repeats - len(totals.outlines),
    )
    answer = cases.render_critical(totals.critical_failures) + answer
    groups = render("notes.html", contents=tabulate_wrong_steps(totals.wrong_steps))
    groups += cases.render_tags(totals.tags)
    appendix = render("notes.html", contents=tabulate_coverage(totals.coverage))
    if not history.manifest.simulated:
        appendix += _latency(totals.latency)
    if totals.conversations.summarise():  # they are read first, and counted after
        appendix = groups + appendix
    else:
        answer += groups

    def name_causes(attempt: Attempt) -> list[str]:
        return sorted(numbers[cause] for cause in causes.find(attempt) if cause in numbers)

    view = AttemptView(history.manifest.config, exam.id, ref)
    return answer, cases.listing(history, exam, view, name_causes), appendix


def _latency(measured: Latency) -> Markup:
    if not (timings := latency.list_timings(measured)):
        return Markup()
    return render(
        "latency.html",
        rows=[latency.format_row(*each) for each in timings],
        untimed=latency.UNTIMED if any(each.untimed for _, each in timings) else "",
    )


def _sample(history: History, ref: RunRef | None) -> cases.Listing:
    """A run with no pass rate, such as a large harvest, may still have kept attempts to look at."""
    if len(history.exams) != 1 or history.main:
        return cases.Listing()
    [exam] = history.exams.values()
    view = AttemptView(history.manifest.config, exam.id, ref)
    listing = cases.listing(history, exam, view)
    listing.remarks.insert(0, f"This run has no pass rate. What it kept: {exam.name}.")
    return listing


def _facts(history: History) -> dict[str, object]:
    manifest = history.manifest
    facts: dict[str, object] = {"Run": manifest.id, "Judges the transcripts of": manifest.source}
    for model in manifest.models:
        peers = [each for each in manifest.models if each.role == model.role]
        names = (f"{each.name} {each.address}".strip() for each in peers)
        facts[f"Model ({model.role})"] = ", ".join(names)
    for role, usage in history.usage.items():
        facts[f"Usage ({role})"] = describe_usage(usage)
        facts[f"Answered by ({role})"] = describe_answers(usage)
    facts["Commit"] = manifest.commit
    facts["Versions"] = ", ".join(map(" ".join, manifest.versions.items()))
    return {name: value for name, value in facts.items() if value}
