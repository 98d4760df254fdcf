"""The value of `tools.live`: `all`, or names in which `*` stands for any text."""

import re
from collections.abc import Iterable

ALL = "*"


def read_patterns(value: object) -> list[str] | None:
    """From a config that is not yet checked. `None` is unset."""
    if value is None:
        return None
    if value == "all":
        return [ALL]
    return list(map(str, value if isinstance(value, list) else [value]))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(re.fullmatch(".*".join(map(re.escape, each.split(ALL))), name) for each in patterns)


def allowed_by_both(one: list[str], other: list[str] | None) -> list[str]:
    """Of two patterns that overlap, such as `find_*` and `*_order`, neither is kept."""
    if other is None:
        return one
    # With `*` the only wildcard, a pattern that matches another's text matches all that it does.
    narrower = [each for each in one if matches(each, other)]
    narrower += [each for each in other if matches(each, one)]
    return list(dict.fromkeys(narrower))
