"""A loop's lineage in MLflow: a chart, a table of all proposals, and a run for each kept one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from evalkit._util.phrases import counted, listed, percent
from evalkit.loop.edit_wording import describe_change, describe_evidence, describe_pruning
from evalkit.loop.record import Candidate, KeptEdit, LoopReport, UndoneEdit, candidates
from evalkit.mlflow import description, figures
from evalkit.stats.totals import Totals
from evalkit.store.history import History

if TYPE_CHECKING:
    from evalkit.mlflow.target import Target

MOST_REASONS = 3
MOST_TRACES = 50
"""The size of each kept candidate's sample, since a loop may keep many."""


def log_step(target: Target, candidate: Candidate, history: History) -> None:
    """Its scores as a step of the loop's run, and its diff as files."""
    # A dropped candidate may have run on other cases, so it stays off the kept ones' line.
    line = "loop" if candidate.fate == "kept" else "loop/dropped"
    metrics = {
        "score": candidate.score,
        "pass_rate": candidate.pass_rate,
        **{f"judge/{label}": score for label, score in candidate.judges.items()},
        **{f"audit/{label}": score for label, score in candidate.audit.items()},
        **{f"count/{name}": total for name, total in candidate.counts.items()},
    }
    named = {f"{line}/{name}": value for name, value in metrics.items()}
    at_ms, measure = _find_time(target, candidate), target.store.measure
    target.parts.send("the scores", measure, target.run_id, named, at_ms, step=candidate.number)
    stem = _name_diff(candidate)
    target.parts.send("the diffs", _log_diff, target, target.run_id, stem, candidate, history)


def log_kept(target: Target, candidate: Candidate, history: History) -> dict[str, str]:
    """Makes a child run show a kept candidate. Returns the links to its traces."""
    store, send, number = target.store, target.parts.send, candidate.number
    run_id = target.open_child(f"candidate-{number}", f"candidate {number}", number + 1)
    tags = {"evalkit.candidate": number, "evalkit.candidate.parent": candidate.parent}
    send("the tags", store.replace_tags, run_id, tags)
    if exam := history.exams.get(candidate.exam or ""):
        scored = (each for each in history.stream(exam) if each.case.id in candidate.cases)
        changes = {"fixed": len(candidate.fixed), "broken": len(candidate.broken)}
        metrics = figures.exam_metrics(Totals(scored, len(exam.skipped_attempts))) | changes
        send("the scores", store.measure, run_id, metrics, _find_time(target, candidate))
    store.client.set_terminated(run_id, "FINISHED", target.started_ms + number + 1)
    note = _note_candidate(history, candidate)
    send("the description", store.set_description, run_id, description.escape(note))
    send("the diffs", _log_diff, target, run_id, "change", candidate, history)
    target.link_prompts(run_id, candidate.instructions, note)
    if exam is None:
        return {}
    send("the tables", store.tables, run_id, {"scores.json": figures.score_rows(history, [exam])})
    target.link_cases(run_id, exam)
    most = target.options.traces
    tracer = target.open_exam(run_id, exam, most and min(most, MOST_TRACES))
    for case in candidate.cases:
        if attempt := history.attempt(exam, case, 0):
            tracer.add(attempt)
    tracer.drop_replaced()
    send("the tags", store.replace_tags, run_id, {"evalkit.traces": tracer.remark})
    return tracer.links


def rows(history: History) -> list[dict[str, Any]]:
    """A row for every proposal, kept or not."""
    return [
        {
            "candidate": each.number,
            **each.model_dump(include={"parent", "fate", "why", "split", "score", "pass_rate"}),
            "cases": len(each.cases),
            "judges": ", ".join(f"{label} {n:.3f}" for label, n in each.judges.items()),
            "audit": ", ".join(f"{label} {n:.3f}" for label, n in each.audit.items()),
            "fixed": ", ".join(each.fixed),
            "broken": ", ".join(each.broken),
            "audit broken": "; ".join(
                f"{n}: {', '.join(e)}" for n, e in each.audit_broken.items() if e
            ),
            "reasons": "\n".join(each.reasons),
            "remarks": "\n".join(each.remarks),
            "diff": each.diff,
        }
        for each in candidates(history)
    ]


def list_edits(edits: Sequence[KeptEdit | UndoneEdit]) -> list[dict[str, Any]]:
    return [
        {
            **each.model_dump(include={"text", "old", "new"}),
            "fate": "kept" if isinstance(each, KeptEdit) else "undone",
            "why": describe_evidence(each),
        }
        for each in edits
    ]


def describe_loop(loop: LoopReport, lineage: Sequence[Candidate], page: str) -> Iterator[str]:
    """In Markdown."""
    yield description.quote(loop.describe())
    items = []
    for each in (each for each in lineage if each.fate == "kept" and each.score is not None):
        name = f"Candidate {each.number}"
        if each.diff:
            name = f"[{name}]({page}/artifacts/{_name_diff(each)}.html)"
        winner = ", the winner," if each.number == loop.winner_number else ""
        items.append(f"{name}{winner} {description.quote(_describe_scores(each))}.")
    yield description.make_list(items[-description.MOST_ITEMS :])
    if loop.pruning:
        yield describe_pruning(loop.pruning, len(loop.edits))
        changes = ((f"{e.text} {describe_change(e)}", describe_evidence(e)) for e in loop.edits)
        yield description.make_list([": ".join(map(description.quote, each)) for each in changes])


def _note_candidate(history: History, candidate: Candidate) -> str:
    lines = [f"Candidate {candidate.number} of {description.name_run(history)}."]
    if candidate.score is not None:
        lines.append(f"It {_describe_scores(candidate)}.")
    if candidate.parent is None:
        return " ".join([*lines, "The loop began with it."])
    parent = history.read(Candidate, str(candidate.parent))
    scored = f", which {_describe_scores(parent)}" if parent and parent.score is not None else ""
    lines.append(f"Its parent is candidate {candidate.parent}{scored}.")
    if reasons := [f'"{description.shorten(each)}"' for each in candidate.reasons]:
        lines.append(f"It was proposed to mend {listed(reasons, MOST_REASONS)}.")
    return " ".join(lines)


def _describe_scores(candidate: Candidate) -> str:
    audit = "".join(f", {label} (audit) {score:.2f}" for label, score in candidate.audit.items())
    return (
        f"passes {percent(candidate.pass_rate or 0)} of {counted(len(candidate.cases), 'case')} "
        f"in {candidate.split}, with score {candidate.score:.2f}{audit}"
    )


def _name_diff(candidate: Candidate) -> str:
    """Its path among the artifacts, without the suffix."""
    return f"lineage/{candidate.number:03}-{candidate.fate}"


def _find_time(target: Target, candidate: Candidate) -> int:
    """Lines carry no time, and a repeated upload must give each point the same one."""
    return target.started_ms + candidate.number


def _log_diff(
    target: Target, run_id: str, stem: str, candidate: Candidate, history: History
) -> None:
    """For programs, and as a page, since MLflow's viewer opens no `.diff`."""
    if not candidate.diff:
        return
    from evalkit.reports.html import diff  # only a loop need wait for Jinja

    target.store.client.log_text(run_id, candidate.diff + "\n", f"{stem}.diff")
    title = f"Candidate {candidate.number} ({candidate.fate}), from candidate {candidate.parent}"
    if parent := history.read(Candidate, str(candidate.parent)):
        page = diff.page(title, parent.instructions, candidate.instructions)
        target.store.client.log_text(run_id, page, f"{stem}.html")
