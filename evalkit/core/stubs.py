"""What stands in for the world around an agent: stubs, recorded responses and artifacts."""

import builtins
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from evalkit._util.errors import BadInput, suggest
from evalkit._util.files import is_comment
from evalkit._util.yaml_loader import as_data, spells

Confirm = Literal["approve", "reject"]


class StubError(Exception):
    """What a stub raises whose `raises` names no built-in class."""


class Stub(BaseModel):
    """An answer to a call, given in place of the tool's body."""

    when: dict[str, Any] = {}
    """Arguments that the call must have. It may have others too."""
    returns: Any = None
    raises: str | None = None
    state: dict[str, Any] = {}
    """What the body would have written to the session's state."""
    times: int | None = None
    """How many calls of an attempt it answers. Later ones go on to whatever comes next."""
    delay: float = 0
    """Seconds before it answers."""

    @property
    def answers_all(self) -> bool:
        return not self.when and self.times is None

    def make_error(self) -> Exception:
        """`TimeoutError` and `TimeoutError: too slow` give the built-in class."""
        name, _, message = (self.raises or "").partition(":")
        kind = vars(builtins).get(name.strip())
        if isinstance(kind, type) and issubclass(kind, Exception):
            with suppress(TypeError):  # it needs more than a message
                return kind(message.strip() or name)
        return StubError(self.raises)

    def fits(self, args: Mapping[str, Any]) -> bool:
        return all(key in args and _fits(value, args[key]) for key, value in self.when.items())


def _fits(wanted: Any, given: Any) -> bool:
    """As JSON compares, but a `12.50` or a `yes` that was kept as text fits what it spells too."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return wanted.keys() == given.keys() and all(_fits(wanted[k], given[k]) for k in wanted)
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_fits, wanted, given))
    if isinstance(wanted, str) and not isinstance(given, str):
        return spells(wanted, given)
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


Stubs = dict[str, list[Stub]]
"""By the tool's name. The first that fits a call answers it."""


class RecordedCall(BaseModel):
    """A tool's response that an evalset holds, with the arguments that it was given for."""

    name: str
    args: dict[str, Any] | None = None
    """`None` where the file holds a response and not its call."""
    response: Any = None


class Artifact(BaseModel):
    """A file that the session holds before the first turn."""

    path: str
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Artifact":
        try:
            content = path.read_bytes()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BadInput(f"cannot read the artifact {path}: {cause}.") from None
        return cls(path=str(path.absolute()), sha256=hashlib.sha256(content).hexdigest())


def read_stubs(written: object) -> Stubs:
    """From a case's "tools" or a stub file. The caller adds the place to a `BadInput`."""
    if not isinstance(written, Mapping):
        raise BadInput('expected stubs by tool name, as in {"find_order": {"returns": "late"}}.')
    return {
        str(name): _read_stubs_of(str(name), each)
        for name, each in written.items()
        if name != "_comment" and each not in (None, [])
    }


def write_stubs(stubs: Mapping[str, Sequence[Stub]]) -> dict[str, Any]:
    """JSON data that `read_stubs` reads back."""
    return {name: [_write_stub(stub) for stub in each] for name, each in stubs.items()}


def _write_stub(stub: Stub) -> dict[str, Any]:
    written = stub.model_dump(mode="json", exclude_defaults=True)
    return written if stub.raises else written | {"returns": written.get("returns")}


def _read_stubs_of(tool: str, written: object) -> list[Stub]:
    if not isinstance(written, list):
        return [_read_stub(written, f"the stub of {tool!r}")]
    stubs = [_read_stub(each, f"stub {n} of {tool!r}") for n, each in enumerate(written, 1)]
    for n, stub in enumerate(stubs[:-1], 1):
        if stub.answers_all:
            raise BadInput(
                f"stub {n} of {tool!r} answers every call, so those after it would never be used. "
                "Give it a 'when' or 'times', or put it last."
            )
    return stubs


def _read_stub(written: object, what: str) -> Stub:
    if not isinstance(written, Mapping):
        raise BadInput(f"{what} must be an object. Put the tool's result under 'returns'.")
    fields = {str(key): value for key, value in written.items() if not is_comment(str(key))}
    for key in fields:
        if key not in Stub.model_fields:
            raise BadInput(
                f"{what} has the unknown key {key!r}. {suggest(key, Stub.model_fields)} "
                "The tool's result goes under 'returns'."
            )
    if ("returns" in fields) == ("raises" in fields):
        raise BadInput(f"{what} needs either 'returns' or 'raises', and not both.")
    if "raises" in fields and not (isinstance(fields["raises"], str) and fields["raises"].strip()):
        raise BadInput(f"'raises' in {what} must be the error's message, as text.")
    for key in ("when", "state"):
        if not isinstance(fields.get(key, {}), Mapping):
            raise BadInput(f"{key!r} in {what} must be an object of names and values.")
    # A model reads 1.10 as it was typed, while tools compute with the state.
    numbers = ("state", "times", "delay")
    fields = {key: as_data(value, numbers=key in numbers) for key, value in fields.items()}
    times, delay = fields.get("times", 1), fields.get("delay", 0)
    if type(times) is not int or times < 1:
        raise BadInput(f"'times' in {what} must be a whole number of calls, from 1.")
    if type(delay) not in (int, float) or not delay >= 0:
        raise BadInput(f"'delay' in {what} must be a number of seconds, such as 0.5.")
    try:
        return Stub(**json.loads(json.dumps(fields, default=str, allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"{what} holds something that JSON cannot: {error}.") from None
