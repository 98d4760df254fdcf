"""The change in cost, tokens and latency as a table, for the terminal, HTML and Markdown."""

from collections.abc import Callable
from functools import partial

from evalkit._util.phrases import money, points
from evalkit.stats.usage_change import MeanChange, UsageChange


def list_headers(after: str) -> list[str]:
    return ["per attempt", "baseline", after, "change", "90% interval"]


def list_rows(usage: UsageChange) -> list[list[str]]:
    rows = [
        ["cost", *_describe(usage.cost, partial(money, currency=usage.currency))],
        ["tokens in", *_describe(usage.input_tokens, "{:,.0f}".format)],
        ["tokens out", *_describe(usage.output_tokens, "{:,.0f}".format)],
        ["seconds", *_describe(usage.seconds, "{:,.2f}".format)],
    ]
    return [row for row in rows if row[1:3] != ["0", "0"]]


def _describe(change: MeanChange | None, spell: Callable[[float], str]) -> list[str]:
    if change is None:
        return ["", "", "unknown", ""]
    levels = [spell(change.before), spell(change.after)]
    if not change.before:
        return [*levels, "", ""]
    share, *ends = (
        f"{points(each / change.before)}%" for each in (change.difference, *(change.interval or ()))
    )
    return [*levels, share, " to ".join(ends)]
