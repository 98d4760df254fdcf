"""The wrong calls of a built attempt, drawn from the calls that the exam's cases expect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.tools.backend import BackendFailed
from evalkit.adk.tools.names import seems_to_change
from evalkit.core.case import Case, ExpectedCall
from evalkit.parts.world import World

_SAMPLES = 4
"""Of each tool's calls."""

_WRONG = {"integer": 999, "number": 999, "boolean": False, "array": [], "object": {}}


class WrongCalls:
    def __init__(
        self, world: World, cases: Sequence[Case], schemas: Mapping[str, Mapping[str, Any]]
    ) -> None:
        """`schemas` are those of the agent's tools' arguments, as far as they are known."""
        self._schemas = schemas
        self._samples: dict[str, dict[str, tuple[Case, ExpectedCall]]] = defaultdict(dict)
        for case in cases:
            for call in case.expected_calls or ():
                if len(samples := self._samples[call.name]) < _SAMPLES and not call.any_args:
                    samples.setdefault(repr(call.args), (case, call))
        forbidden = {name for case in cases for name in world.forbidden_in(case)}
        names = sorted({*self._samples, *schemas, *forbidden})
        self.changing = [name for name in names if seems_to_change(name)]
        """The tools whose names say that they change something."""
        self.writes: dict[str, list[ExpectedCall]] = defaultdict(list)
        """By tool, the calls that were seen to change the backend."""
        self.look_ups: set[str] = set()
        """The tools that were seen to succeed and leave it as it was."""

    async def learn(self, backend: FreshBackend) -> None:
        """Makes a few calls of each tool, each alone."""
        for name, samples in self._samples.items():
            for case, call in samples.values():
                if not backend.confines(case, name):
                    continue
                try:
                    effects = await backend.try_calls(case, [call])
                except BackendFailed:  # which is reported as a problem of that case
                    continue
                if effects.changes:
                    self.writes[name].append(call)
                elif not (effects.problems or effects.refused):
                    self.look_ups.add(name)
        self.look_ups.difference_update(self.writes)

    def spoil(self, call: ExpectedCall) -> Iterator[ExpectedCall]:
        """The call with one argument wrong, the last first. Ids tend to come first, and a wrong
        one is mostly refused."""
        if call.any_args and (invented := self.invent(call.name)).args:
            yield invented
        for key, value in reversed(call.args.items()):
            known = (each.args.get(key, value) for each in self._list_samples(call.name))
            others = (each for each in known if _plain(each) != _plain(value))
            yield ExpectedCall(name=call.name, args=call.args | {key: next(others, _alter(value))})

    def invent(self, name: str) -> ExpectedCall:
        """A call whose arguments, if it has any, no case can want."""
        if samples := self._list_samples(name):
            args = {key: _alter(value) for key, value in samples[0].args.items()}
        else:
            schema = self._schemas.get(name, {})
            kinds = {key: each.get("type") for key, each in schema.get("properties", {}).items()}
            required = schema.get("required") or ()
            args = {key: _WRONG.get(str(kinds.get(key)).lower(), "wrong") for key in required}
        return ExpectedCall(name=name, args=args)

    def _list_samples(self, name: str) -> list[ExpectedCall]:
        return [call for _, call in self._samples.get(name, {}).values()]


def _plain(value: Any) -> Any:
    """Without the differences that a tool may well not mind."""
    if isinstance(value, list):
        return sorted(map(repr, map(_plain, value)))
    return value.strip().casefold() if isinstance(value, str) else value


def _alter(value: Any) -> Any:
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 999
        case list([first, *rest]):
            return [_alter(first), *rest]
        case dict() if value:
            return {key: _alter(each) for key, each in value.items()}
    return "wrong" if value != "wrong" else "other"
