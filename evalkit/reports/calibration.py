"""A calibration in the terminal."""

import textwrap

from evalkit._util import terminal
from evalkit.reports.calibration_wording import verdict_on
from evalkit.reports.scoreboard import rate
from evalkit.store.calibration import Agreement, Calibration

_KINDS = {"right_failed": "right, but failed", "wrong_passed": "wrong, but passed"}
_LEFT_OUT = {
    "error": "ended in error",
    "skipped": "skipped or unlabelled",
    "fault": "broke down before any judge was asked",
}


def show(calibration: Calibration) -> None:
    for label, agreement in calibration.judges.items():
        table = agreement.confusion
        colour = "green" if agreement.finding == "above_chance" else "yellow"
        terminal.say()
        terminal.say(f"{label} {verdict_on(calibration, agreement)}", f"bold {colour}")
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
