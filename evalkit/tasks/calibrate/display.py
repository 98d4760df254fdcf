"""A calibration in words, and in the terminal."""

import textwrap

from evalkit._util import terminal
from evalkit._util.phrases import counted, signed
from evalkit.reports.scoreboard import rate
from evalkit.tasks.calibrate.record import Agreement, Calibration

_KINDS = {"right_failed": "right, but failed", "wrong_passed": "wrong, but passed"}
_LEFT_OUT = {
    "error": "ended in error",
    "skipped": "skipped or unlabelled",
    "fault": "broke down before any judge was asked",
}


def describe_finding(calibration: Calibration, agreement: Agreement) -> str:
    """The finding in words, to follow the judge's name."""
    truth = calibration.truth
    cases = counted(agreement.cases, "case")
    cases += f" and {agreement.folded:,} more folded in as copies" if agreement.folded else ""
    cases += ", simulated" if calibration.simulated else ""
    if agreement.kappa is None or agreement.interval is None or agreement.finding == "unknown":
        kappa = "is undefined" if agreement.kappa is None else "is 0 whatever the judge does"
        return (
            f"could not be measured against {truth} ({cases}): without both right and wrong "
            f"answers, kappa {kappa}. Calibrate it on a run that has both."
        )
    low, high = (signed(end).lstrip("+") for end in agreement.interval)
    figures = f"kappa {agreement.kappa:.2f}, 95% interval {low} to {high}, {cases}"
    if agreement.finding == "chance":
        return f"agrees with {truth} no better than chance ({figures})."
    if agreement.finding == "unproven":
        return (
            f"may agree with {truth} no better than chance ({figures}). Calibrate it on more cases."
        )
    return f"agrees with {truth} better than chance ({figures})."


def show(calibration: Calibration) -> None:
    for label, agreement in calibration.judges.items():
        table = agreement.confusion
        colour = "green" if agreement.finding == "above_chance" else "yellow"
        terminal.say()
        terminal.say(f"{label} {describe_finding(calibration, agreement)}", f"bold {colour}")
        terminal.say()
        terminal.table(
            ["attempts", f"{label} passed", f"{label} failed"],
            [
                ["right", table.right_passed, table.right_failed],
                ["wrong", table.wrong_passed, table.wrong_failed],
            ],
        )
        terminal.say()
        if apart := [f"{n} {_LEFT_OUT[why]}" for why, n in agreement.left_out.items() if n]:
            terminal.say(f"Left out: {', '.join(apart)}.", "yellow")
        if steady := agreement.steadiness:
            terminal.say(
                f"Asked again, it changed its mind on {steady.changed} of {steady.answers} "
                f"answers: {rate(steady.rate, steady.interval)}."
            )
        _show_disagreements(label, agreement)


def _show_disagreements(label: str, agreement: Agreement) -> None:
    rows = [
        [
            f"{each.id} #{each.repeat + 1}" if each.repeat else each.id,
            f"{_KINDS[each.kind]}\nscore {each.score:.2f}",
            "\n".join(
                f"{who}: {textwrap.shorten(text, 200, placeholder=' ...')}"
                for who, text in (
                    ("answer", each.response),
                    (label, " ".join(each.reasons)),
                    ("truth", " ".join(each.truth_reasons)),
                )
                if text
            ),
        ]
        for each in agreement.disagreements
    ]
    if rows:
        terminal.say("The worst disagreements:")
        terminal.say()
        terminal.table(["case", "mistake", "why"], rows)
