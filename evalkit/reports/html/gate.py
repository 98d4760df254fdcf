"""The gate's decision, with the figures and the change that it is about."""

from markupsafe import Markup

from evalkit.reports import gate_wording
from evalkit.reports.html.diff import changes
from evalkit.reports.html.markup import render
from evalkit.store.gate import Decision
from evalkit.store.history import History


def section(history: History) -> Markup:
    if not (decision := Decision.of(history)):
        return Markup()
    baseline, candidate = (
        history.exams[each].instructions
        for each in (decision.baseline_exam, decision.candidate_exam)
    )
    return render(
        "gate.html",
        gate=decision,
        simulated=history.manifest.simulated,
        wording=gate_wording,
        changes=changes(baseline, candidate),
    )
