"""The gate's decision, with the figures and the change that it is about."""

from markupsafe import Markup

from evalkit.reports.html.diff import changes
from evalkit.reports.html.markup import render
from evalkit.store.history import History


def section(history: History) -> Markup:
    if "gate" not in history.sections:
        return Markup()
    # Not at the top: a plain exam's report need not wait for the gate's package.
    from evalkit.reports import gate_wording
    from evalkit.store import holdout_usage
    from evalkit.store.gate import Decision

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
        worn_out=holdout_usage.warning(decision.consulted) if decision.worn_out else "",
        changes=changes(baseline, candidate),
    )
