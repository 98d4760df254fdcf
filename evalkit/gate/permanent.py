"""What becomes of a case whose error no further try would mend."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evalkit.core.verdict import Attempt, Verdict
from evalkit.stats import breakage
from evalkit.stats.figures import error_causes, has_error


@dataclass(frozen=True)
class Resolved:
    """Both sides, with no permanent error left in them."""

    baseline: Sequence[Attempt]
    candidate: Sequence[Attempt]
    left_out: dict[str, str]
    counted_as_failed: dict[str, str]
    """Both hold the ids of cases, with their errors."""


def resolve(
    baseline: Sequence[Attempt],
    candidate: Sequence[Attempt],
    is_permanent: Callable[[Attempt], bool],
) -> Resolved:
    """An error of the candidate's alone is its failure, and one of the baseline's is no gain."""
    left_out = {a.case.id: _find_cause(a) for a in baseline if is_permanent(a) and has_error(a)}
    before = {(a.case.id, a.repeat): a for a in baseline if a.case.id not in left_out}
    after, failed = [], {}
    for attempt in candidate:
        if attempt.case.id in left_out:
            continue
        if is_permanent(attempt) and has_error(attempt):
            failed[attempt.case.id] = _find_cause(attempt)
            after.append(_fail(attempt, before.get((attempt.case.id, attempt.repeat), attempt)))
        else:
            after.append(attempt)
    return Resolved(list(before.values()), after, left_out, failed)


def find_broken_critical(
    baseline: Sequence[Attempt],
    candidate: Sequence[Attempt],
    is_permanent: Callable[[Attempt], bool],
) -> list[str]:
    """No critical case is left out here, and the candidate's permanent error is its failure."""
    after = [_fail(a, a) if is_permanent(a) and has_error(a) else a for a in candidate]
    return breakage.find_broken_critical(baseline, after)


def _find_cause(attempt: Attempt) -> str:
    return next(iter(error_causes([attempt])), "No reason was given.")


def _fail(attempt: Attempt, baseline: Attempt) -> Attempt:
    def fail(verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        # With the baseline's counts, or an error would pass for a fall in what is guarded.
        return {
            label: Verdict(status="failed", score=0, counts=counts.get(label, {}))
            if verdict.status == "error"
            else verdict
            for label, verdict in verdicts.items()
        }

    counts = {label: verdict.counts for label, verdict in baseline.every_verdict.items()}
    return attempt.model_copy(
        update={"verdicts": fail(attempt.verdicts), "audit": fail(attempt.audit)}
    )
