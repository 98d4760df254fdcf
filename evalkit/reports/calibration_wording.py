"""A calibration's finding in words."""

from evalkit._util.phrases import counted
from evalkit.store.calibration import Agreement, Calibration


def verdict_on(calibration: Calibration, agreement: Agreement) -> str:
    """The finding in words, to follow the judge's name."""
    truth = calibration.truth
    cases = counted(agreement.cases, "case")
    cases += ", simulated" if calibration.simulated else ""
    if agreement.kappa is None or agreement.interval is None or agreement.finding == "unknown":
        kappa = "is undefined" if agreement.kappa is None else "is 0 whatever the judge does"
        return (
            f"could not be measured against {truth} ({cases}): without both right and wrong "
            f"answers, kappa {kappa}. Calibrate it on a run that has both."
        )
    low, high = agreement.interval
    figures = f"kappa {agreement.kappa:.2f}, 95% interval {low:.2f} to {high:.2f}, {cases}"
    if agreement.finding == "chance":
        return f"agrees with {truth} no better than chance ({figures})."
    if agreement.finding == "unproven":
        return (
            f"may agree with {truth} no better than chance ({figures}). Calibrate it on more cases."
        )
    return f"agrees with {truth} better than chance ({figures})."
