"""Finds cases that count as one, and averages them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from evalkit.core.case import Case

Copies = Mapping[str, str]
"""The id of each copy, with that of the first case like it."""


def find_copies(cases: Iterable[Case]) -> dict[str, str]:
    """The cases that ask an earlier one's question, and so are no further evidence."""
    asking = {case.id: case for case in cases if case.turns or case.scenario}
    # Words are much quicker to compare than questions, and few cases share theirs.
    alike = match_keys({name: case.words for name, case in asking.items()})
    likely = {*alike, *alike.values()}
    return match_keys({name: case.question for name, case in asking.items() if name in likely})


def match_keys(keys: Mapping[str, str]) -> dict[str, str]:
    """The copies among some cases, from each one's id and the hash by which they are compared."""
    firsts: dict[str, str] = {}
    return {
        case: first for case, key in keys.items() if (first := firsts.setdefault(key, case)) != case
    }


def fold(values: Mapping[str, float], copies: Copies) -> Mapping[str, float]:
    """From a number for each case to one for each distinct case: the mean over its copies."""
    if not copies:
        return values
    groups = defaultdict(list)
    for case, value in values.items():
        groups[copies.get(case, case)].append(value)
    return {case: fmean(group) for case, group in groups.items()}
