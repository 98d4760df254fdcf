"""What a change did, kept for the page that follows it and for undoing it."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from evalkit_plugins.workbench.curating import actions
from evalkit_plugins.workbench.curating.change import Change
from evalkit_plugins.workbench.pages import Next


@dataclass
class Done:
    messages: list[str]
    case: str | None = None
    removal: actions.Removal | None = None
    """Set until it has been undone."""


def finish(change: Change, path: str, query: dict[str, str] | None = None, **done: Any) -> Next:
    """Leads to a page that says what the change did."""
    key = str(len(change.workbench.done) + 1)
    change.workbench.done[key] = Done(change.messages, **done)
    given = {name: value for name, value in (query or {}).items() if value}
    return Next(address=f"{path}?{urlencode(given | {'done': key})}#done")
