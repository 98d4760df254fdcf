"""How a command ends, and the exceptions that decide it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Literal

from evalkit._util.phrases import listed
from evalkit._util.redaction import redact


class Exit(IntEnum):
    """The exit codes of the command line."""

    DONE = 0
    NO = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130

    @classmethod
    def worst(cls, codes: Iterable["Exit"]) -> "Exit":
        order = [cls.DONE, cls.NO, cls.INCOMPLETE, cls.BAD_INPUT, cls.INTERRUPTED]
        return max(codes, key=order.index, default=cls.DONE)


class BadInput(Exception):
    """The user has something to mend. The message names the cause and the mend."""


class BackendDown(Exception):
    """For a tool to raise when what it depends on is down. The attempt is then an error."""


ErrorKind = Literal["refused", "recurred", "outage"]
"""`refused`: the same request can never succeed. `recurred`: it came again on a resume.
`outage`: the provider was busy or out of reach, which says nothing of the case."""


class ProviderError(Exception):
    """A model call failed for good, which says nothing about the agent."""

    def __init__(self, *args: object, kind: ErrorKind | None = None) -> None:
        super().__init__(*args)
        self.kind = kind


class Halt(Exception):
    """No further model call can succeed, so the whole run stops."""

    def __init__(self, message: str, code: Exit = Exit.INCOMPLETE) -> None:
        super().__init__(message)
        self.code = code


class CapReached(Halt):
    """The user's cap on calls, tokens or cost is spent. Calls under way may still finish."""


@contextmanager
def placing(where: object) -> Iterator[None]:
    """Puts the file, row or field in front of a refusal from within."""
    try:
        yield
    except BadInput as problem:
        raise BadInput(f"{where}: {problem}") from None


def unknown(what: str, name: str, valid: Iterable[str]) -> BadInput:
    """The error for a name that is not among the valid ones, with the nearest that is."""
    return BadInput(f"Unknown {what} {name!r}. {suggest(name, valid)}".rstrip())


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of a refusal: the nearest valid name, if one is near, and the choices."""
    names = list(valid)
    by_lower = {each.lower(): each for each in names}
    near = difflib.get_close_matches(name.lower(), by_lower, n=1)
    guess = f"Did you mean {by_lower[near[0]]!r}? " if near else ""
    return f"{guess}Choose from: {listed(names, 20)}." if names else ""


def describe(error: BaseException) -> str:
    """An exception as one phrase. Some, such as a timeout, have no text of their own."""
    try:
        text = redact(str(error)).strip()  # here, since callers cut it short
    except Exception:  # the user's own `__str__`, or an argument too deep to print
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
