"""Finds the cases that a file, a folder or ADK's `file:case1,case2` stands for."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from evalkit import BadInput, Case
from evalkit.evalsets import read_file
from evalkit.plugin import suggest

WORKBOOKS = (".xlsx", ".xlsm")

# A folder gives the first kind that it has. A table beside evalsets is more likely the agent's
# data than an exam, and a workbook beside a table more likely its original.
_KINDS = (
    (".evalset.json", ".test.json"),
    (".csv", ".tsv", ".jsonl", ".ndjson"),
    ("-dataset.json",),
    WORKBOOKS,
    (".parquet",),
)


@dataclass(frozen=True, slots=True)
class Entry:
    """A case and where it came from, which is kept apart so that a case is the same anywhere."""

    case: Case
    file: Path
    columns: Mapping[str, str]
    """What each column of that file became, if it is a table."""


def load(source: str, key: str, sheet: str | None) -> list[Entry]:
    """`key` is the option that named the source."""
    path, selector = _locate(source, key)
    entries = _read_folder(path, sheet) if path.is_dir() else _read_file(path, sheet)
    if not entries:
        raise BadInput(f"{path} has no cases. Add one, or set {key} to another evalset.")
    return _select(entries, selector) if selector.strip(", ") else entries


def _locate(source: str, key: str) -> tuple[Path, str]:
    """Both a path and an id can hold a colon, so the path is the longest start that exists."""
    colons = [n for n, char in enumerate(source) if char == ":"]
    for end in (len(source), *reversed(colons)):
        with contextlib.suppress(OSError):  # a long list of ids is too long to be a file's name
            if (path := Path(source[:end])).exists():
                return path, source[end + 1 :]
    raise BadInput(f"Nothing is at {source}. Set {key} to an evalset, a table or a folder.")


def _read_file(file: Path, sheet: str | None) -> list[Entry]:
    cases, columns = read_file(file, sheet)
    return [Entry(case, file, columns) for case in cases]


def _read_folder(folder: Path, sheet: str | None) -> list[Entry]:
    files = sorted(
        file
        for file in folder.rglob("*")
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not file.name.startswith("~$")  # Excel's lock on an open workbook
    )
    chosen = next(filter(None, (_ending(files, kind) for kind in _KINDS)), None)
    if not chosen:
        endings = ", ".join(ending for kind in _KINDS for ending in kind)
        raise BadInput(f"{folder} has no file that ends in {endings}. Name the file itself.")
    entries = [entry for file in chosen for entry in _read_file(file, sheet)]
    uses = Counter(entry.case.id for entry in entries)
    return [_qualified(entry, folder) if uses[entry.case.id] > 1 else entry for entry in entries]


def _ending(files: list[Path], endings: tuple[str, ...]) -> list[Path]:
    return [file for file in files if file.name.lower().endswith(endings) and not file.is_dir()]


def _qualified(entry: Entry, folder: Path) -> Entry:
    """ADK's ids are unique only within a file."""
    case_id = f"{entry.file.relative_to(folder).as_posix()}/{entry.case.id}"
    return replace(entry, case=entry.case.model_copy(update={"id": case_id}))


def _select(entries: list[Entry], selector: str) -> list[Entry]:
    ids = dict.fromkeys(entry.case.id for entry in entries)
    widest = max(case_id.count(",") for case_id in ids) + 1
    pieces, chosen = selector.split(","), set()
    while pieces:
        # An id can hold commas too, so the longest run of pieces that is an id wins.
        for width in range(widest, 0, -1):
            run = ",".join(pieces[:width])
            if found := {run} & ids.keys() or {run.strip()} & ids.keys():
                chosen |= found
                break
        if not found and pieces[0].strip():
            name = pieces[0].strip()
            raise BadInput(f"Unknown case {name!r}. {suggest(name, ids)}".rstrip())
        del pieces[:width]
    return [entry for entry in entries if entry.case.id in chosen]
