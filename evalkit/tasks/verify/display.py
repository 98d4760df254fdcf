"""The weak cases, in the JSON report and in the terminal."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from evalkit._util import terminal
from evalkit._util.phrases import counted, listed
from evalkit.core.case import Case
from evalkit.tasks.verify.weak import Findings

MOST_CASES = 20
MOST_ROWS = 40


def summarise(findings: Findings, cases: Sequence[Case]) -> dict[str, Any]:
    """The fields `weak` and `untried`, in the order of the cases."""
    places = {case.id: n for n, case in enumerate(cases)}
    weak = [
        {
            "id": case_id,
            "passes": list(passed),
            "how": {kind: each.how for kind, each in passed.items()},
            "advice": {k: findings.advice.get(case_id, each.advice) for k, each in passed.items()},
        }
        for case_id, passed in sorted(findings.weak.items(), key=lambda pair: places[pair[0]])
    ]
    untried = [
        {"what": what, "why": why, "cases": sorted(ids, key=places.__getitem__)}
        for (what, why), ids in sorted(findings.untried.items())
    ]
    return {"weak": weak, "untried": untried}


def show(weak: list[dict[str, Any]], untried: list[dict[str, Any]]) -> None:
    """Cases with the same weakness and the same advice share a row."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for case in weak:
        for kind in case["passes"]:
            groups[kind, case["advice"][kind]].append(case)
    rows = [
        [
            listed([case["id"] for case in cases], MOST_CASES),
            f"{kind}: {cases[0]['how'][kind]}",
            advice,
        ]
        for (kind, advice), cases in groups.items()
    ]
    if rows:
        terminal.say()
        terminal.table(["weak cases", "the first passes an agent that", "advice"], rows[:MOST_ROWS])
        terminal.say()
    for each in untried[:MOST_ROWS]:
        cases = f"{counted(len(each['cases']), 'case')} ({listed(each['cases'], 3)})"
        terminal.say(f"Could not try {each['what']} in {cases}. {each['why']}", "yellow")
    if hidden := len(rows[MOST_ROWS:]) + len(untried[MOST_ROWS:]):
        terminal.say(f"{hidden:,} more are in the report that report.json=FILE writes.", "dim")
