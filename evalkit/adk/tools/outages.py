"""The exceptions by which a tool says that its backend is down."""

import pkgutil
from collections.abc import Iterator, Sequence

from evalkit._util.errors import BackendDown, BadInput

Errors = tuple[type[BaseException], ...]


def resolve_errors(names: Sequence[str]) -> Errors:
    """The classes that `tools.backend_errors` names. The agent must have been imported."""
    return (BackendDown, *(found for name in names for found in _resolve(name)))


def find_outage(error: BaseException, errors: Errors) -> BaseException | None:
    """One of `errors`, if `error` is one, was raised `from` one, or is a group that holds one."""
    seen: list[BaseException] = [error]
    for each in seen:
        if isinstance(each, errors):
            return each
        inner = [each.__cause__, *(each.exceptions if isinstance(each, BaseExceptionGroup) else ())]
        seen += [one for one in inner if one is not None and one not in seen]
    return None


def _resolve(name: str) -> list[type[BaseException]]:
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
