"""Sees that all which a saved case expects is judged, where the project names its judges."""

from collections.abc import Sequence
from dataclasses import replace

from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit.core.case import Case
from evalkit.job.prepare import build_offline_context
from evalkit.parts.judge import Skip
from evalkit.runner.judging import JudgeSet
from evalkit_plugins.workbench.curating.change import Change

KINDS = {
    "assertions": "phrases",
    "reference": "right answer",
    "calls": "tool calls",
    "forbidden": "forbidden tools",
    "changes": "changes",
    "final_state": "final state",
    "rubrics": "criteria",
}
"""Each kind of expectation in the page's words."""

# Best first. With a backend, the end state vouches for calls, by whichever route they came.
_JUDGES = {
    "assertions": ["assertions"],
    "reference": ["reference"],
    "calls": ["state", "trajectory"],
    "forbidden": ["trajectory"],
    "changes": ["state"],
    "final_state": ["state"],
    "rubrics": ["rubric"],
}


def add_missing(change: Change, cases: Sequence[Case]) -> None:
    """Adds the judges that these cases lack. It refuses a case that none could grade."""
    before = judges = _build(change, cases)
    added: list[str] = []
    while unread := judges.count_unchecked(cases):
        kind = next(iter(unread))
        if change.listing.is_built_in and kind != "assertions":
            raise BadInput(
                f"This world's judges would not check the case's {KINDS[kind]}, and another judge "
                "could change the scores of its own cases. Give only phrases that it must mention."
            )
        had = {each.name for each in change.settings.judge}
        had |= {"state"} if kind == "calls" and not change.settings.tools.backend else set()
        if not (name := next((each for each in _JUDGES[kind] if each not in had), None)):
            raise BadInput(f"None of the project's judges can check this case's {KINDS[kind]}.")
        change.add_judges([name])
        added.append(name)
        judges = _build(change, cases)
    judges.check_cases(cases)
    if any(judges.lacks(case) for case in cases):
        raise BadInput("Say what a right answer is, or no judge could grade the case.")
    if not added:
        return
    own = {case.id for case in cases}
    others = [each.case for each in change.listing.own if each.case.id not in own]
    reached = sum(len(judges.assign(case)) > len(before.assign(case)) for case in others)
    names = " and ".join(added)
    also = f" That now grades {counted(reached, 'other case')} too." if reached else ""
    change.messages.append(
        f"To check all that it expects, {names} joined the project's judges.{also}"
    )


def _build(change: Change, cases: Sequence[Case]) -> JudgeSet:
    """Without a world's own judges, if they would skip a case as foreign to that world."""
    built = build_offline_context(change.settings).judge_set
    try:
        for case in cases:
            change.listing.world.recognise(case)
    except Skip:
        return replace(
            built, judges=[e for e in built.judges if e.name not in ("checker", "rating")]
        )
    return built
