"""What a task hands back."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from evalkit._util.errors import Exit
from evalkit.store.history import History


@dataclass(frozen=True)
class Outcome:
    code: Exit = Exit.DONE
    report: dict[str, Any] = field(default_factory=dict)
    """The JSON report. That of a run is plain data only after `reports.stored.load_cases`."""
    history: History | None = None
    """Of the run that the task made, if it made one."""


class Interrupted(asyncio.CancelledError):
    """The cancellation of a run that has been closed, with what it had done by then."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome = outcome
