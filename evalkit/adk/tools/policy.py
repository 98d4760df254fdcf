"""A run's rules for tool calls, read and checked before anything is spent."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit._util.errors import BackendDown, BadInput, placing
from evalkit._util.files import read_data
from evalkit.adk.tools.backend_class import BackendClass
from evalkit.adk.tools.cache import ToolCache
from evalkit.adk.tools.chain import is_staged
from evalkit.config.settings import ToolSettings
from evalkit.config.tools import ALL, ToolOptions, matches
from evalkit.core.case import Case
from evalkit.core.stubs import Stub, Stubs, read_stubs, write_stubs
from evalkit.store.agent_version import AgentVersion

Errors = tuple[type[BaseException], ...]


@dataclass(frozen=True)
class ToolPolicy:
    options: ToolOptions = field(default_factory=ToolOptions)
    stubs: Stubs = field(default_factory=dict)
    cache: ToolCache | None = None
    outages: Errors = (BackendDown,)
    hides_personal_data: bool = False
    """Whether what live tools return must be kept out of a cache."""
    forbidden: Callable[[Case], Collection[str]] = lambda case: case.forbidden or ()
    live: list[str] | None = None
    """The patterns of what may really run. `None` allows nothing: the user has yet to choose."""
    unread_file: Path | None = None
    """A project file that may hold that choice."""
    backend: BackendClass | None = None

    @classmethod
    def read(cls, settings: ToolSettings, version: AgentVersion) -> ToolPolicy:
        options, cache = settings.tools, None
        if options.cache and settings.cache:
            originals, replay = settings.runs_dir / "personal", settings.cache == "replay"
            cache = ToolCache(settings.cache_folder, version, originals, replay=replay)
        live = options.live
        if live is None and settings.agent.kind == "default":  # a world's own agent
            live = [ALL]
        return cls(
            options,
            read_stub_file(options),
            cache,
            (
                BackendDown,
                *(each for name in options.backend_errors for each in _find_errors(name)),
            ),
            hides_personal_data=bool(settings.cache) and not options.keep_personal_data,
            live=live,
            unread_file=settings.unread_file,
            backend=BackendClass.load(options.backend) if options.backend else None,
        )

    @property
    def replays(self) -> bool:
        return bool(self.cache and self.cache.replay)

    @property
    def backend_methods(self) -> frozenset[str]:
        return self.backend.methods if self.backend else frozenset()

    def lists_as_live(self, name: str) -> bool:
        return matches(name, self.live or ())

    def may_run(self, name: str, cases: Iterable[Case] = ()) -> bool:
        """Whether an ordinary tool's body could run in any of these cases, or in any at all."""
        if self.replays or not self.lists_as_live(name) or _answers_all(self.stubs.get(name)):
            return False
        if name in self.backend_methods:
            return False
        covered = [_answers_all(case.tools.get(name)) for case in cases]
        return not (covered and all(covered))

    def find_outage(self, error: BaseException) -> BaseException | None:
        """One of `outages`, if `error` is one, was raised `from` one, or is a group with one."""
        seen: list[BaseException] = [error]
        for each in seen:
            if isinstance(each, self.outages) and not is_staged(each):
                return each
            group = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            seen += [one for one in (each.__cause__, *group) if one is not None and one not in seen]
        return None

    def identify(self, cases: Iterable[Case]) -> dict[str, Any]:
        """What a resume must find unchanged, beyond the cases. Empty where nothing is set.

        `tools.live` may change: it decides only whether a call ends its attempt.
        """
        recorded = {
            case.id: [[call.model_dump() for call in turn.recorded] for turn in case.turns]
            for case in (cases if self.options.recorded else ())
        }
        parts = {
            "stubs": write_stubs(self.stubs),
            "recorded tool responses": recorded,
            "tools.confirm": self.options.confirm,
        }
        return {what: value for what, value in parts.items() if value}


IDENTITY = ("stubs", "recorded tool responses", "tools.confirm")
"""The keys that `identify` may give. A run that lacks one had nothing of the kind."""


def _answers_all(stubs: list[Stub] | None) -> bool:
    return any(stub.answers_all for stub in stubs or ())


def read_stub_file(options: ToolOptions) -> Stubs:
    if options.stubs is None:
        return {}
    written = read_data(options.stubs, "the stub file (tools.stubs)")
    with placing(options.stubs):
        return read_stubs({} if written is None else written)


def _find_errors(name: str) -> list[type[BaseException]]:
    """The classes with a name in `tools.backend_errors`. The agent must have been imported."""
    if name.isidentifier():
        found: list[object] = [each for each in _descendants(Exception) if each.__name__ == name]
    else:
        try:
            found = [pkgutil.resolve_name(name)]
        except (ImportError, AttributeError, ValueError):
            found = []
    errors = [each for each in found if isinstance(each, type) and issubclass(each, Exception)]
    if not errors:
        raise BadInput(
            f"tools.backend_errors names {name!r}, which is no exception class that the agent "
            "has imported. Give a class, as in ConnectionError or httpx.ConnectError."
        )
    return list(errors)


def _descendants(kind: type[Exception]) -> Iterator[type[Exception]]:
    yield kind
    for each in type.__subclasses__(kind):
        yield from _descendants(each)
