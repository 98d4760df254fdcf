"""The agent's time, by model and tool."""

from collections.abc import Sequence

from markupsafe import Markup

from evalkit.core.verdict import Attempt
from evalkit.reports import latency
from evalkit.reports.html.markup import render


def section(attempts: Sequence[Attempt]) -> Markup:
    if not (timings := latency.list_timings(latency.measure(attempts))):
        return Markup()
    return render(
        "latency.html",
        rows=[latency.format_row(*each) for each in timings],
        untimed=latency.UNTIMED if any(each.untimed for _, each in timings) else "",
    )
