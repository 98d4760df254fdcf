"""How a judge asks what some calls change on a fresh backend."""

from collections.abc import Sequence
from typing import Any, Protocol

from pydantic import BaseModel

from evalkit.core.case import Case, ExpectedCall
from evalkit.core.changes import Change
from evalkit.core.transcript import ToolCall


class Effects(BaseModel):
    """What came of making calls, in order, on a fresh backend."""

    changes: list[Change] | None = None
    """As on a transcript. `None` where the backend has no `snapshot`."""
    calls: list[ToolCall] = []
    """Those that were made, with their results. One that cannot reach the backend is not made."""
    outward: list[ToolCall] = []
    """Those of real tools whose names say that they send something. They are not made."""
    withheld: list[str] = []
    """The live tools that were not run, though the backend may be where they act."""
    problems: list[str] = []
    """A sentence for each call that raised or could not be made. `changes` may lack its effect."""

    @property
    def refused(self) -> list[ToolCall]:
        """The calls that returned an error."""
        return [each for each in self.calls if each.refused]


class Backend(Protocol):
    """The class that `tools.backend` names."""

    @property
    def has_snapshot(self) -> bool: ...

    def answers(self, case: Case, tool: str) -> bool:
        """Whether the tool's calls reach it in this case, so that a snapshot shows their effect."""

    async def read_start(self, case: Case) -> Any:
        """The snapshot of a fresh one, if it `has_snapshot`. Raises if it fails."""

    async def try_calls(self, case: Case, calls: Sequence[ExpectedCall]) -> Effects:
        """Made once for a case and its calls, however often it is asked. Raises if it fails."""
