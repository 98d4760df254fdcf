"""The agent's time, by model and tool."""

from markupsafe import Markup

from evalkit.core.latency import Latency
from evalkit.reports import latency
from evalkit.reports.html.markup import render


def section(measured: Latency) -> Markup:
    if not (timings := latency.list_timings(measured)):
        return Markup()
    return render(
        "latency.html",
        rows=[latency.format_row(*each) for each in timings],
        untimed=latency.UNTIMED if any(each.untimed for _, each in timings) else "",
    )
