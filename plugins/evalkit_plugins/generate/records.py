"""The records behind the agent's tools: what the model is shown of them, and what they allow."""

import re
from itertools import chain, zip_longest
from typing import Any, Self

from evalkit._util import terminal
from evalkit._util.pii import pseudonyms
from evalkit._util.pii.replace import find, replaced
from evalkit._util.pii.swapping import swap
from evalkit._util.redaction import dumps
from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.tools.backend import BackendFailed
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.alignment import signature
from evalkit.core.case import Case, ExpectedCall, Turn

_SECRET = re.compile(r"passw|secret|token|api_?key|credential", re.IGNORECASE)

_NEW_CASE = Case(id="draft", turns=[Turn(user="")])
"""What the backend is made for. A draft has no facts or state of its own."""


class Records:
    def __init__(self, policy: ToolPolicy, backend: FreshBackend | None, start: Any) -> None:
        self.backend = backend
        self.untried: set[str] = set()
        """Real tools, which are never given a model's arguments."""
        self._policy = policy
        stubs = {
            f"results of {name}": [
                {"when": each.when, "returns": each.returns} if each.when else each.returns
                for each in listed
                if each.returns
            ]
            for name, listed in policy.stubs.items()
        }
        tables = start if isinstance(start, dict) else {"records": start or []}
        self._tables = {name: _list_rows(name, rows) for name, rows in (tables | stubs).items()}
        self._originals: dict[str, str] = {}

    @classmethod
    async def read(cls, policy: ToolPolicy, backend: FreshBackend | None) -> Self:
        try:
            start = (
                await backend.read_start(_NEW_CASE) if backend and backend.has_snapshot else None
            )
        except BackendFailed as error:
            terminal.warn(f"Drafting without the backend, and trying no call on it. {error}")
            return cls(policy, None, None)
        return cls(policy, backend, start)

    def sample(self, most_chars: int) -> str:
        """As JSON, with some of every table. Where not all fit, each call gives the next ones."""
        shown: dict[str, list[Any]] = {}
        left = most_chars
        columns = (
            [(name, row) for row in rows[: most_chars // 10]] for name, rows in self._tables.items()
        )
        for name, whole in filter(None, chain(*zip_longest(*columns))):
            row = _without_secrets(whole)
            if (size := len(dumps([name, row]))) <= left:
                shown.setdefault(name, []).append(row)
                left -= size
        for name, rows in self._tables.items():
            passed = len(shown.get(name, ())) or 1
            self._tables[name] = [*rows[passed:], *rows[:passed]]
        self._originals |= {pseudonyms.BY_KIND[kind](real): real for kind, real in find(shown)}
        return dumps(replaced(shown)) if shown else ""

    def restore(self, written: dict[str, Any]) -> dict[str, Any]:
        """A draft with the real values for the pseudonyms in it, so that its calls can work."""
        return swap(written, self._originals) if self._originals else written

    async def find_fault(self, calls: list[ExpectedCall]) -> str | None:
        """Why these calls cannot work, where that can be told."""
        if missed := next(filter(self._misses_stubs, calls), None):
            return f"{signature(missed)} fits no stub."
        if not (backend := self.backend):
            return None
        own = [each for each in calls if backend.answers(_NEW_CASE, each.name)]
        if real := {each.name for each in own if not backend.confines(_NEW_CASE, each.name)}:
            self.untried |= real
            return None
        try:
            effects = await backend.try_calls(_NEW_CASE, own)
        except BackendFailed as error:
            return str(error)
        refused = (f"{signature(e)} returned {dumps(e.result):.200}." for e in effects.refused)
        return next(chain(effects.problems, refused), None)

    def _misses_stubs(self, call: ExpectedCall) -> bool:
        """A draft may leave out arguments, which the agent could yet get right."""
        policy, stubs = self._policy, self._policy.stubs.get(call.name)
        if not stubs or call.name in policy.backend_methods or policy.lists_as_live(call.name):
            return False
        return not any(each.fits(each.when | call.args) for each in stubs)


def _list_rows(name: str, table: Any) -> list[Any]:
    if _SECRET.search(name):
        return []
    if isinstance(table, dict):
        return [{key: row} for key, row in table.items()]
    return table if isinstance(table, list) else [table]


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_secrets(each) for k, each in value.items() if not _SECRET.search(k)}
    return list(map(_without_secrets, value)) if isinstance(value, list) else value
