"""The evalset that harvests add to. New cases are spliced in, so all else stays as it was typed."""

import json
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from evalkit._util.errors import BadInput, Halt
from evalkit._util.files import (
    MAX_BYTES,
    check_writable,
    parse_json,
    read_text,
    unfenced,
    write_text,
)
from evalkit._util.redaction import dumps, redact_model
from evalkit.core.case import Case, drop_recorded
from evalkit.evalsets import adk, to_evalset
from evalkit.evalsets.record import Record, snake

FORMAT = 1

_VALUE = re.compile(r"[^\s:,]")


@dataclass(frozen=True)
class HarvestedCase:
    """A conversation as a case, with where it came from."""

    case: Case
    provenance: dict[str, Any]

    @property
    def keys(self) -> set[str]:
        """A case that shares any of them is the same case."""
        asked = drop_recorded(self.case)  # a tool may answer one question differently each day
        return {asked.id, asked.question, redact_model(asked).question}


class HarvestFile:
    def __init__(self, path: Path, key: str = "harvest.out") -> None:
        """Refuses, before anything is spent, a file that could not be added to."""
        if path.suffix.lower() != ".json":
            raise BadInput(f"{key} must end in .json, as in {path.stem}.evalset.json.")
        self._key = key
        self.path = path.resolve()  # through a link, which the rename would replace
        check_writable(self.path, key)
        self._set_id = re.sub(r"\W", "_", path.stem.removesuffix(".evalset"), flags=re.ASCII)
        self.keys = set(self._keys_in(self._read()))

    def add(self, harvested: list[HarvestedCase]) -> int:
        """Adds those that the file lacks even now, and says how many they were."""
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):
                text = self._read()
                held = set(self._keys_in(text))
                new = [self._entry(each) for each in harvested if held.isdisjoint(each.keys)]
                if new or not self.path.exists() or not self.path.stat().st_size:
                    self._write(_spliced(text, new))
        except OSError as error:
            raise Halt(f"Cannot write {self.path}: {error.strerror}. It is unchanged.") from None
        return len(new)

    def _read(self) -> str:
        text = unfenced(read_text(self.path, self._key)) if self.path.exists() else ""
        empty = {"eval_set_id": self._set_id, "eval_cases": []}
        return text if text.strip() else json.dumps(empty, indent=2) + "\n"

    def _write(self, text: str) -> None:
        if len(text.encode()) > MAX_BYTES:
            raise Halt(
                f"{self.path} would pass {MAX_BYTES // 2**20} MB, and is unchanged. "
                f"Add fewer cases, or set {self._key} to a new file."
            )
        mode = stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else None
        write_text(self.path, text)
        if mode is not None:
            self.path.chmod(mode)

    def _keys_in(self, text: str) -> Iterator[str]:
        data = parse_json(text, str(self.path))
        members = {snake(key): data[key] for key in data} if isinstance(data, dict) else {}
        if not isinstance(cases := members.get("eval_cases"), list):
            raise BadInput(
                f"{self.path} is not an ADK evalset with a list of 'eval_cases', so nothing is "
                f"added to it. Set {self._key} to another file."
            )
        for entry in cases:
            if isinstance(entry, dict):
                yield str(entry.get("eval_id", entry.get("evalId")))
                # A case that was renamed and reworded since is still known by its conversation.
                if isinstance(provenance := entry.get("harvest"), dict):
                    yield str(provenance.get("conversation"))
            with suppress(BadInput):  # a case that evalkit cannot read is kept all the same
                case = adk.read_case(Record(entry, adk.CASE, str(self.path)))
                yield drop_recorded(case).question

    def _entry(self, new: HarvestedCase) -> str:
        [entry] = to_evalset(new.provenance.get("app", self._set_id), [new.case])["eval_cases"]
        entry["harvest"] = {"format": FORMAT, "conversation": new.case.id, **new.provenance}
        lines = dumps(entry, indent=2).split("\n")
        return "\n".join(f"    {line}" for line in lines)


def _spliced(text: str, entries: list[str]) -> str:
    """The text of an evalset, with more entries at the end of its `eval_cases`."""
    if not entries:
        return text
    end = next(end for key, end in _members(text) if snake(key) == "eval_cases")
    head = text[: end - 1].rstrip()
    comma = "" if head.endswith("[") else ","
    return "".join([head, comma, "\n", ",\n".join(entries), "\n  ]", text[end:]])


def _members(text: str) -> Iterator[tuple[str, int]]:
    """A JSON object's keys, each with the offset at which its value ends."""
    decoder, end = json.JSONDecoder(), text.index("{") + 1
    while start := _VALUE.search(text, end):
        key, end = decoder.raw_decode(text, start.start())
        if start := _VALUE.search(text, end):
            _, end = decoder.raw_decode(text, start.start())
            yield key, end
