"""How many tool calls were answered without their tool, as every report says it."""

from collections import Counter

from evalkit.core.transcript import Stubbed

_SOURCES = {"stub": "stubbed", "recording": "from recordings", "cache": "from the cache"}


def describe_stubbed(sources: Counter[Stubbed | None]) -> str:
    """Empty where no call was."""
    parts = [f"{n:,} {_SOURCES[source]}" for source, n in sources.most_common() if source]
    share = f"{sources.total() - sources[None]:,} of {sources.total():,}"
    return f"Calls answered without their tool: {share} ({', '.join(parts)})." if parts else ""
