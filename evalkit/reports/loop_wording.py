"""A loop in words, for the terminal and the page alike."""

from evalkit.store.lineage import Divergence


def describe_divergence(step: Divergence) -> str:
    return (
        f"Judges and audit diverge at candidate {step.candidate}: since candidate {step.since} "
        f"the judges' score rose from {step.proxy[0]:.2f} to {step.proxy[1]:.2f}, while "
        f"{step.judge} (audit) fell from {step.truth[0]:.2f} to {step.truth[1]:.2f}."
    )
