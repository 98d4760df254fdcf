"""The whole page: the answer first, then whatever else the run holds, then its cases."""

from markupsafe import Markup

from evalkit._util.options import flattened
from evalkit.core.figures import error_causes
from evalkit.reports.html import cases, causes, loop, notes, sweep, tags
from evalkit.reports.html.markup import document, render
from evalkit.reports.scoreboard import describe_answers, describe_usage
from evalkit.reports.stubbed import describe_stubbed
from evalkit.store.history import History, summarise_exam
from evalkit.store.records import Exam
from evalkit.store.sweep import SweepJob

_SLOT = Markup("<!-- cases -->")


def page(history: History) -> str:
    manifest, exam = history.manifest, history.main
    answer, listing = _exam(history, exam) if exam else (Markup(), _sample(history))
    body = render(
        "page.html",
        stopped=history.end.message if history.end else "The run did not reach its end.",
        sections=[
            notes.selection(history),
            notes.gate(history),
            notes.calibration(history),
            answer,
            notes.others(history),
            loop.section(history),
            sweep.section(history),
        ],
        listing=listing,
        slot=_SLOT,
        instructions=exam.instructions if exam else {},
        facts=_facts(history),
        config=flattened(manifest.config),
    )
    simulated = manifest.simulated or any(job.row.simulated for job in history.read_all(SweepJob))
    frame = document(manifest.name, body, simulated=simulated, created=manifest.created)
    # The rows can be megabytes, so they are copied once and not through each template.
    before, _, after = frame.partition(_SLOT)
    return "".join([before, *listing.rows, after])


def _exam(history: History, exam: Exam) -> tuple[Markup, cases.Listing]:
    attempts = history.attempts(exam)
    summary = summarise_exam(exam, attempts)
    found = causes.commonest(attempts)
    errors = error_causes(attempts)
    answer = render(
        "answer.html",
        exam=exam,
        summary=summary,
        simulated=history.manifest.simulated,
        causes=found,
        errors=errors.most_common(3),
        stubbed=describe_stubbed(attempts),
        unfinished=len(exam.cases) * exam.repeats - len(attempts),
    )
    answer = tags.critical(attempts) + answer + tags.section(attempts)
    return answer, cases.listing(history.manifest.config, exam, attempts, found)


def _sample(history: History) -> cases.Listing:
    """A run with no pass rate, such as a large harvest, may still have kept attempts to look at."""
    if len(history.exams) != 1:
        return cases.Listing()
    [exam] = history.exams.values()
    listing = cases.listing(history.manifest.config, exam, history.attempts(exam), [])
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
