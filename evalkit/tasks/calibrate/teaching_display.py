"""The teaching of a judge in words, as MLflow's metrics, and in the terminal."""

import shlex
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.phrases import counted, percent, points
from evalkit.reports import diff
from evalkit.reports.word_diff import Changes, find_changes
from evalkit.tasks.calibrate.teaching_record import Teaching

FINDINGS = {
    "better": "better",
    "worse": "worse",
    "unproven": "not proven",
    "not_rewritten": "none was written",
}
HEADERS = ["rubric", "agreement", "kappa", "right, but failed", "wrong, but passed"]

_COLOURS = {"better": "green", "worse": "red"}


def write_headline(teaching: Teaching) -> str:
    return f"New rubric{' (simulated)' if teaching.simulated else ''}: {FINDINGS[teaching.finding]}"


def list_grounds(teaching: Teaching) -> list[str]:
    lines = [teaching.reason]
    if change := teaching.agreement:
        low, high = map(points, change.interval)
        lines.insert(
            0,
            f"The coach had {counted(len(teaching.taught_on), 'case')} to learn from. On "
            f"{counted(change.cases, 'held-out case')}, agreement went from "
            f"{percent(change.before)} to {percent(change.after)}: {points(change.difference)} "
            f"points ({change.confidence:.0%} interval {low} to {high}).",
        )
    if teaching.left_out:
        lines.append(f"Left out for an error: {counted(teaching.left_out, 'held-out answer')}.")
    if teaching.tried_before:
        lines.append(
            f"These labels have already tested {counted(teaching.tried_before, 'other rewrite')}. "
            "Each further try makes a lucky result likelier, so label new cases to be sure."
        )
    return lines


def list_rows(teaching: Teaching) -> list[list[str]]:
    """Under `HEADERS`, for the held-out answers."""
    if not (teaching.agreement and teaching.before and teaching.after):
        return []
    return [
        [
            name,
            percent(share),
            "undefined" if side.kappa is None else f"{side.kappa:.2f}",
            str(side.confusion.right_failed),
            str(side.confusion.wrong_passed),
        ]
        for name, share, side in (
            ("old", teaching.agreement.before, teaching.before),
            ("new", teaching.agreement.after, teaching.after),
        )
    ]


def list_metrics(teaching: Teaching) -> dict[str, float | None]:
    if not (teaching.agreement and teaching.before and teaching.after):
        return {}
    change = teaching.agreement
    figures = {
        "agreement_before": change.before,
        "agreement_after": change.after,
        "difference": change.difference,
        "difference_low": change.interval[0],
        "difference_high": change.interval[1],
        "kappa_before": teaching.before.kappa,
        "kappa_after": teaching.after.kappa,
    }
    return {f"teaching/{name}": value for name, value in figures.items()}


def find_rubric_changes(teaching: Teaching) -> Changes:
    old, new = (
        {"the judge": "\n".join(f"{name}: {text}" for name, text in criteria.items())}
        for criteria in (teaching.old_rubric, teaching.new_rubric)
    )
    return find_changes(old, new)


def show(teaching: Teaching, folder: Path) -> None:
    terminal.say()
    terminal.say(write_headline(teaching), f"bold {_COLOURS.get(teaching.finding, 'yellow')}")
    for line in list_grounds(teaching):
        terminal.say(f"  {line}")
    if rows := list_rows(teaching):
        terminal.say()
        terminal.table(HEADERS, rows)
    if teaching.file:
        terminal.say()
        diff.show(find_rubric_changes(teaching), lambda: "the HTML report")
        option = shlex.quote(f"judge.rubric.file={folder / teaching.file}")
        use = "To use the new one" if teaching.finding == "better" else "To use it all the same"
        terminal.say(f"Your rubric is unchanged. {use}: {option}")
