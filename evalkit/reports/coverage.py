"""An exam's coverage, in words and as a table."""

from typing import Any

from evalkit._util.phrases import listed
from evalkit.parts.section import Table
from evalkit.reports.sections import Content
from evalkit.stats.coverage import Coverage

MOST_NAMES = 8


def describe_gaps(coverage: Coverage) -> str:
    """Empty where there are none."""
    gaps = [
        f"{len(unused)} of {len(every)} {kind} ({listed(unused, MOST_NAMES)})"
        for kind, unused, every in (
            ("tools", coverage.unused_tools, coverage.tools),
            ("agents", coverage.unreached_agents, coverage.agents),
        )
        if unused
    ]
    return f"Never ran: {' and '.join(gaps)}." if gaps else ""


def list_coverage_rows(coverage: Coverage) -> list[dict[str, Any]]:
    """The least used first. A tool's count is of calls, and an agent's of attempts."""
    return [
        {"kind": kind, "name": name, "count": counts[name]}
        for kind, counts in (("tool", coverage.tools), ("agent", coverage.agents))
        for name in sorted(counts, key=counts.__getitem__)
    ]


def tabulate_coverage(coverage: Coverage) -> list[Content]:
    """For the page. Nothing for one agent with no tools."""
    if not coverage.tools and len(coverage.agents) < 2:
        return []
    rows = list_coverage_rows(coverage)
    blocks: list[str | Table] = [*filter(None, [describe_gaps(coverage), coverage.caveat])]
    for kind, unit in (("tool", "Calls"), ("agent", "Attempts that reached it")):
        if cells := [[row["name"], f"{row['count']:,}"] for row in rows if row["kind"] == kind]:
            blocks.append(Table([kind.capitalize(), unit], cells))
    return [Content("coverage", {}, blocks, {})]
