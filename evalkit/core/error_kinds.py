"""Tells the errors that another try may mend from those that it will not."""

from collections.abc import Iterable

from evalkit._util.errors import ErrorKind, ProviderError
from evalkit.core.transcript import MISSING_STUB
from evalkit.core.verdict import Attempt, Verdict

PERMANENT: frozenset[ErrorKind | None] = frozenset({"refused", "recurred"})


def list_kinds(verdicts: Iterable[Verdict]) -> set[ErrorKind | None]:
    return {each.error_kind for each in verdicts if each.status == "error"}


def is_permanent(attempt: Attempt) -> bool:
    """Whether it has errors, and none that another try may mend."""
    kinds = list_kinds(attempt.every_verdict.values())
    return bool(kinds) and kinds <= PERMANENT


def classify(attempt: Attempt, failure: Exception | None, earlier: Attempt | None) -> None:
    """Sets the kind of each of its errors.

    `failure` is that of the model call which ended it, and `earlier` its try before a resume.
    """
    transcript = attempt.transcript
    same_stage = earlier and bool(earlier.transcript.error) == bool(transcript.error)
    before = earlier.every_verdict if earlier and same_stage else {}
    for label, verdict in attempt.every_verdict.items():
        if verdict.status != "error":
            continue
        if transcript.crash and transcript.crash.type == MISSING_STUB:
            verdict.error_kind = "refused"
        elif transcript.error and isinstance(failure, ProviderError):
            verdict.error_kind = failure.kind
        old = before.get(label)
        if old and old.status == "error" and old.error_kind != "outage":
            verdict.error_kind = verdict.error_kind or "recurred"
