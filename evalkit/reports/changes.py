"""What an attempt changed in its session and its backend, beside what it should have changed."""

import json
from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from evalkit.core.changes import Change, compare_snapshots
from evalkit.core.verdict import Attempt


class ChangeRow(NamedTuple):
    path: str
    expected: Change | None
    actual: Change | None


def find_expected_changes(attempt: Attempt) -> list[Change] | None:
    found = (each.details.expected_changes for each in attempt.every_verdict.values())
    return next((each for each in found if each is not None), None)


def pair_changes(attempt: Attempt) -> list[ChangeRow] | None:
    """A row for each field that either side changes. `None` where there was no backend."""
    if (actual := attempt.transcript.changes) is None:
        return None
    by_path: dict[str, tuple[list[Change], list[Change]]] = defaultdict(lambda: ([], []))
    for side, changes in enumerate([find_expected_changes(attempt) or [], actual]):
        for change in changes:
            by_path[change["path"]][side].append(change)
    return [
        ChangeRow(path, *two) for path in sorted(by_path) for two in zip_longest(*by_path[path])
    ]


def list_state_changes(attempt: Attempt) -> list[ChangeRow]:
    """In the session's state. A transcript with none may come from a source that keeps none."""
    state = attempt.transcript.state
    changes = compare_snapshots(attempt.case.state, state) if state else []
    return [ChangeRow(each["path"].removeprefix("/"), None, each) for each in changes]


def describe_change(change: Change | None) -> str:
    if change is None:
        return "no change"
    shown = {key: json.dumps(value, ensure_ascii=False) for key, value in change.items()}
    return f"{shown.get('old', 'absent')} → {shown.get('value', 'absent')}"
