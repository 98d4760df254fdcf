"""Whether a file that nobody has named holds cases.

It goes by the headings alone, so that a table with a mistake in one row is still known.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data, read_text, unfenced
from evalkit.evalsets import parquet, rows, workbook
from evalkit.evalsets.columns import CASE_COLUMNS, HEADER_WITHIN, PROMPTFOO, bare_heading
from evalkit.evalsets.reading import JSONL
from evalkit.evalsets.vocabulary import CHECKED, find_role

DATA = (".json", ".yaml", ".yml")

_EVALSET_KEYS = {"eval_cases", "eval_set_id", "vars"}  # the last is promptfoo's
_EXPECTED = ("reference", "expected_tool_use")


def holds_cases(path: Path) -> bool:
    try:
        return any(_is_header(row, first=n == 0) for n, row in enumerate(_list_headers(path)))
    except BadInput:
        return False


def _is_header(headings: Iterable[object], *, first: bool) -> bool:
    """Other data may have a column called `message`, or a later cell that says "question"."""
    texts = [each.strip() for each in headings if isinstance(each, str)]
    names = set(map(bare_heading, texts))
    known = {CASE_COLUMNS.spellings[name] for name in names & CASE_COLUMNS.spellings.keys()}
    asks = ("prompt", 0) in known or {"goal", "persona"} <= names
    if (first and (asks or names & _EVALSET_KEYS)) or (asks and len(known) > 1):
        return True
    expects = any(role in _EXPECTED for role, _ in known) or any(map(PROMPTFOO.match, texts))
    expects = expects or any(name == "expectations" or find_role(name) in CHECKED for name in names)
    return expects and CASE_COLUMNS.are_in(texts)


def _list_headers(path: Path) -> Iterator[Iterable[object]]:
    """The rows that could be the header, and the keys of the first object."""
    suffix = path.suffix.lower()
    if suffix in workbook.SUFFIXES:
        yield from workbook.list_top_rows(path)
    elif suffix in parquet.SUFFIXES:
        yield from (row for _, row in islice(parquet.read_rows(path), 1))
    elif suffix in JSONL:
        yield from (row for _, row in islice(rows.jsonl_rows(_read(path), str(path)), 1))
    elif suffix in (".csv", ".tsv"):
        yield from map(_split, _read(path).split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    elif suffix == ".txt":  # mostly a prompt, which may well have a line "Question:"
        if len(cells := _split(_read(path).strip().partition("\n")[0])) > 1:
            yield cells
    elif suffix in DATA:
        match read_data(path, "the file"):
            case dict(top):  # settings may have a key called `prompt`
                yield [key for key in top if bare_heading(str(key)).startswith("eval_")]
            case [{"data": [dict(first), *_]}, *_] | [dict(first), *_]:
                yield first


def _read(path: Path) -> str:
    return unfenced(read_text(path, "the file"))


def _split(line: str) -> list[str]:
    return re.split(f"[{rows.DELIMITERS}]", line)
