"""How long the agent took: for an attempt, and for a call of each of its models and tools."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from statistics import median

from pydantic import BaseModel

from evalkit.core.transcript import ModelCall, Transcript

MOST_DOUBT = 0.25
"""A time is left out if a blocked event loop leaves a larger share of it in doubt."""


class Timing(BaseModel):
    """In seconds. The figures are `None` where nothing was timed."""

    timed: int
    untimed: int
    """From the cache, cut short by an error, or hidden by a blocked event loop."""
    median: float | None
    p95: float | None
    """By nearest rank, so the slowest of fewer than twenty."""


class Latency(BaseModel):
    attempt: Timing
    models: dict[str, Timing]
    tools: dict[str, Timing]
    """Of the calls that really ran."""


def summarise_latency(transcripts: Iterable[Transcript]) -> Latency:
    attempts = []
    models: dict[str, list[float | None]] = defaultdict(list)
    tools: dict[str, list[float | None]] = defaultdict(list)
    for transcript in transcripts:
        attempts.append(time_attempt(transcript))
        for reply in transcript.model_calls:
            models[reply.model].append(_time_reply(reply))
        for call in transcript.tool_calls:
            if call.seconds is not None:
                tools[call.name].append(call.seconds)
    return Latency(attempt=_summarise(attempts), models=_by_name(models), tools=_by_name(tools))


def time_attempt(transcript: Transcript) -> float | None:
    """The agent's seconds, or `None` where they say nothing of its speed."""
    if transcript.error or transcript.cached or not transcript.latency:
        return None
    return drop_doubtful(transcript.agent_seconds, transcript.blocked)


def drop_doubtful(seconds: float, blocked: float) -> float | None:
    """`None` where too much of the time, which is `seconds` to `seconds + blocked`, is unknown."""
    return None if blocked > MOST_DOUBT * (seconds + blocked) else seconds


def _time_reply(call: ModelCall) -> float | None:
    if call.cached or not 0 < call.started < call.ended:  # a harvested call may have no times
        return None
    seconds = call.ended - call.started - call.waited - call.blocked
    return drop_doubtful(max(0, seconds), call.blocked)


def _by_name(times: Mapping[str, Sequence[float | None]]) -> dict[str, Timing]:
    return {name: _summarise(times[name]) for name in sorted(times)}


def _summarise(times: Sequence[float | None]) -> Timing:
    known = sorted(each for each in times if each is not None)
    return Timing(
        timed=len(known),
        untimed=len(times) - len(known),
        median=round(median(known), 3) if known else None,
        p95=round(known[ceil(0.95 * len(known)) - 1], 3) if known else None,
    )
