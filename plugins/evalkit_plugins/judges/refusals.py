"""Tells an expected call that is misspelt from one that the backend refuses by its rules.

Either changes nothing, so a misspelt one would pass an agent that does nothing.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalkit import ToolCall
from evalkit.grading import signature

_LOOK_UP = re.compile(r"(get|find|list|search|look|lookup|read|fetch|query)(?![a-z])")


def is_look_up(call: ToolCall) -> bool:
    """Any route is right, so one that fails does no harm. A name in doubt counts as a change."""
    return bool(_LOOK_UP.match(call.name))


def explain_misspelt(refused: Sequence[ToolCall], records: Any) -> Iterator[str]:
    """For each call with a value that is nowhere in the records."""
    known = {*_list_texts(records, keys=True)}
    for call in refused:
        if unknown := [each for each in _list_texts(call.args, keys=False) if each not in known]:
            yield (
                f"The expected {signature(call)} returns "
                f"{json.dumps(call.result, ensure_ascii=False)}, and the backend has no "
                f"{' or '.join(map(repr, unknown))}. Correct the call, or leave it out if it is "
                "meant to fail: [] expects no change."
            )


def _list_texts(data: Any, *, keys: bool) -> Iterator[str]:
    if isinstance(data, dict):
        data = [*data.values(), *(data if keys else ())]
    if isinstance(data, list):
        for each in data:
            yield from _list_texts(each, keys=keys)
    elif not (data is None or isinstance(data, bool)):
        yield str(data)
