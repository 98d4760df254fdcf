"""Broken critical cases and new crashes in words, for the gate and `task=compare` alike."""

from collections.abc import Callable, Iterator, Sequence

from evalkit._util.phrases import counted, listed
from evalkit.core.breakage import NewCrash

MOST_NAMED = 8


def explain(
    critical: Sequence[str], crashes: Sequence[NewCrash], quote: Callable[[str], str] = str
) -> Iterator[str]:
    """`quote` makes a user's text safe where it is to be shown."""

    def name(cases: Sequence[str]) -> str:
        return listed([quote(each) for each in cases], MOST_NAMED)

    if critical:
        yield f"{counted(len(critical), 'critical case')} broke: {name(critical)}."
    for crash in crashes[:MOST_NAMED]:
        kind = quote(crash.type) + (f" in {quote(crash.site)}" if crash.site else "")
        yield f"A crash that the baseline never showed: {kind}, on {name(crash.cases)}."
    if more := crashes[MOST_NAMED:]:
        yield f"The JSON report has {counted(len(more), 'more kind')} of new crash."
