"""Tells right work that is unfinished from a wrong change.

Both can leave a field, such as a balance, with neither its first value nor its expected one.
"""

from collections.abc import Sequence

from evalkit import ExpectedCall, Transcript
from evalkit.grading import CallRule, align
from evalkit_plugins.judges.end_state import Difference


def list_begun(expected: Sequence[ExpectedCall], transcript: Transcript) -> list[ExpectedCall]:
    """The expected calls that the agent got through, with whatever arguments it gave them."""
    made = [each for each in transcript.tool_calls if each.result is not None and not each.refused]
    rows = align(expected, made, CallRule(match="ANY_ORDER", nested=True))
    begun = {id(row.expected) for row in rows if row.actual}
    return [each for each in expected if id(each) in begun]


def is_on_the_way(gap: Difference) -> bool:
    """Whether it is a number that went in the right direction, and not as far as it should."""
    values = gap.before, gap.actual, gap.expected
    return all(type(each) in (int, float) for each in values) and sorted(values)[1] == gap.actual
