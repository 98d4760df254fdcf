"""A loop in the terminal: each proposal as it comes, then the kept candidates."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.phrases import listed, percent
from evalkit.loop.record import Candidate, LoopReport
from evalkit.reports import diff
from evalkit.reports.console import shortest
from evalkit.reports.word_diff import find_changes
from evalkit.store.folder import RunFolder

MOST_CASES = 8

_STYLES = {"kept": "bold green", "dropped": "", "refused": "yellow"}


def show_plan(texts: Iterable[str], plan: str, gate_attempts: int, warnings: Iterable[str]) -> None:
    for warning in warnings:
        terminal.warn(warning)
    terminal.say(f"Rewriting: {', '.join(texts)}")
    if plan:
        terminal.say(plan)
    terminal.say(
        f"Then the gate checks the winner on the test cases, in up to {gate_attempts} more."
    )
    terminal.say()


def show_proposal(candidate: Candidate, parent: Candidate, folder: RunFolder) -> None:
    terminal.say()
    terminal.say(f"Candidate {candidate.number}, from {parent.number}", "bold")
    changes = find_changes(parent.instructions, candidate.instructions)
    name = f"diffs/candidate-{candidate.number}.txt"
    diff.show(changes, lambda: shortest(folder.write(name, diff.as_text(changes) + "\n")))
    for remark in candidate.remarks:
        terminal.say(remark, "yellow")


def show_result(candidate: Candidate, *, simulated: bool) -> None:
    title = f"Candidate {candidate.number} {candidate.fate}" if candidate.number else "The start"
    facts = [candidate.why] if candidate.why else []
    if candidate.score is not None:
        facts.append(
            f"{'simulated ' if simulated else ''}score {candidate.score:.2f}, "
            f"passes {percent(candidate.pass_rate or 0)} "
            f"of {len(candidate.cases)} in {candidate.split}"
        )
    facts += [f"{label} (audit) {score:.2f}" for label, score in candidate.audit.items()]
    if facts:
        terminal.say(f"{title}: {'; '.join(facts)}", _STYLES[candidate.fate])
    for verb, judges, cases in candidate.list_flips():
        line = f"  By {judges}, it {verb} {len(cases):,}: {listed(cases, MOST_CASES)}"
        terminal.say(line, "red" if verb == "broke" else "")


def show_kept(lineage: Sequence[Candidate], report: LoopReport, *, simulated: bool) -> None:
    """The kept candidates: what the judges made of each, beside what the audit did."""
    kept = [each for each in lineage if each.fate == "kept" and each.score is not None]
    if len(kept) < 2:
        return
    judges, audit, counts = (
        list(dict.fromkeys(name for each in kept for name in getattr(each, field)))
        for field in ("judges", "audit", "counts")
    )
    headers = [*judges, *(f"{label} (audit)" for label in audit)]
    headers += [name.rpartition("/")[2].replace("_", " ") for name in counts]
    rows = [
        [
            f"{each.number}{' (winner)' if each.number == report.winner_number else ''}",
            percent(each.pass_rate or 0),
            *(_score((each.judges | each.audit).get(label)) for label in (*judges, *audit)),
            *(each.counts.get(name, "") for name in counts),
        ]
        for each in kept
    ]
    terminal.say()
    if report.parting:
        terminal.say(report.parting.describe(), "bold red")
    terminal.say(f"Kept candidates on {kept[0].split}{' (simulated)' if simulated else ''}", "bold")
    terminal.table(["candidate", "passes", *headers], rows)
    if audit and not report.parting:
        terminal.say("The audit agrees: its score never fell where the judges' score rose.")


def show_ending(report: LoopReport) -> None:
    terminal.say()
    terminal.say(report.describe())
    if report.left_out:
        terminal.warn(f"Left out of every score: {listed(list(report.left_out), MOST_CASES)}.")


def show_winner(report: LoopReport, path: Path) -> None:
    who = f"candidate {report.winner_number}" if report.winner_number else "the start, unchanged"
    if report.edits and report.pruning and report.pruning.undone:
        who += ", pruned"
    terminal.say(f"Winner ({who}): {shortest(path)}")


def show_unchanged() -> None:
    terminal.say("Winner: the start, unchanged.")


def show_stop(why: str) -> None:
    terminal.complain(why)


def warn_left_out(case: str, why: str) -> None:
    terminal.warn(f"The loop leaves out {case}, which always ends in error: {why}")


def warn_at_start(fact: str) -> None:
    terminal.warn(f"At the start, {fact}.")


def warn_static_stays(agent: str, name: str | None) -> None:
    """`name` is what `loop.agents` would take for it, if it can be rewritten."""
    how = f" To rewrite it, add {name} to loop.agents." if name else ""
    terminal.warn(f"The static_instruction of {agent} stays as it is.{how}")


def warn_tool_unplanned(name: str) -> None:
    terminal.warn(f"loop.tools: {name!r} is left out of this plan, which asks no toolset.")


def _score(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"
