"""Why attempts fail, in groups."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.core.verdict import Attempt, Verdict

MOST_CAUSES = 5

_PARTICULARS = re.compile(r"[(;\n]|\.(?:\s|$)")
_FIGURE = re.compile(r"\S*\d\S*")


@dataclass(frozen=True)
class Cause:
    judge: str
    name: str
    attempts: int
    example: str


def commonest(attempts: Sequence[Attempt]) -> list[Cause]:
    tally: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for attempt in attempts:
        for key, example in causes_of(attempt).items():
            tally[key] += 1
            examples.setdefault(key, example)
    return [Cause(*key, n, examples[key]) for key, n in tally.most_common(MOST_CAUSES)]


def causes_of(attempt: Attempt) -> dict[tuple[str, str], str]:
    """By judge and name, each with the reason that it was read from."""
    if attempt.status != "failed":
        return {}
    return {
        (label, name): reason
        for label, verdict in attempt.verdicts.items()
        if verdict.status == "failed"
        for name, reason in _named(verdict).items()
    }


def _named(verdict: Verdict) -> dict[str, str]:
    """The parts of a judge's counts or else the gist of its first reason, which is its worst."""
    first = verdict.reasons[0] if verdict.reasons else ""
    named = {}
    for key, count in verdict.counts.items():
        whole, _, part = key.partition("/")
        if part and count:
            name = f"{whole}: {part}".replace("_", " ").capitalize()
            named[name] = next((why for why in verdict.reasons if part in why), first)
    gist = _FIGURE.sub("…", _PARTICULARS.split(first[:120], maxsplit=1)[0]).strip()
    return named or {gist or "A score under the threshold": first}
