"""The other sections of a run's JSON report: a calibration, and whatever a task or plugin noted."""

from markupsafe import Markup

from evalkit.reports.calibration_wording import verdict_on
from evalkit.reports.html.markup import render
from evalkit.store.calibration import Calibration
from evalkit.store.history import History

_SHOWN_ELSEWHERE = ("gate", "loop", "calibration", "counts")


def calibration(history: History) -> Markup:
    if not (found := history.read(Calibration)):
        return Markup()
    return render("calibration.html", calibration=found, verdict_on=verdict_on)


def others(history: History) -> Markup:
    notes = {key: note for key, note in history.sections.items() if key not in _SHOWN_ELSEWHERE}
    return render("notes.html", notes=notes) if notes else Markup()
