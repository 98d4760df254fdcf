"""How many tool calls were answered without their tool, as every report says it."""

from collections import Counter
from collections.abc import Iterable

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit.core.transcript import MISSING_STUB, Stubbed
from evalkit.core.verdict import Attempt

_SOURCES = {"stub": "stubbed", "recording": "from recordings", "cache": "from the cache"}


def count_sources(attempts: Iterable[Attempt]) -> Counter[Stubbed | None]:
    calls = (call for attempt in attempts for call in attempt.transcript.tool_calls)
    return Counter(call.stubbed for call in calls if call.name not in FRAMEWORK_CALLS)


def describe_stubbed(attempts: Iterable[Attempt]) -> str:
    """Empty where no call was."""
    sources = count_sources(attempts)
    parts = [f"{n:,} {_SOURCES[source]}" for source, n in sources.most_common() if source]
    share = f"{sources.total() - sources[None]:,} of {sources.total():,}"
    return f"Calls answered without their tool: {share} ({', '.join(parts)})." if parts else ""


def lacks_stub(attempt: Attempt) -> bool:
    crash = attempt.transcript.crash
    return bool(crash and crash.type == MISSING_STUB)
