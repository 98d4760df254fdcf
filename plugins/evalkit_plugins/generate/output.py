"""Drafts as a new file that a person can edit and `world.path` reads."""

import csv
import io
import json
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable
from evalkit._util.redaction import dumps, redact
from evalkit.core.case import Case, Turn
from evalkit.evalsets import to_evalset
from evalkit.evalsets.editing.layouts import keep_as_text
from evalkit_plugins.generate.drafts import Draft


def check_new(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise BadInput(f"generate.out cannot be {path.name!r}. End it in .csv or .evalset.json.")
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and is never overwritten. Set generate.out to a new file.")
    check_writable(path, "generate.out")


def save(drafts: Sequence[Draft], model: str, path: Path) -> Path:
    """Returns where: under a numbered name, if a file has appeared at `path` since the check."""
    is_table = path.suffix.lower() == ".csv"
    text = _as_table(drafts, model) if is_table else _as_evalset(drafts, model)
    target, numbers = path, count(2)
    while True:
        try:
            with target.open("x", encoding="utf-8", newline="") as file:
                file.write(text)
        except FileExistsError:
            target = path.with_name(f"{next(numbers)}-{path.name}")
        except OSError as error:
            raise BadInput(f"Cannot write {target}: {error.strerror}.") from None
        else:
            return target


def _name(draft: Draft) -> str:
    """An id that the drafts of another day will not have too."""
    return f"{draft.kind}-{digest(draft.user)[:6]}"


def _as_table(drafts: Sequence[Draft], model: str) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    goal = ["goal"] if any(draft.goal for draft in drafts) else []
    table.writerow(["id", "prompt", *goal, "rubric", "expected_tool_use", "tags", "written_by"])
    for draft in drafts:
        calls = [{"tool_name": call.name, "tool_input": call.args} for call in draft.calls or ()]
        cells = [
            _name(draft),
            draft.user,
            *([draft.goal] if goal else []),
            draft.should.replace(";", ","),  # a semicolon would start another criterion
            "" if draft.calls is None else json.dumps(calls, ensure_ascii=False),
            "; ".join(draft.tags),
            model,
        ]
        table.writerow(keep_as_text(redact(cell)) for cell in cells)
    return "\ufeff" + text.getvalue()  # without the mark, Excel does not read it as UTF-8


def _write_conversation(draft: Draft) -> dict[str, Any]:
    if not draft.goal:
        return {"turns": [Turn(user=draft.user, calls=draft.calls)]}
    scenario = {"starting_prompt": draft.user, "conversation_plan": draft.goal}
    return {"turns": [], "scenario": scenario, "calls": draft.calls}


def _as_evalset(drafts: Sequence[Draft], model: str) -> str:
    cases = [
        Case(
            id=_name(draft),
            **_write_conversation(draft),
            tags=draft.tags,
            facts={
                "written_by": model,
                "rubrics": [
                    {"rubric_id": "rubric_1", "rubric_content": {"text_property": draft.should}}
                ],
            },
        )
        for draft in drafts
    ]
    return dumps(to_evalset("drafts", cases), indent=2) + "\n"
