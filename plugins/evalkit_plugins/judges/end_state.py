"""Compares two end states of a backend, which began from the same snapshot."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import Any, Literal

from evalkit.grading import same
from evalkit_plugins.judges.pointers import ABSENT, Path, look_up, put, to_path, to_pointer


@dataclass(frozen=True)
class Difference:
    path: Path
    before: Any
    expected: Any
    actual: Any

    @property
    def kind(self) -> Literal["missing", "extra", "different"]:
        if same(self.before, self.actual):
            return "missing"
        return "extra" if same(self.before, self.expected) else "different"

    def __str__(self) -> str:
        where = f"{to_pointer(self.path) or 'the snapshot'} is {_show(self.actual)}"
        stay = "it to stay " if self.kind == "extra" else ""
        return f"{self.kind.capitalize()} change: {where}, expected {stay}{_show(self.expected)}"


class Patterns:
    """JSON Pointers with wildcards. One with no leading slash matches at any depth."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._paths = [to_path(each if each[:1] == "/" else f"/**/{each}") for each in patterns]

    def match(self, path: Path) -> bool:
        return any(_fits(each, path) for each in self._paths)


class Comparison:
    """A pattern in `ignore` leaves out a field's value or, if it ends in `*`, a new id."""

    def __init__(self, ignore: Sequence[str] = (), unordered: Sequence[str] = ()) -> None:
        self._fields = Patterns([each for each in ignore if not each.endswith("*")])
        self._ids = Patterns([each for each in ignore if each.endswith("*")])
        self._unordered = Patterns(unordered)

    def compare(self, before: Any, expected: Any, actual: Any, path: Path = ()) -> list[Difference]:
        # The end states share all that neither changed, so little of a large snapshot is visited.
        if expected is actual:
            return []
        if isinstance(expected, dict) and isinstance(actual, dict):
            return list(self._compare_objects(before, expected, actual, path))
        if isinstance(expected, list) and isinstance(actual, list):
            return list(self._compare_lists(before, expected, actual, path))
        return [] if same(expected, actual) else [Difference(path, before, expected, actual)]

    def _compare_objects(
        self, before: Any, expected: dict[str, Any], actual: dict[str, Any], path: Path
    ) -> Iterator[Difference]:
        wanted, made = dict[str, Any](), dict[str, Any]()
        for key in expected | actual:
            one, other, here = expected.get(key, ABSENT), actual.get(key, ABSENT), (*path, key)
            old = look_up(before, key)
            if (one is other and old is not ABSENT) or self._fields.match(here):
                continue
            if old is ABSENT and self._ids.match(here):
                wanted |= {} if one is ABSENT else {key: one}
                made |= {} if other is ABSENT else {key: other}
            else:
                yield from self.compare(old, one, other, here)
        yield from self._pair(ABSENT, wanted, made, path)

    def _compare_lists(
        self, before: Any, expected: list[Any], actual: list[Any], path: Path
    ) -> Iterator[Difference]:
        wanted, made = (self._number(before, items, path) for items in (expected, actual))
        if self._unordered.match(path):
            yield from self._pair(before, wanted, made, path)
            return
        ones, others = list(wanted), list(made)
        # With the common end left out, one item more or less does not shift all that follow it.
        while ones and others and len(ones) != len(others):
            if self._compare_items(before, wanted, made, ones[-1], others[-1], path):
                break
            del ones[-1], others[-1]
        for one, other in zip_longest(ones, others):
            yield from self._compare_items(before, wanted, made, one, other, path)

    def _number(self, before: Any, items: list[Any], path: Path) -> dict[str, Any]:
        """By their places, with one placeholder for every new id."""
        old = before if isinstance(before, list) else []
        numbered = {str(n): item for n, item in enumerate(items)}
        for key, item in numbered.items():
            if type(item) in (str, int) and self._ids.match((*path, key)) and item not in old:
                numbered[key] = "<a new id>"
        return numbered

    def _pair(
        self, before: Any, wanted: dict[str, Any], made: dict[str, Any], path: Path
    ) -> Iterator[Difference]:
        """Pairs entries by their content, each once: the equal ones, and then the closest."""

        def gaps(one: str | None, other: str | None) -> list[Difference]:
            return self._compare_items(before, wanted, made, one, other, path)

        free, unpaired = list(made), []
        for one in wanted:
            if (other := next((each for each in free if not gaps(one, each)), None)) is None:
                unpaired.append(one)
            else:
                free.remove(other)
        for one in unpaired:
            other = min(free, key=lambda each: len(gaps(one, each)), default=None)
            free = [each for each in free if each != other]
            yield from gaps(one, other)
        for other in free:
            yield from gaps(None, other)

    def _compare_items(
        self,
        before: Any,
        wanted: dict[str, Any],
        made: dict[str, Any],
        one: str | None,
        other: str | None,
        path: Path,
    ) -> list[Difference]:
        key = one if other is None else other
        assert key is not None
        expected = ABSENT if one is None else wanted[one]
        actual = ABSENT if other is None else made[other]
        return self.compare(look_up(before, key), expected, actual, (*path, key))


def mend(actual: Any, differences: Sequence[Difference]) -> Any:
    """The right state that is nearest to `actual`, with the ids, times and order of that."""

    def order(each: Difference) -> tuple[int, ...]:
        """No step may move the list item that a later one names."""
        place = int(each.path[-1]) if each.path and each.path[-1].isdecimal() else 0
        if each.actual is ABSENT:
            return (-len(each.path), 2, place)
        return (-len(each.path), each.expected is ABSENT, -place)

    for each in sorted(differences, key=order):
        path, adds = each.path, each.actual is ABSENT
        if adds and isinstance(parent := look_up(actual, *path[:-1]), list):
            path = (*path[:-1], str(min(int(path[-1]), len(parent))))
        elif adds and look_up(actual, *path) is not ABSENT:  # another new record took its id
            path = (*path[:-1], f"{path[-1]} (another)")
        actual = put(actual, path, each.expected, inserts=adds)
    return actual


def _fits(pattern: Path, path: Path) -> bool:
    if pattern[:1] == ("**",):
        return any(_fits(pattern[1:], path[n:]) for n in range(len(path) + 1))
    if not (pattern and path):
        return pattern == path
    return fnmatchcase(path[0], pattern[0]) and _fits(pattern[1:], path[1:])


def _show(value: Any) -> str:
    # Whole, since a secret that is cut could not be masked.
    return "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False)
