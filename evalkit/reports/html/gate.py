"""The gate's decision, with the figures and the change that it is about."""

from markupsafe import Markup

from evalkit.history import History
from evalkit.reports.html.diff import changes
from evalkit.reports.html.markup import render


def section(history: History) -> Markup:
    if "gate" not in history.sections:
        return Markup()
    # Not at the top: a plain exam's report need not wait for the gate's package.
    from evalkit.gate import wear, wording
    from evalkit.gate.decision import Decision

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
        wording=wording,
        worn_out=wear.warning(decision.consulted) if decision.worn_out else "",
        changes=changes(baseline, candidate),
    )
