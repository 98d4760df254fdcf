"""A run's notes on the page: the gate's decision, a calibration, and whatever else was noted."""

from markupsafe import Markup

from evalkit.reports import flips, gate_wording, usage_change
from evalkit.reports.calibration import describe_finding
from evalkit.reports.html import changed, diff, teaching
from evalkit.reports.html.markup import render
from evalkit.reports.sections import Content, list_contents
from evalkit.store.calibration import Calibration
from evalkit.store.gate import Decision
from evalkit.store.history import History
from evalkit.store.run_ref import RunRef
from evalkit.store.selection import Selection

_SHOWN_ELSEWHERE = ("gate", "loop", "calibration", "teaching", "counts", "selection")


def gate(history: History) -> Markup:
    if not (decision := Decision.of(history)):
        return Markup()
    baseline, candidate = (side.exam.instructions for side in flips.list_sides(decision, history))
    return render(
        "gate.html",
        gate=decision,
        simulated=history.manifest.simulated,
        wording=gate_wording,
        usage_change=usage_change,
        judges=flips.of_decision(decision),
        diff=diff.section(baseline, candidate),
    )


def changed_cases(history: History, ref: RunRef | None) -> Markup:
    if not (decision := Decision.of(history)):
        return Markup()
    sides = flips.list_sides(decision, history)
    return changed.section(flips.of_decision(decision), sides, (ref, ref))


def calibration(history: History) -> Markup:
    if not (found := history.read(Calibration)):
        return Markup()
    measured = render("calibration.html", calibration=found, describe_finding=describe_finding)
    return teaching.section(history) + measured


def selection(history: History) -> Markup:
    if not (found := history.read(Selection)):
        return Markup()
    return Markup('<p class="notice"><b>A selection.</b> {}</p>').format(found.describe())


def others(history: History) -> Markup:
    """The plain sections, and the notes of any whose plugin is no longer installed."""
    contents = {
        topic: Content(topic, note, [], {})
        for topic, note in history.sections.items()
        if topic not in _SHOWN_ELSEWHERE
    }
    contents |= {each.name: each for each in list_contents(history)}
    return render("notes.html", contents=contents.values()) if contents else Markup()
